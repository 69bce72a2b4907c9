/** The answers about heap dumps. jstrata-heap(7) describes the report. */

export interface HeapObject {
  id: string;
  class: string;
  field: string | null;
  bytes: number;
  retained_bytes: number;
}

export interface PathStep extends HeapObject {
  root?: string;
  skipped?: number;
}

export interface Dominated {
  children: Dominator[];
  other_children: number;
  other_bytes: number;
}

export interface Dominator extends HeapObject, Dominated {}

export interface Retainer {
  field: string | null;
  class: string;
  count: number;
  retained_bytes: number;
  children: Retainer[];
}

export interface Explained {
  summary: string;
  retained_bytes: number;
  path: PathStep[];
  thread?: { name: string | null; frame: number | null; stack: string[] } | null;
}

export interface SoftReferences {
  summary: string;
  bytes: number;
  share: number;
  path: PathStep[];
}

export interface HeapClass {
  class: string;
  instances: number;
  bytes: number;
  retained_bytes: number;
  unreachable_bytes: number;
}

export interface Grown {
  where: string;
  class: string;
  bytes_change: number;
  count_change: number;
  retained_bytes: number;
}

export interface Wasted {
  wasted_bytes: number;
  count: number;
  field: string | null;
  class?: string;
  length?: number;
}

export interface Waste {
  wasted_bytes: number;
  count: number;
  rows: Wasted[];
}

interface Stored {
  summary_id: number;
  service: string;
  pid: number | null;
  time_ms: number;
  objects: number;
  bytes: number;
}

export interface ListedSummary extends Stored {
  first_suspect: string | null;
}

export interface HeapSummary extends Stored {
  truncated: boolean;
  unreachable_bytes: number;
  weakly_reachable_bytes: number;
  layout: {
    header_bytes: number;
    reference_bytes: number;
    alignment_bytes: number;
    assumed: boolean;
  };
  suspects: Explained[];
  soft_references?: SoftReferences[];
  class_loaders: Explained[];
  classes: HeapClass[];
  dominators: Dominated;
  retainers: Retainer[];
  waste: { duplicate_strings: Waste; empty_collections: Waste; sparse_collections: Waste };
  baseline_id: number | null;
  growth: { baseline_truncated: boolean; bytes_change: number; rows: Grown[] } | null;
}

export interface HeapAnalysis {
  latest: {
    state: "running" | "done" | "failed" | "cancelled";
    service: string;
    stage: string;
    share: number;
    summary_id: number | null;
    error: string | null;
  } | null;
  open_summary_ids: number[];
}

export interface HeapReplies {
  "heap/analysis": HeapAnalysis;
  "heap/object": Dominated & { path?: PathStep[] };
  "heap/paths": { class: string; count: number; retained_bytes: number; path: PathStep[] }[];
  "heap/summaries": ListedSummary[];
  "heap/summary": HeapSummary;
}
