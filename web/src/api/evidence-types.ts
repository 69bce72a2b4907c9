/** The evidence of a finding, as jstrata-api(7) describes it. */

import type { Activity } from "../logic/activity";
import type { Frame } from "./types";

export interface EvidenceGroup {
  role: string;
  count: number;
  threads: { thread_id: number; thread_name: string }[];
  activity: Activity;
  category: string | null;
  waits_for: string | null;
  app_frame: (Frame & { depth: number }) | null;
  stack: string[];
  truncated: boolean;
}

export interface Culprit {
  thread_id: number;
  thread_name: string;
  app_frame: Frame | null;
}

/** The culprit in another JVM. It names no thread if that JVM did not answer. */
export interface Root extends Partial<Culprit> {
  service: string;
  pid: number;
}

export interface Evidence {
  time_ms: number | null;
  culprit: Culprit | null;
  root?: Root;
  probable?: boolean;
  groups: EvidenceGroup[];
  facts: Record<string, unknown>;
}
