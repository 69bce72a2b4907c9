import { setJob, useJobs } from "../hooks/jobs";
import { fragmentOf } from "../logic/route";
import { Progress } from "./states";

/** A line for each job, on every page. A job that ends never moves the page by itself. */
export function Jobs({ zoneName }: { zoneName?: string }) {
  return (
    <>
      {[...useJobs()].map(([id, { text, state, result }]) => (
        <div class={state === "failed" ? "alarm job" : "note job"} role="status">
          {state === "running" && <Progress />}
          {text}
          {result && (
            <a href={fragmentOf({ ...result, zone: zoneName })} onClick={() => setJob(id)}>
              Show it
            </a>
          )}
          {state !== "running" && (
            <button class="bare" aria-label="Dismiss" onClick={() => setJob(id)}>
              ✕
            </button>
          )}
        </div>
      ))}
    </>
  );
}
