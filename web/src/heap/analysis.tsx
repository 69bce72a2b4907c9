import { useEffect, useState } from "preact/hooks";
import { type ApiError, post } from "../api/client";
import { Empty, Loaded } from "../components/states";
import { useApi } from "../hooks/api";
import { usePollCount } from "../hooks/poll";
import { navigate, replaceRoute } from "../hooks/route";

/** In place of a summary's id: the daemon's latest analysis, which may not have one yet. */
export const LATEST = "latest";

export const openingSummary = (id: string | number | undefined) => ({
  "heap-summary": id,
  view: id === undefined ? "memory" : undefined,
  "baseline-heap-summary": undefined,
  class: undefined,
  node: undefined,
  zoom: undefined,
});

function PostButton(props: { text: string; route: string; body: object; onDone: () => void }) {
  const [error, setError] = useState<string>();
  const send = () =>
    post(props.route, props.body).then(props.onDone, ({ message }: ApiError) => setError(message));
  return (
    <>
      <button onClick={() => void send()}>{props.text}</button>
      {error && (
        <span class="alarm" role="alert">
          {error}
        </span>
      )}
    </>
  );
}

/** `url` is the one from which the heap dump can be downloaded. */
export function AnalyseButton({ url }: { url: string }) {
  return (
    <PostButton
      text="Analyse"
      route="heap/analysis"
      body={{ dump_id: new URL(url, location.href).searchParams.get("id") }}
      onDone={() => navigate(openingSummary(LATEST))}
    />
  );
}

export function LatestAnalysis() {
  const analysis = useApi("heap/analysis", {}, usePollCount(500));
  const done = analysis.data?.latest?.summary_id;
  useEffect(() => void (done && replaceRoute({ "heap-summary": done })), [done]);
  return (
    <Loaded from={analysis}>
      {({ latest }) =>
        !latest ? (
          <Empty title="No heap dump is being analysed" />
        ) : latest.state === "cancelled" ? (
          <Empty title="The analysis was cancelled" />
        ) : latest.state === "failed" ? (
          <Empty title="The analysis failed">{latest.error}</Empty>
        ) : (
          <Empty title={`Analysing the heap dump of ${latest.service}`}>
            <p role="status">Now {latest.stage}</p>
            <progress
              key={latest.stage}
              aria-label={latest.stage}
              {...(latest.share > 0 && { value: latest.share })}
            />
            <p>It runs at the lowest priority, and goes on if you leave this page.</p>
            <p>
              <PostButton
                text="Cancel"
                route="heap/analysis/cancel"
                body={{}}
                onDone={analysis.retry}
              />
            </p>
          </Empty>
        )
      }
    </Loaded>
  );
}
