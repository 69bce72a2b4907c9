import { useContext } from "preact/hooks";
import { type ApiError, apiUrl, download } from "../api/client";
import { Menu } from "../components/controls";
import { SourceContext } from "../components/frame";
import { setJob } from "../hooks/jobs";
import { linkTo } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { baselineParameters, profileParameters } from "../logic/parameters";
import { showing } from "../logic/ranges";

const FORMATS = [
  ["html", "HTML report", "tree and flame graph in one file"],
  ["collapsed", "Collapsed stacks", "for flame graph tools"],
  ["pprof", "pprof", "for go tool pprof"],
  ["speedscope", "speedscope", "JSON"],
  ["jstack", "jstack text", "one dump"],
  ["snapshot", "Snapshot", "a small store, for jstrata serve"],
] as const;

async function exportFile(name: string, url: string) {
  const job = {};
  setJob(job, { state: "running", text: `Exporting: ${name}…` });
  try {
    await download(url);
    setJob(job);
  } catch (error) {
    setJob(job, { state: "failed", text: `The export failed: ${(error as ApiError).message}` });
  }
}

export function ExportMenu() {
  const { parameters, jvmParameters, route, baseline, live, selection } = useScope();
  const { configure } = useContext(SourceContext);
  const parametersOf = (format: string) => {
    if (format === "snapshot") return { ...jvmParameters, ...selection };
    if (format === "jstack" && !route.instant) return { ...jvmParameters, ...selection };
    if (format === "jstack")
      return {
        ...jvmParameters,
        "jvm-id": route["instant-jvm-id"] ?? route["jvm-id"],
        at: route.instant,
      };
    const compared =
      format === "html" && route.view === "compare" && baselineParameters(route, baseline);
    return { ...parameters, ...profileParameters(route), ...compared, search: route.search };
  };
  // A link that followed the present would show its reader something else.
  const link = linkTo(live ? showing(selection) : {});
  return (
    <Menu title="Share">
      {navigator.clipboard ? (
        <button onClick={() => navigator.clipboard.writeText(new URL(link, location.href).href)}>
          Copy a link <span class="muted">to these times</span>
        </button>
      ) : (
        <a href={link}>A link to these times</a>
      )}
      {FORMATS.map(([format, name, use]) => (
        <button
          key={format}
          onClick={() => exportFile(name, apiUrl("export", { format, ...parametersOf(format) }))}
        >
          {name} <span class="muted">{use}</span>
        </button>
      ))}
      <button onClick={configure}>Source links…</button>
    </Menu>
  );
}
