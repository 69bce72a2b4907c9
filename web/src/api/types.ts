/** The answers of the routes, as far as the UI reads them. jstrata-api(7) describes them. */

import type { Evidence } from "./evidence-types";
import type { Activity, ByActivity } from "../logic/activity";
import type { Call, Dependencies, Pools } from "./call-types";
import type { HeapReplies } from "./heap-types";

export type Values = (number | null)[];

export interface Frame {
  method: string;
  file: string | null;
  line: number | null;
  app?: boolean;
}

export interface JvmStatus {
  jvm_id: number | null;
  service: string;
  pid: number;
  user: string | null;
  state: string;
  reason: string | null;
  actual_interval_ms: number | null;
  pause_budget: number | null;
  pause_share: number | null;
  last_pause_us: number | null;
  missed_dumps: number;
  source: string | null;
  source_reason: string | null;
  waits_note: string | null;
  unread_threads: number | null;
  hidden_virtual_threads: boolean;
}

export interface Status {
  version: string;
  host: string;
  now_ms: number;
  daemon: object | null;
  jvms: JvmStatus[];
  trouble: string | null;
  allow: string[];
  store: {
    path: string;
    size_bytes: number;
    max_size_bytes: number | null;
    fits_ms: number | null;
    damage: string | null;
    services: {
      service: string;
      samples_from_ms: number | null;
      rollups_from_ms: number | null;
      size_bytes: number | null;
      evicted_ms: number | null;
      eviction: string | null;
    }[];
  };
}

export interface Jvm {
  jvm_id: number;
  service: string;
  host: string | null;
  pid: number | null;
  started_ms: number | null;
  ended_ms: number | null;
  ended_by_ms: number | null;
  first_ms: number | null;
  last_ms: number | null;
  imported: boolean;
  java_version: string | null;
  vm_name: string | null;
  main_class: string | null;
  user: string | null;
  unit: string | null;
  container: string | null;
  pod: string | null;
  collector: string | null;
  flags: string | null;
  command: string | null;
  source_url: string | null;
}

export interface Finding {
  finding_id: number;
  jvm_id: number;
  service: string;
  kind: string;
  severity: "critical" | "warning" | "info";
  started_ms: number;
  seen_ms: number;
  ended_ms: number | null;
  summary: string;
  worst_ms: number | null;
  cause_id: number | null;
  evidence?: Evidence;
}

export interface ServiceOverview {
  service: string;
  jvms: number;
  live_jvms: number;
  imported: boolean;
  java_version: string | null;
  first_ms: number | null;
  last_ms: number | null;
  open_findings: number;
  heap_used_bytes: number | null;
  heap_max_bytes: number | null;
  pause_share: number | null;
  busy: Values;
}

export interface Overview {
  findings: Finding[];
  services: ServiceOverview[];
}

/** Entry i of each array beside these starts at from_ms + i * step_ms. */
export interface Buckets {
  from_ms: number;
  step_ms: number;
}

export interface TimelineEvent {
  time_ms: number;
  ended_ms: number | null;
  kind: string;
  text: string;
}

export interface Capture {
  capture_id: number;
  from_ms: number;
  to_ms: number;
  notes?: string[];
}

export interface Timeline extends Buckets {
  dumps: number[];
  rollups_until_ms: number | null;
  series: { name: string; values: Values }[];
  futures: Values | null;
  events: TimelineEvent[];
  findings: Finding[];
  captures: Capture[];
}

export type Unit = "ms" | "bytes" | "count";

/** Their names end in the unit of the answer. */
export type Amounts = Partial<
  Record<`${"total" | "self" | "selected" | "matched" | "baseline_total"}_${Unit}`, number>
>;

export interface Summary extends Amounts {
  unit: Unit;
  by: string;
  samples: number;
  dumps: number;
  effective_samples: number;
  memory_share?: number;
  activities?: ByActivity;
  notes: string[];
  baseline?: Amounts & { samples: number; dumps: number };
}

/** A node of a tree, or a hot spot. */
export interface Spot extends Amounts {
  name: string;
  method: string | null;
  file: string | null;
  line: number | null;
  app?: boolean;
  match?: boolean;
  samples: number;
  activities?: ByActivity;
  share: number;
  share_error: number;
  rate?: number;
  baseline_rate?: number;
  baseline_samples?: number;
  change?: number;
  change_error?: number;
  verdict?: "more" | "less" | "noise";
}

export interface TreeAnswer extends Summary {
  inverted: boolean;
  children: number;
  nodes: (Spot & { id: string; parent: number; children: number })[];
}

export interface Hotspots extends Summary {
  count: number;
  hotspots: Spot[];
  callers?: Spot[];
  callees?: Spot[];
}

export interface Percentiles {
  p50: number | null;
  p90: number | null;
  p99: number | null;
  max: number | null;
  mean?: number | null;
}

export interface PercentileBucket extends Percentiles {
  time_ms: number;
  dumps: number;
  rollup: boolean;
}

export interface Histogram extends Percentiles {
  dumps: number;
  jvms: number;
  rollups_until_ms: number | null;
  bins: { from: number; to: number; dumps: number; share: number }[];
}

export interface Dwell {
  jvm_id: number;
  thread_id: number;
  thread_name: string;
  started_ms: number;
  dwell_ms: number;
  dumps: number;
  ongoing: boolean;
}

export interface Lane {
  jvm_id: number;
  thread_id: number;
  name: string;
  pool: string;
  cpu_us: number | null;
  total_ms: number;
  busy_ms: number;
  lane: string;
}

export interface Lanes extends Buckets {
  total: number;
  rollups_until_ms: number | null;
  threads: Lane[];
}

