/** Work that goes on after the user has left the dialog or the view that started it. */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Change } from "../logic/route";

export interface Job {
  text: string;
  state: "running" | "done" | "failed";
  /** Where its result is shown. */
  result?: Change;
}

let jobs: ReadonlyMap<object, Job> = new Map();

/** `id` is any object. Without a job, it is removed. */
export function setJob(id: object, job?: Job) {
  const next = new Map(jobs);
  if (job) next.set(id, job);
  else next.delete(id);
  jobs = next;
  dispatchEvent(new Event("jobschange"));
}

export function useJobs() {
  const [current, setCurrent] = useState(jobs);
  useLayoutEffect(() => {
    const update = () => setCurrent(jobs);
    addEventListener("jobschange", update);
    return () => removeEventListener("jobschange", update);
  }, []);
  return current;
}
