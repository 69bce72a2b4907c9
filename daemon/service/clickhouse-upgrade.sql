-- Adds peers, statements, requests and pool levels to tables that an earlier clickhouse.sql made.
-- Run it once. On a cluster, run clickhouse-cluster-upgrade.sql first. See jstrata-fleet(7).

ALTER TABLE jstrata.dump_rows
  ADD COLUMN pools Array(String), ADD COLUMN workers Array(Int32), ADD COLUMN busy Array(Int32),
  ADD COLUMN maximum Array(Int32), ADD COLUMN queued Array(Int32);

ALTER TABLE jstrata.run_rows
  ADD COLUMN peer Nullable(String), ADD COLUMN path Nullable(String),
  ADD COLUMN statement Nullable(String), ADD COLUMN request Nullable(String),
  ADD COLUMN io Nullable(String), ADD COLUMN inbound Nullable(UInt8);

DROP TABLE jstrata.samples;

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
