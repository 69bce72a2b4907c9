-- jstrata's tables and views for one ClickHouse server. See jstrata-fleet(7).
--   clickhouse-client --multiquery < clickhouse.sql
--
-- A row that is sent twice has the same key twice, and FINAL reads it once. So read a table only
-- with FINAL, as the views do.

CREATE DATABASE IF NOT EXISTS jstrata;

CREATE TABLE jstrata.jvm_rows (
  service String, jvm_id Int64, host String, pid Nullable(Int32),
  started_ms Nullable(Int64), ended_ms Nullable(Int64), java_version Nullable(String),
  main_class Nullable(String), unit Nullable(String), container Nullable(String),
  pod Nullable(String), version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY jvm_id;

-- stack_id is a hash of the frames, so equal stacks of all hosts are one row. The arrays begin with
-- the innermost frame. A line is 0 when unknown, and -2 in a native method.
CREATE TABLE jstrata.stack_rows (
  stack_id Int64, truncated UInt8, app_method Nullable(String),
  methods Array(String), files Array(String), lines Array(Int32), version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY stack_id;

-- The arrays have an entry for each pool whose levels were read. -1 is unknown.
CREATE TABLE jstrata.dump_rows (
  service String, jvm_id Int64, host String, dump_id Int64, time_ms Int64, weight_ms Int64,
  pause_us Nullable(Int64), source String,
  pools Array(String), workers Array(Int32), busy Array(Int32), maximum Array(Int32),
  queued Array(Int32)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(toDateTime(intDiv(time_ms, 1000), 'UTC'))
ORDER BY (service, jvm_id, time_ms, dump_id);

-- A thread's equal samples in one segment: up to 60 dumps from segment_ms on, within one
-- ten-minute bucket. The arrays have an entry for each sample, and total_ms is their weight.
-- stack_id is 0 for a thread without frames.
CREATE TABLE jstrata.run_rows (
  service String, jvm_id Int64, host String, segment_ms Int64, segment_id Int64, source String,
  thread_key Int64, shape_key Int64, thread_id Int64, os_tid Nullable(Int64), thread_name String,
  pool String, state Nullable(String), activity String, category Nullable(String), stack_id Int64,
  total_ms Int64, total_cpu_us Nullable(Int64),
  places Array(UInt8), offsets_ms Array(UInt32), weights_ms Array(Int64),
  peer Nullable(String), path Nullable(String), statement Nullable(String),
  request Nullable(String), io Nullable(String), inbound Nullable(UInt8)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(toDateTime(intDiv(segment_ms, 1000), 'UTC'))
ORDER BY (service, jvm_id, segment_ms, segment_id, thread_key, shape_key);

CREATE TABLE jstrata.tick_rows (
  service String, jvm_id Int64, host String, time_ms Int64, weight_ms Int64,
  names Array(String), readings Array(Int64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(toDateTime(intDiv(time_ms, 1000), 'UTC'))
ORDER BY (jvm_id, time_ms);

CREATE TABLE jstrata.finding_rows (
  service String, jvm_id Int64, host String, finding_id Int64, kind String, severity String,
  started_ms Int64, ended_ms Nullable(Int64), summary String, evidence String, version UInt64
) ENGINE = ReplacingMergeTree(version) ORDER BY finding_id;

-- The views of jstrata-sql(7), with `host`. A dump_id is unique only within its JVM.

CREATE VIEW jstrata.jvms AS
SELECT jvm_id, service, host, pid, started_ms, ended_ms, java_version, main_class, unit, container,
  pod
FROM jstrata.jvm_rows FINAL;

CREATE VIEW jstrata.dumps AS
SELECT dump_id, jvm_id, service, host, time_ms, toDateTime(intDiv(time_ms, 1000), 'UTC') AS time_utc,
  weight_ms, pause_us, source
FROM jstrata.dump_rows FINAL;

CREATE VIEW jstrata.samples AS
SELECT segment_id * 64 + place AS dump_id, jvm_id, service, host, segment_ms + offset_ms AS time_ms,
  toDateTime(intDiv(time_ms, 1000), 'UTC') AS time_utc, weight_ms, thread_id, os_tid, thread_name,
  pool, state, activity, category, nullIf(stack, 0) AS stack_id,
  intDiv(total_cpu_us, size) + (place = first_place) * (total_cpu_us % size) AS cpu_us, source,
  peer, path, statement, request, io, inbound
FROM (
  SELECT jvm_id, service, host, segment_ms, segment_id, thread_id, os_tid, thread_name, pool, state,
    activity, category, stack_id AS stack, total_cpu_us, places, offsets_ms, weights_ms,
    length(places) AS size, places[1] AS first_place, source,
    peer, path, statement, request, io, inbound
  FROM jstrata.run_rows FINAL)
ARRAY JOIN places AS place, offsets_ms AS offset_ms, weights_ms AS weight_ms;

CREATE VIEW jstrata.pool_levels AS
SELECT dump_id, jvm_id, service, host, time_ms, toDateTime(intDiv(time_ms, 1000), 'UTC') AS time_utc,
  weight_ms, pool, nullIf(w, -1) AS workers, nullIf(b, -1) AS busy, nullIf(m, -1) AS maximum,
  nullIf(q, -1) AS queued
FROM (
  SELECT dump_id, jvm_id, service, host, time_ms, weight_ms, pools, workers AS ws, busy AS bs,
    maximum AS ms, queued AS qs
  FROM jstrata.dump_rows FINAL)
ARRAY JOIN pools AS pool, ws AS w, bs AS b, ms AS m, qs AS q;

CREATE VIEW jstrata.stacks AS
SELECT stack_id, methods[1] AS top_method, app_method,
  arrayStringConcat(arrayMap((m, f, l) -> concat(m, '(',
    multiIf(l = -2, 'Native Method', f = '', 'Unknown Source', f),
    if(l > 0, concat(':', toString(l)), ''), ')'), methods, files, lines), '\n') AS text,
  truncated
FROM jstrata.stack_rows FINAL;

CREATE VIEW jstrata.stack_frames AS
SELECT stack_id, place - 1 AS depth, method, nullIf(name, '') AS file,
  if(number > 0, number, NULL) AS line
FROM jstrata.stack_rows FINAL
ARRAY JOIN arrayEnumerate(methods) AS place, methods AS method, files AS name, lines AS number;

CREATE VIEW jstrata.stack_methods AS
SELECT stack_id, method FROM jstrata.stack_rows FINAL ARRAY JOIN arrayDistinct(methods) AS method;

CREATE VIEW jstrata.metrics AS
SELECT jvm_id, service, host, time_ms, toDateTime(intDiv(time_ms, 1000), 'UTC') AS time_utc, name,
  value, weight_ms
FROM jstrata.tick_rows FINAL ARRAY JOIN names AS name, readings AS value;

CREATE VIEW jstrata.findings AS
SELECT finding_id, jvm_id, service, host, kind, severity, started_ms, ended_ms, summary, evidence
FROM jstrata.finding_rows FINAL;
