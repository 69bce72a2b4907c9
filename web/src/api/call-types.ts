/** What the routes say of peers, statements, requests and pools. */

import type { Percentiles } from "./types";

export interface Call {
  peer: string | null;
  peer_service: string | null;
  inbound: boolean;
  path: string | null;
  io: "connecting" | "reading" | "writing" | null;
  statement: string | null;
  request: string | null;
}

export interface Dependency {
  service: string;
  peer: string;
  peer_service: string | null;
  category: string | null;
  total_ms: number;
  connecting_ms: number;
  samples: number;
  mean: number | null;
}

export interface Dependencies {
  total: number;
  note: string | null;
  peer_notes: Record<string, string>;
  dependencies: Dependency[];
}

export interface Pool {
  pool: string;
  jvms: number;
  dumps: number;
  full_share: number | null;
  workers: Percentiles;
  busy: Percentiles;
  maximum: Percentiles;
  queued: Percentiles;
}

export interface Pools {
  total: number;
  rollups_until_ms: number | null;
  pools: Pool[];
}