export interface DumpedThread extends Call {
  thread_id: number;
  name: string;
  native_frames: string | null;
  waits_for: {
    lock_class: string | null;
    owner_thread_id: number | null;
    owner_name: string | null;
    readers: number | null;
  } | null;
  holds: { lock_class: string | null; depth: number | null; waiters: number }[] | null;
}

export interface ThreadGroup {
  stack_id: number | null;
  state: string | null;
  activity: Activity;
  category: string | null;
  truncated: boolean;
  frames: Frame[];
  threads: DumpedThread[];
}

export interface Dump {
  dump_id: number;
  jvm_id: number;
  pid: number | null;
  source: string;
  time_ms: number;
  previous_ms: number | null;
  next_ms: number | null;
  taken_by: string;
  unread_threads: number;
  one_in: number;
  thread_count: number;
  groups: ThreadGroup[];
}

export interface LockStack {
  thread_name: string;
  activity: Activity;
  total_ms: number;
  lock_depth: number | null;
  stack: Frame[];
}

export interface Lock {
  lock_class: string | null;
  lock_kind: string;
  site: Frame | null;
  wait_ms: number;
  samples: number;
  max_waiters: number;
  max_locks: number;
  peak_ms: number;
  jvm_id: number;
  unknown_holder_ms: number;
  max_readers: number | null;
  holder_calls: (Call & { total_ms: number })[];
  waiters: LockStack[];
  holders: LockStack[];
  held_by: { thread_name: string; total_ms: number }[];
  held_in: (Place & { total_ms: number })[];
}

export interface Locks {
  total: number;
  rollups_until_ms: number | null;
  locks: Lock[];
}

export interface CallTime extends Percentiles {
  total_ms: number;
  samples: number;
}

/** An application frame, if the stack has one. */
export type Place = { method: string | null; file: string | null; line: number | null };
export type Caller = CallTime & Place;
export type CallingMethod = Caller & { lines: Caller[] };

/** It has the one name that `by` asked for. */
export interface Category extends CallTime {
  category?: string;
  peer?: string;
  peer_service?: string | null;
  path?: string;
  statement?: string;
  request?: string;
  methods: CallingMethod[];
  method_count: number;
}

export interface Categories {
  total: number;
  jvms: number;
  rollups_until_ms: number | null;
  categories: Category[];
  futures: Category | null;
  peer_notes: Record<string, string>;
}

export interface Metrics extends Buckets {
  jvms: number;
  spanned: boolean[];
  metrics: { name: string; counter: boolean; mean: Values; max: Values }[];
}

export interface ClassCount {
  class: string;
  instances: number;
  bytes: number;
  instances_change: number | null;
  bytes_change: number | null;
}

export type GrowingClass = ClassCount & {
  steady_bytes: number;
  rises: number;
  steps: number;
  history_bytes: number[];
};

export interface Memory {
  jvm_id: number | null;
  histograms: { histogram_id: number; time_ms: number; live: boolean; bytes: number }[];
  histogram_id: number | null;
  baseline_id: number | null;
  class_count: number;
  classes: ClassCount[];
  growing: GrowingClass[];
  growing_times_ms: number[];
  growing_live: boolean;
  jvms: { jvm_id: number; histograms: number; first_ms: number; last_ms: number }[];
}

export interface WaitingHeapDump {
  url: string;
  file_name: string;
  size_bytes: number;
  expires_ms: number;
}

export interface CaptureDetail extends Percentiles {
  detail: string | null;
  site: string | null;
  events: number;
  total: number;
  bytes: number | null;
}

export interface CaptureKind {
  kind: string;
  unit: "ns" | "bytes" | "count";
  events: number;
  total: number;
  detail_count: number;
  details: CaptureDetail[];
}

export interface MethodTiming {
  method: string;
  calls: number;
  total_ns: number | null;
  mean_ns: number | null;
  min_ns: number | null;
  max_ns: number | null;
}

export interface Captures {
  captures: Capture[];
  kinds: CaptureKind[];
  method_timings: MethodTiming[];
}

export interface Schema {
  views: { name: string; description: string; columns: string[] }[];
  recipes: { title: string; description: string; query: string }[];
}

export type SqlRow = Record<string, string | number | bigint | null>;

export interface SqlResult {
  columns: string[];
  rows: SqlRow[];
}

export interface DumpSummary {
  jvm_id: number;
  pid: number | null;
  time_ms: number;
  dumps: number;
  shows: string[];
  limits: string[];
}

/** The reply of each GET route. tests/system/test_api_types.py checks real replies against these. */
export interface Replies extends HeapReplies {
  captures: Captures;
  categories: Categories;
  dependencies: Dependencies;
  dwells: Dwell[];
  findings: Finding[];
  "heap/waiting": WaitingHeapDump[];
  histogram: Histogram;
  hotspots: Hotspots;
  instant: { dumps: Dump[] };
  jvms: Jvm[];
  locks: Locks;
  memory: Memory;
  metrics: Metrics;
  overview: Overview;
  percentiles: PercentileBucket[];
  pools: Pools;
  schema: Schema;
  status: Status;
  summary: DumpSummary[];
  threads: Lanes;
  timeline: Timeline;
  tree: TreeAnswer;
}

export interface DryRun {
  allowed: boolean;
  reason: string | null;
  cost: string | null;
}

interface OperationResult {
  pause_us: number | null;
}

/** The results of the POST routes that act on a JVM. */
export interface OperationResults {
  "heap/histogram": OperationResult & { histogram_id: number };
  "heap/dump": OperationResult;
  captures: OperationResult & {
    from_ms: number;
    to_ms: number;
    events: number;
    untimed_methods: string[];
  };
}
