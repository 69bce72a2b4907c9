import { useState } from "preact/hooks";
import { postForText, saveFile } from "../../api/client";
import type { Schema } from "../../api/types";
import { Segments } from "../../components/controls";
import { Scroller } from "../../components/panel";
import { Empty, Loaded } from "../../components/states";
import { useApi, useLoad } from "../../hooks/api";
import { navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { recall, remember } from "../../hooks/session";
import { plural } from "../../logic/format";
import { csvOf, parseResult, starterQuery } from "../../logic/sql";
import { ResultChart, ResultTable } from "./result";

const FORMS = [
  ["", "Table"],
  ["1", "Chart"],
] as const;

function Reference({
  schema: { recipes, views },
  onRun,
}: {
  schema: Schema;
  onRun: (query: string) => void;
}) {
  return (
    <Scroller label="Views and recipes" class="reference">
      <h2>Views</h2>
      {views.map(({ name, description, columns }) => (
        <details key={name}>
          <summary>{name}</summary>
          <p class="muted">{description}</p>
          <code>{columns.join(", ")}</code>
        </details>
      ))}
      <h2>Recipes</h2>
      {recipes.map(({ title, description, query }) => (
        <button key={title} class="bare link" title={description} onClick={() => onRun(query)}>
          {title}
        </button>
      ))}
    </Scroller>
  );
}

/** The editor's text, and the query that had been run when it was typed. */
interface Draft {
  text: string;
  after?: string;
}

/** A query that a link or a recipe brings replaces the draft. Nothing else does. */
function useDraft(query: string | undefined, starter: string) {
  const [draft, setDraft] = useState(() => recall<Draft>("sql-draft"));
  const [first] = useState(starter);
  const edit = (text: string, after = query) => {
    setDraft({ text, after });
    remember("sql-draft", { text, after });
  };
  return [
    draft && (!query || draft.after === query) ? draft.text : (query ?? first),
    edit,
  ] as const;
}

export function SqlView() {
  const { route, service, selection } = useScope();
  const { query } = route;
  const schema = useApi("schema", {});
  const [draft, setDraft] = useDraft(query, starterQuery(service, selection));
  const [runs, setRuns] = useState(0);
  const [stoppedKey, setStoppedKey] = useState<string>();
  const key = query && `${runs} ${query}`;
  const isStopped = key === stoppedKey;
  // Closing the request ends the query in the daemon.
  const result = useLoad(isStopped ? undefined : key, 0, async (signal) =>
    parseResult(await postForText("sql", { query, format: "columns" }, signal)),
  );
  const shown = result.loading ? undefined : result.data;

  function run(text: string) {
    if (result.loading && text === query) return;
    setDraft(text, text);
    setRuns(runs + 1);
    navigate({ query: text });
  }

  const download = () =>
    shown && saveFile("jstrata.csv", new Blob([csvOf(shown)], { type: "text/csv" }));
  const Result = route.chart ? ResultChart : ResultTable;
  return (
    <div class="split">
      <div class="column picker">
        <Loaded from={schema}>{(data) => <Reference schema={data} onRun={run} />}</Loaded>
      </div>
      <div class="column">
        <textarea
          aria-label="SQL query"
          class="code editor"
          spellcheck={false}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(draft)
          }
        />
        <div class="toolbar">
          <button class="primary" title="Ctrl+Enter" onClick={() => run(draft)}>
            Run
          </button>
          <button disabled={!result.loading} onClick={() => setStoppedKey(key)}>
            Stop
          </button>
          <Segments
            label="Form"
            value={route.chart ? "1" : ""}
            options={FORMS}
            onChange={(chart) => navigate({ chart })}
          />
          <span class="muted" role="status">
            {result.loading ? "Running…" : shown && plural(shown.rows.length, "row")}
          </span>
          <span class="spacer" />
          <button disabled={!shown} onClick={download}>
            Download CSV
          </button>
        </div>
        {query && !isStopped ? (
          <Loaded
            from={{ ...result, data: shown, error: result.loading ? undefined : result.error }}
          >
            {(data) => (data.rows.length ? <Result result={data} /> : <Empty title="No rows" />)}
          </Loaded>
        ) : (
          <Empty title={query ? "The query was stopped" : "Run a query, or choose a recipe"}>
            Queries read the whole store, whatever is selected above.
          </Empty>
        )}
      </div>
    </div>
  );
}
