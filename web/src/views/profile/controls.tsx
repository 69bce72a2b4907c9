import type { ComponentChildren } from "preact";
import { Field, Segments, Select } from "../../components/controls";
import { useKeys } from "../../hooks/keys";
import { navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import type { Change } from "../../logic/route";
import { adding, FOLD_LIBRARIES, stepText } from "../../logic/transforms";

export const CAPTURE_KINDS = [
  ["cpu", "CPU samples"],
  ["allocation", "Allocations"],
  ["exception", "Exceptions"],
  ["io", "I/O"],
  ["lock", "Lock waits"],
  ["method", "Traced methods"],
  ["wall", "Wall-clock samples"],
] as const;

const SOURCES = [
  ["dumps", "Wall time"],
  ["running", "CPU time"],
  ...CAPTURE_KINDS.map(([kind, name]) => [kind, `Capture: ${name}`] as const),
] as const;

const GROUPINGS = ["line", "method", "class", "package"].map((by) => [by, `By ${by}`] as const);

/** Changes which nodes there are, so that none stays chosen. */
export const changeTree = (change: Change) =>
  navigate({ ...change, node: undefined, zoom: undefined });

export function Direction({ inverted }: { inverted: boolean }) {
  const turn = (to: string) => changeTree({ inverted: to });
  useKeys({ i: () => turn(inverted ? "" : "1") });
  const options = [
    ["", "Top-down"],
    ["1", "Inverted"],
  ] as const;
  return (
    <Segments label="Direction" value={inverted ? "1" : ""} options={options} onChange={turn} />
  );
}

export function Search({ label = "Search frames" }: { label?: string }) {
  const { route } = useScope();
  useKeys({ "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus() });
  return (
    <Field
      label={label}
      value={route.search ?? ""}
      eager
      attributes={{ type: "search" }}
      onCommit={(search) => changeTree({ search })}
    />
  );
}

function Breadcrumbs() {
  const { transforms, capture, detail } = useScope().route;
  const keep = (steps: string[]) => changeTree({ transforms: steps });
  useKeys({ u: () => keep(transforms.slice(0, -1)) });
  if (!transforms.length && !(capture && detail)) return null;
  return (
    <nav class="breadcrumbs" aria-label="Transforms">
      <button class="bare link" onClick={() => changeTree({ transforms: [], detail: undefined })}>
        Everything
      </button>
      {capture && detail && <span class="crumb">{detail}</span>}
      {transforms.map((step, index) => (
        <span class="crumb">
          <button
            class="bare"
            title="Go back to this step"
            onClick={() => keep(transforms.slice(0, index + 1))}
          >
            {stepText(step)}
          </button>
          <button
            class="bare"
            aria-label={`Undo: ${stepText(step)}`}
            onClick={() => keep(transforms.filter((_, other) => other !== index))}
          >
            ✕
          </button>
        </span>
      ))}
    </nav>
  );
}

/** What a tree, flame graph or table of hot spots is made from. */
export function ProfileControls({ children }: { children?: ComponentChildren }) {
  const { route } = useScope();
  const { transforms, capture, cpu, activity } = route;
  const folded = transforms.includes(FOLD_LIBRARIES);
  const chooseSource = (source: string) => {
    const ofDumps = source === "dumps" || source === "running";
    changeTree({
      capture: ofDumps ? undefined : source,
      detail: undefined,
      cpu: source === "running" ? 1 : undefined,
      activity: activity === "running" ? undefined : activity,
    });
  };
  const toggleFolding = () =>
    changeTree(
      folded
        ? { transforms: transforms.filter((step) => step !== FOLD_LIBRARIES) }
        : adding(FOLD_LIBRARIES, route),
    );
  return (
    <>
      <div class="toolbar">
        <Select<string>
          label="Measure"
          value={capture ?? (cpu || activity === "running" ? "running" : "dumps")}
          options={SOURCES}
          onChange={chooseSource}
        />
        {children}
        <Select
          label="Grouping"
          value={route.by ?? "method"}
          options={GROUPINGS}
          onChange={(by) => changeTree({ by, spot: undefined })}
        />
        <button
          aria-pressed={folded}
          title="Show each run of JDK and library frames as one"
          onClick={toggleFolding}
        >
          Fold libraries
        </button>
        <span class="spacer" />
        <Search />
      </div>
      <Breadcrumbs />
    </>
  );
}
