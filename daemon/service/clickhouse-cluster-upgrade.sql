-- Run it once on every server of a cluster, before clickhouse-upgrade.sql runs on any.
-- See jstrata-fleet(7).

ALTER TABLE jstrata.dump_rows_local
  ADD COLUMN pools Array(String), ADD COLUMN workers Array(Int32), ADD COLUMN busy Array(Int32),
  ADD COLUMN maximum Array(Int32), ADD COLUMN queued Array(Int32);

ALTER TABLE jstrata.run_rows_local
  ADD COLUMN peer Nullable(String), ADD COLUMN path Nullable(String),
  ADD COLUMN statement Nullable(String), ADD COLUMN request Nullable(String),
  ADD COLUMN io Nullable(String), ADD COLUMN inbound Nullable(UInt8);
