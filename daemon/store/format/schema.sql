-- The tables are private. The views at the end are the contract, and only ever gain columns.
-- Numbers that stand for enums are those of daemon/model. Ids that a reader or a forwarder may
-- remember are never reused.
--
-- A blob of "digits" is packed decimal, two digits a byte, so that hex() gives the numbers as text.

CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Ages are measured on a clock that cannot be stepped. From elapsed_ms on that clock, the wall clock
-- was offset_ms ahead of it.
CREATE TABLE clock_span(elapsed_ms INTEGER PRIMARY KEY, offset_ms INT NOT NULL);

-- Repeated text: pools, categories, facts of calls, class names, details of captured events.
CREATE TABLE label(id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE);

-- What each service took up when that was last counted, and how often it has lost data to max-size.
CREATE TABLE service_usage(service TEXT PRIMARY KEY, bytes INT NOT NULL DEFAULT 0,
  evictions INT NOT NULL DEFAULT 0, evicted_ms INT, eviction TEXT) WITHOUT ROWID;

-- JVMs ------------------------------------------------------------------------------------------

CREATE TABLE jvm(
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  identity TEXT NOT NULL UNIQUE,
  service TEXT NOT NULL,
  imported INT NOT NULL,
  host TEXT, pid INT, started_ms INT, ended_ms INT,
  java_version TEXT, vm_name TEXT, main_class TEXT, user TEXT,
  unit TEXT, container TEXT, pod TEXT, collector TEXT, flags TEXT, command TEXT,
  -- Samples, ticks and ten-minute rollups are complete from this time on; NULL until some expire.
  -- Before it there are hourly and daily rollups, and the segments kept around findings.
  whole_from_ms INT,
  unsent_ms INT, -- its earliest tick, or its exit, that no batch for ClickHouse has claimed
  unsafe TEXT, -- why this process may never be dumped again
  app_package TEXT, -- a library's package that its main class shows to be the application's
  network INT); -- the inode of its network namespace
CREATE INDEX jvm_by_service ON jvm(service);

-- Where a JVM accepts connections. until_ms is NULL if it still did so in its latest dump.
CREATE TABLE listener(jvm_id INT, address TEXT, from_ms INT NOT NULL, until_ms INT,
  PRIMARY KEY(jvm_id, address)) WITHOUT ROWID;

-- The JVMs of the batch that is on its way to ClickHouse. A resend uses the same service name,
-- which is part of the rows' key there.
CREATE TABLE outgoing(jvm_id INTEGER PRIMARY KEY, service TEXT NOT NULL, ticks_from_ms INT);

-- The off switch. The service '' is every service; until_ms is NULL for "until resumed".
CREATE TABLE pause(service TEXT PRIMARY KEY, since_ms INT NOT NULL, until_ms INT,
  reason TEXT NOT NULL) WITHOUT ROWID;

-- An event of the whole host has neither jvm_id nor service; a mark may have a service alone.
CREATE TABLE event(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT, service TEXT,
  time_ms INT NOT NULL, ended_ms INT, kind TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX event_by_jvm ON event(jvm_id, time_ms);

-- `revision` rises over the whole table with each change, for forwarding. An `unresolved` one ended
-- only because we stopped looking, and its subjects let us know it again.
CREATE TABLE finding(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  key TEXT NOT NULL, kind TEXT NOT NULL, severity TEXT NOT NULL,
  started_ms INT NOT NULL, seen_ms INT NOT NULL, ended_ms INT, cause_key TEXT,
  revision INT NOT NULL, summary TEXT NOT NULL, evidence TEXT NOT NULL,
  unresolved INT NOT NULL DEFAULT 0, subject INT, other_subject INT,
  cause_jvm_id INT, -- NULL for a cause in the same JVM
  UNIQUE(jvm_id, key));
CREATE INDEX finding_by_jvm ON finding(jvm_id, started_ms);
CREATE INDEX finding_by_revision ON finding(revision);

-- What the diagnosis has learned of the places where a JVM's threads wait. The next JVM of the
-- service starts with it, and `learned` decides the activity of samples with that stack and pool.
CREATE TABLE usual_wait(jvm_id INT, stack_hash INT, pool TEXT, learned INT NOT NULL,
  visits INT NOT NULL, longest_ms INT NOT NULL, PRIMARY KEY(jvm_id, stack_hash, pool)) WITHOUT ROWID;
CREATE INDEX usual_wait_by_stack ON usual_wait(stack_hash) WHERE learned;

-- Stacks ----------------------------------------------------------------------------------------

CREATE TABLE method(id INTEGER PRIMARY KEY AUTOINCREMENT, hash INT NOT NULL,
  name TEXT NOT NULL, file TEXT);
CREATE INDEX method_by_hash ON method(hash);

-- `line` is 0 when unknown and -2 in a native method.
CREATE TABLE frame(id INTEGER PRIMARY KEY AUTOINCREMENT, method_id INT NOT NULL,
  line INT NOT NULL, UNIQUE(method_id, line));

-- Stacks form a radix tree. A stack begins with the `shared` outermost frames of its base, the
-- stack that had most in common with it when it was added. `frames` has the ids of the others,
-- outermost first, in `digits` digits each. Flag 1 is truncated; flag 2 is a folded stack that only
-- rollups use. Stacks and shapes take their ids from one counter, next_stack_id in `meta`.
CREATE TABLE stack(id INTEGER PRIMARY KEY, base_id INT NOT NULL, shared INT NOT NULL,
  digits INT NOT NULL, frames BLOB NOT NULL, flags INT NOT NULL,
  app_frame_id INT, -- from the rules
  depth INT AS (shared + 2 * length(frames) / digits));
-- The last column is the first own frame or, where the stack ends, 0 or -1 for truncated.
CREATE UNIQUE INDEX stack_by_branch ON stack(base_id, shared,
  CASE WHEN length(frames) THEN CAST(substr(hex(frames), 1, digits) AS INT) ELSE -(flags & 1) END);

-- The facts of a sample besides its stack, and what the rules make of them. `folded` says that
-- frames are missing from the stack, so that it cannot be classified again. The columns from `io` on
-- are its call: `inbound` says that the JVM accepted the connection, and the ids are labels or 0.
CREATE TABLE attributes(id INTEGER PRIMARY KEY AUTOINCREMENT, state INT NOT NULL,
  kernel INT NOT NULL, pool_id INT NOT NULL, activity INT NOT NULL, category_id INT NOT NULL,
  taken_by INT NOT NULL, folded INT NOT NULL, native_frames_id INT NOT NULL,
  io INT NOT NULL, inbound INT NOT NULL,
  peer_id INT NOT NULL, path_id INT NOT NULL, statement_id INT NOT NULL, request_id INT NOT NULL);
CREATE INDEX attributes_by_pool ON attributes(pool_id, state, activity, request_id, statement_id,
  peer_id);

-- A stack with attributes. Most stacks have one shape, which has the stack's id and so needs no
-- index. stack_id is 0 without frames.
CREATE TABLE shape(id INTEGER PRIMARY KEY, other_stack_id INT, attributes_id INT NOT NULL,
  stack_id INT AS (coalesce(other_stack_id, id)));
CREATE INDEX shape_by_stack ON shape(other_stack_id, attributes_id) WHERE other_stack_id NOT NULL;

-- Samples ---------------------------------------------------------------------------------------

-- Up to 60 consecutive dumps of one JVM and source, in time order, within one ten-minute bucket.
-- `closed` numbers segments in the order in which they were rolled up. While it is NULL the
-- segment is still growing, and is in no rollup. `size` counts its dumps and runs. A segment is
-- `kept` when it has outlived its neighbours for being close to a finding, and `folded` when its
-- rare stacks have been folded to make room. `bytes` is about what it takes up without its stacks.
-- Each of its samples stands for `one_in` threads.
CREATE TABLE segment(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  source INT NOT NULL, first_ms INT NOT NULL, last_ms INT NOT NULL, dumps INT NOT NULL,
  closed INT, size INT NOT NULL DEFAULT 0, kept INT NOT NULL DEFAULT 0,
  folded INT NOT NULL DEFAULT 0, bytes INT NOT NULL DEFAULT 0, one_in INT NOT NULL DEFAULT 1);
CREATE INDEX segment_by_time ON segment(jvm_id, first_ms);
CREATE INDEX segment_by_id ON segment(jvm_id);
CREATE INDEX segment_by_closed ON segment(closed);

-- id >> 6 is the segment, and id & 63 the dump's place in it.
CREATE TABLE dump(id INTEGER PRIMARY KEY, jvm_id INT NOT NULL, time_ms INT NOT NULL,
  weight_ms INT NOT NULL, pause_us INT, after_gap INT NOT NULL,
  taken_by INT NOT NULL DEFAULT 0, unread_threads INT NOT NULL DEFAULT 0);
CREATE INDEX dump_by_time ON dump(jvm_id, time_ms);

-- The bit and the letter of each place in a segment, so that a view works them out once a dump.
CREATE TABLE place(id INTEGER PRIMARY KEY, bit INT NOT NULL, letter TEXT NOT NULL);
WITH RECURSIVE next(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM next WHERE id < 63)
INSERT INTO place SELECT id, 1 << id, char(48 + id) FROM next;

-- A thread under one name. java_id identifies it within its JVM; it gets a further row when it is
-- renamed or we restart. last_segment_id is NULL while it is in use.
CREATE TABLE thread(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  java_id INT NOT NULL, os_tid INT, name TEXT NOT NULL, is_daemon INT NOT NULL,
  is_virtual INT NOT NULL, first_segment_id INT NOT NULL, last_segment_id INT);
CREATE INDEX thread_by_jvm ON thread(jvm_id, last_segment_id);

-- A thread's samples in one segment: one in each dump but those with a bit in `absent`. Each has
-- shape_id and cpu_us, unless its place has a letter in `places`. For those letters, `others` has
-- the digits of a shape's id and of cpu_us + 1, or 0 for unknown. If `places` is NULL, `others` has
-- them for every place. A thread has a further row, or part, for each further frequent shape.
CREATE TABLE run(segment_id INT, thread_id INT, part INT, absent INT NOT NULL,
  shape_id INT NOT NULL, cpu_us INT, places TEXT, shape_digits INT NOT NULL,
  cpu_digits INT NOT NULL, others BLOB NOT NULL,
  PRIMARY KEY(segment_id, thread_id, part)) WITHOUT ROWID;

-- A thread's equal waits to take a lock in one segment: a bit of `mask` for each.
-- `lock` numbers the segment's locks; 0 is an unnamed one.
-- The ids are Java's, and owner_id is 0 when the dump does not say. owner_depth is the holder's
-- frame that took the lock, or -1. `readers` hold the read lock, or it is 0.
CREATE TABLE lock_run(segment_id INT, java_id INT, lock INT, class_id INT, role INT, owner_id INT,
  owner_depth INT, readers INT DEFAULT 0, mask INT NOT NULL,
  PRIMARY KEY(segment_id, java_id, lock, class_id, role, owner_id, owner_depth, readers))
  WITHOUT ROWID;

-- A pool's equal levels in one segment: a bit of `mask` for each. -1 is unknown.
CREATE TABLE level_run(segment_id INT, pool_id INT, workers INT, busy INT, maximum INT, queued INT,
  mask INT NOT NULL, PRIMARY KEY(segment_id, pool_id, workers, busy, maximum, queued)) WITHOUT ROWID;

-- Closed segments summed by ten minutes (level 0), hour (1) and day (2). A bucket has a bounded
-- number of shapes; it is `folded` when rare stacks have been folded to keep it so.
CREATE TABLE bucket(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL, level INT NOT NULL,
  start_ms INT NOT NULL, source INT NOT NULL, dumps INT NOT NULL, weight_ms INT NOT NULL,
  squared_weight REAL NOT NULL, pause_us INT NOT NULL, shapes INT NOT NULL, folded INT NOT NULL,
  UNIQUE(jvm_id, level, start_ms, source));
CREATE INDEX bucket_by_id ON bucket(jvm_id);

-- Three varints for each shape: its id less the one before, its weight_ms, and its samples.
CREATE TABLE rollup(bucket_id INTEGER PRIMARY KEY, totals BLOB NOT NULL);

-- What has been imported, so that nothing is imported twice.
CREATE TABLE imported(digest INTEGER PRIMARY KEY, jvm_id INT NOT NULL, dump_id INT,
  printed_ms INT);
CREATE INDEX imported_by_jvm ON imported(jvm_id);

-- Metrics ---------------------------------------------------------------------------------------

CREATE TABLE metric(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, is_counter INT NOT NULL);

-- One row a tick, with metric N in column vN: a row for each value would be ten times the size.
CREATE TABLE tick(jvm_id INT, time_ms INT, weight_ms INT NOT NULL,
  v0 INT, v1 INT, v2 INT, v3 INT, v4 INT, v5 INT, v6 INT, v7 INT, v8 INT, v9 INT,
  v10 INT, v11 INT, v12 INT, v13 INT, v14 INT, v15 INT, v16 INT, v17 INT, v18 INT, v19 INT,
  v20 INT, v21 INT, v22 INT, v23 INT, v24 INT, v25 INT, v26 INT, v27 INT, v28 INT, v29 INT,
  v30 INT, v31 INT, v32 INT, v33 INT, v34 INT, v35 INT, v36 INT, v37 INT, v38 INT, v39 INT,
  PRIMARY KEY(jvm_id, time_ms)) WITHOUT ROWID;

-- Every committed tick, by hour. `total` sums a counter's values, or a gauge's times their weights.
CREATE TABLE tick_rollup(jvm_id INT, start_ms INT, metric_id INT, ticks INT NOT NULL,
  weight_ms INT NOT NULL, total REAL NOT NULL, lowest INT NOT NULL, highest INT NOT NULL,
  PRIMARY KEY(jvm_id, start_ms, metric_id)) WITHOUT ROWID;

-- Class histograms and Flight Recorder captures ---------------------------------------------------

-- `live` says that a full GC came first, so that no garbage is counted.
CREATE TABLE histogram(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  time_ms INT NOT NULL, live INT NOT NULL);
CREATE INDEX histogram_by_time ON histogram(jvm_id, time_ms);
CREATE TABLE histogram_row(histogram_id INT, class_id INT, instances INT NOT NULL,
  bytes INT NOT NULL, PRIMARY KEY(histogram_id, class_id)) WITHOUT ROWID;

-- What the analysis of a heap dump found. `report` is JSON, and has no string of the heap but the
-- names of threads. Its suspects are repeated as rows, since SQLite 3.40 trusts no json_extract()
-- in a view.
CREATE TABLE heap_summary(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  time_ms INT NOT NULL, objects INT NOT NULL, bytes INT NOT NULL, unreachable_bytes INT NOT NULL,
  truncated INT NOT NULL, report TEXT NOT NULL, UNIQUE(jvm_id, time_ms));
CREATE TABLE heap_suspect(summary_id INT, rank INT, kind TEXT NOT NULL, class TEXT NOT NULL,
  field TEXT, retained_bytes INT NOT NULL, summary TEXT NOT NULL, path TEXT NOT NULL,
  PRIMARY KEY(summary_id, rank)) WITHOUT ROWID;

-- One chunk of a recording. `notes` is JSON, and `digest` keeps a chunk from being stored twice.
CREATE TABLE capture(id INTEGER PRIMARY KEY AUTOINCREMENT, jvm_id INT NOT NULL,
  from_ms INT NOT NULL, to_ms INT NOT NULL, digest INT NOT NULL UNIQUE, notes TEXT);
CREATE INDEX capture_by_time ON capture(jvm_id, from_ms);

-- `kind` counts from 0: cpu, allocation, exception, io, lock, method, wall. The name and the detail
-- are labels, stack_id is 0 without frames, and `amount` is the bytes of an I/O call.
CREATE TABLE capture_row(capture_id INT, kind INT, time_ms INT, sequence INT, thread_name_id INT,
  stack_id INT NOT NULL, detail_id INT, value INT NOT NULL, amount INT,
  PRIMARY KEY(capture_id, kind, time_ms, sequence)) WITHOUT ROWID;

-- Views -----------------------------------------------------------------------------------------
-- CROSS JOIN fixes the order of the loops, so that a filter on JVM and time narrows them all.

CREATE VIEW jvms AS
SELECT id AS jvm_id, service, host, pid, started_ms, ended_ms, java_version, main_class, unit,
  container, pod, vm_name, user, collector, flags, command, app_package, network
FROM jvm;

CREATE VIEW listeners AS
SELECT l.jvm_id, j.service, l.address, l.from_ms, coalesce(l.until_ms, j.ended_ms) AS until_ms
FROM jvm j JOIN listener l ON l.jvm_id = j.id;

CREATE VIEW dumps AS
SELECT d.id AS dump_id, d.jvm_id, j.service, d.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', d.time_ms / 1000.0, 'unixepoch') AS time_utc,
  d.weight_ms, d.pause_us,
  (SELECT CASE source WHEN 0 THEN 'attach' WHEN 1 THEN 'import' ELSE 'virtual' END
   FROM segment WHERE id = d.id >> 6) AS source,
  iif(d.taken_by, 'memory', 'dump') AS taken_by, d.unread_threads,
  (SELECT one_in FROM segment WHERE id = d.id >> 6) AS one_in
FROM jvm j JOIN dump d ON d.jvm_id = j.id;

-- Unlike a join, a subquery costs nothing in a query that does not use its column.
CREATE VIEW samples AS
SELECT d.dump_id, d.jvm_id, d.service, d.time_ms, d.time_utc, d.weight_ms * g.one_in AS weight_ms,
  (SELECT java_id FROM thread WHERE id = r.thread_id) AS thread_id,
  (SELECT os_tid FROM thread WHERE id = r.thread_id) AS os_tid,
  (SELECT name FROM thread WHERE id = r.thread_id) AS thread_name,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.pool_id
   WHERE a.id = s.attributes_id) AS pool,
  (SELECT CASE state WHEN 1 THEN 'NEW' WHEN 2 THEN 'RUNNABLE' WHEN 3 THEN 'BLOCKED'
     WHEN 4 THEN 'WAITING' WHEN 5 THEN 'TIMED_WAITING' WHEN 6 THEN 'TERMINATED'
     WHEN 7 THEN 'RUNNABLE' END FROM attributes WHERE id = s.attributes_id) AS state,
  (SELECT CASE activity WHEN 0 THEN 'running' WHEN 1 THEN 'blocked' WHEN 2 THEN 'waiting'
     WHEN 3 THEN 'network' WHEN 4 THEN 'disk' WHEN 5 THEN 'sleeping' ELSE 'idle' END
   FROM attributes WHERE id = s.attributes_id) AS activity,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.category_id
   WHERE a.id = s.attributes_id) AS category,
  nullif(s.stack_id, 0) AS stack_id,
  iif(r.places = '' OR NOT instr(r.places, p.letter), r.cpu_us,
    nullif(CAST(substr(hex(r.others), 1 + r.shape_digits + (r.shape_digits + r.cpu_digits)
      * coalesce(instr(r.places, p.letter) - 1, p.id), r.cpu_digits) AS INT), 0) - 1) AS cpu_us,
  (SELECT CASE kernel WHEN 1 THEN 'running' WHEN 2 THEN 'asleep' WHEN 3 THEN 'disk' END
   FROM attributes WHERE id = s.attributes_id) AS kernel_state,
  d.source,
  (SELECT iif(taken_by, 'memory', d.taken_by) FROM attributes WHERE id = s.attributes_id)
    AS taken_by,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.native_frames_id
   WHERE a.id = s.attributes_id) AS native_frames,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.peer_id
   WHERE a.id = s.attributes_id) AS peer,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.statement_id
   WHERE a.id = s.attributes_id) AS statement,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.request_id
   WHERE a.id = s.attributes_id) AS request,
  (SELECT text FROM attributes a JOIN label l ON l.id = a.path_id
   WHERE a.id = s.attributes_id) AS path,
  (SELECT CASE io WHEN 1 THEN 'connecting' WHEN 2 THEN 'reading' WHEN 3 THEN 'writing' END
   FROM attributes WHERE id = s.attributes_id) AS io,
  (SELECT iif(peer_id, inbound, NULL) FROM attributes WHERE id = s.attributes_id) AS inbound
FROM dumps d
  CROSS JOIN segment g ON g.id = d.dump_id >> 6
  CROSS JOIN place p ON p.id = d.dump_id & 63
  CROSS JOIN run r ON r.segment_id = d.dump_id >> 6 AND NOT r.absent & p.bit
  CROSS JOIN shape s ON s.id = iif(r.places = '' OR NOT instr(r.places, p.letter), r.shape_id,
    CAST(substr(hex(r.others), 1 + (r.shape_digits + r.cpu_digits)
      * coalesce(instr(r.places, p.letter) - 1, p.id), r.shape_digits) AS INT));

-- The subquery lists the frames' ids, innermost first. Its json_each() counts a piece's frames.
CREATE VIEW stack_frames AS
SELECT s.id AS stack_id, j.key AS depth, m.name AS method, m.file,
  iif(f.line > 0, f.line, NULL) AS line, f.line = -2 AS native
FROM stack s
  CROSS JOIN json_each((
    WITH RECURSIVE piece(base_id, shared, depth, digits, frames) AS (
      SELECT s.base_id, s.shared, s.depth, s.digits, hex(s.frames)
      UNION ALL
      SELECT b.base_id, b.shared, p.shared, b.digits, hex(b.frames)
      FROM piece p JOIN stack b ON b.id = p.base_id AND b.shared < p.shared)
    SELECT '[' || group_concat(
      CAST(substr(frames, (depth - shared - 1 - n.key) * digits + 1, digits) AS INT)) || ']'
    FROM piece CROSS JOIN
      json_each('[' || rtrim(replace(hex(zeroblob(depth - shared)), '00', '0,'), ',') || ']') n)) j
  CROSS JOIN frame f ON f.id = j.value
  CROSS JOIN method m ON m.id = f.method_id
WHERE NOT s.flags & 2;

-- DISTINCT in the view itself would expand every stack before a join could choose any.
CREATE VIEW stack_methods AS
SELECT s.id AS stack_id, m.name AS method
FROM stack s
  CROSS JOIN json_each((
    SELECT '[' || group_concat(id) || ']' FROM (
      SELECT min(m.id) AS id
      FROM json_each((
        WITH RECURSIVE piece(base_id, shared, depth, digits, frames) AS (
          SELECT s.base_id, s.shared, s.depth, s.digits, hex(s.frames)
          UNION ALL
          SELECT b.base_id, b.shared, p.shared, b.digits, hex(b.frames)
          FROM piece p JOIN stack b ON b.id = p.base_id AND b.shared < p.shared)
        SELECT '[' || group_concat(
          CAST(substr(frames, (depth - shared - 1 - n.key) * digits + 1, digits) AS INT)) || ']'
        FROM piece CROSS JOIN json_each(
          '[' || rtrim(replace(hex(zeroblob(depth - shared)), '00', '0,'), ',') || ']') n)) j
        CROSS JOIN frame f ON f.id = j.value
        CROSS JOIN method m ON m.id = f.method_id
      GROUP BY m.name))) j
  CROSS JOIN method m ON m.id = j.value
WHERE NOT s.flags & 2;

CREATE VIEW stacks AS
SELECT s.id AS stack_id,
  (SELECT m.name FROM stack t
     CROSS JOIN frame f ON f.id =
       CAST(substr(hex(t.frames), (s.depth - 1 - t.shared) * t.digits + 1, t.digits) AS INT)
     CROSS JOIN method m ON m.id = f.method_id
   WHERE t.id = iif(length(s.frames), s.id, s.base_id)) AS top_method,
  (SELECT m.name FROM frame f JOIN method m ON m.id = f.method_id
   WHERE f.id = s.app_frame_id) AS app_method,
  (SELECT group_concat(method || '(' || iif(native, 'Native Method',
     coalesce(file, 'Unknown Source') || coalesce(':' || line, '')) || ')', char(10))
   FROM stack_frames WHERE stack_id = s.id) AS text,
  s.flags & 1 AS truncated
FROM stack s
WHERE NOT s.flags & 2;

CREATE VIEW lock_waits AS
SELECT d.dump_id, d.jvm_id, d.service, d.time_ms, d.time_utc, d.weight_ms * g.one_in AS weight_ms,
  l.java_id AS thread_id, nullif(l.lock, 0) AS lock_id,
  (SELECT text FROM label WHERE id = l.class_id) AS lock_class,
  nullif(l.owner_id, 0) AS owner_thread_id,
  CASE l.role WHEN 1 THEN 'monitor' WHEN 2 THEN 'synchronizer' ELSE 'class_init' END AS lock_kind,
  nullif(l.readers, 0) AS readers
FROM dumps d
  CROSS JOIN segment g ON g.id = d.dump_id >> 6
  CROSS JOIN lock_run l ON l.segment_id = d.dump_id >> 6 AND l.mask >> (d.dump_id & 63) & 1;

CREATE VIEW pool_levels AS
SELECT d.dump_id, d.jvm_id, d.service, d.time_ms, d.time_utc, d.weight_ms,
  (SELECT text FROM label WHERE id = l.pool_id) AS pool,
  nullif(l.workers, -1) AS workers, nullif(l.busy, -1) AS busy, nullif(l.maximum, -1) AS maximum,
  nullif(l.queued, -1) AS queued
FROM dumps d
  CROSS JOIN level_run l ON l.segment_id = d.dump_id >> 6 AND l.mask >> (d.dump_id & 63) & 1;

CREATE VIEW metrics AS
SELECT t.jvm_id, j.service, t.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', t.time_ms / 1000.0, 'unixepoch') AS time_utc, m.name,
  CASE m.id
    WHEN 0 THEN v0 WHEN 1 THEN v1 WHEN 2 THEN v2 WHEN 3 THEN v3 WHEN 4 THEN v4
    WHEN 5 THEN v5 WHEN 6 THEN v6 WHEN 7 THEN v7 WHEN 8 THEN v8 WHEN 9 THEN v9
    WHEN 10 THEN v10 WHEN 11 THEN v11 WHEN 12 THEN v12 WHEN 13 THEN v13 WHEN 14 THEN v14
    WHEN 15 THEN v15 WHEN 16 THEN v16 WHEN 17 THEN v17 WHEN 18 THEN v18 WHEN 19 THEN v19
    WHEN 20 THEN v20 WHEN 21 THEN v21 WHEN 22 THEN v22 WHEN 23 THEN v23 WHEN 24 THEN v24
    WHEN 25 THEN v25 WHEN 26 THEN v26 WHEN 27 THEN v27 WHEN 28 THEN v28 WHEN 29 THEN v29
    WHEN 30 THEN v30 WHEN 31 THEN v31 WHEN 32 THEN v32 WHEN 33 THEN v33 WHEN 34 THEN v34
    WHEN 35 THEN v35 WHEN 36 THEN v36 WHEN 37 THEN v37 WHEN 38 THEN v38 WHEN 39 THEN v39
  END AS value,
  t.weight_ms
FROM jvm j JOIN tick t ON t.jvm_id = j.id CROSS JOIN metric m
WHERE value IS NOT NULL;

CREATE VIEW events AS
SELECT e.jvm_id, j.service, e.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', e.time_ms / 1000.0, 'unixepoch') AS time_utc,
  e.ended_ms, e.kind, e.text
FROM jvm j JOIN event e ON e.jvm_id = j.id
UNION ALL
SELECT jvm_id, service, time_ms, strftime('%Y-%m-%d %H:%M:%f', time_ms / 1000.0, 'unixepoch'),
  ended_ms, kind, text
FROM event WHERE jvm_id IS NULL;

CREATE VIEW findings AS
SELECT f.id AS finding_id, f.jvm_id, j.service, f.kind, f.severity, f.started_ms, f.ended_ms,
  f.summary,
  (SELECT id FROM finding WHERE jvm_id = coalesce(f.cause_jvm_id, f.jvm_id)
   AND key = f.cause_key) AS cause_id,
  f.evidence, f.unresolved
FROM jvm j JOIN finding f ON f.jvm_id = j.id;

CREATE VIEW class_counts AS
SELECT h.jvm_id, j.service, h.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', h.time_ms / 1000.0, 'unixepoch') AS time_utc,
  (SELECT text FROM label WHERE id = r.class_id) AS class, r.instances, r.bytes, h.live
FROM jvm j JOIN histogram h ON h.jvm_id = j.id CROSS JOIN histogram_row r ON r.histogram_id = h.id;

CREATE VIEW heap_summaries AS
SELECT h.id AS summary_id, h.jvm_id, j.service, h.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', h.time_ms / 1000.0, 'unixepoch') AS time_utc,
  h.objects, h.bytes, h.unreachable_bytes, h.truncated, h.report
FROM jvm j JOIN heap_summary h ON h.jvm_id = j.id;

CREATE VIEW heap_suspects AS
SELECT s.summary_id, h.jvm_id, j.service, h.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', h.time_ms / 1000.0, 'unixepoch') AS time_utc,
  s.rank, s.kind, s.class, s.field, s.retained_bytes, 1.0 * s.retained_bytes / h.bytes AS share,
  s.summary, s.path
FROM jvm j JOIN heap_summary h ON h.jvm_id = j.id CROSS JOIN heap_suspect s ON s.summary_id = h.id;

CREATE VIEW capture_events AS
SELECT c.jvm_id, j.service, r.time_ms,
  strftime('%Y-%m-%d %H:%M:%f', r.time_ms / 1000.0, 'unixepoch') AS time_utc,
  CASE r.kind WHEN 0 THEN 'cpu' WHEN 1 THEN 'allocation' WHEN 2 THEN 'exception' WHEN 3 THEN 'io'
    WHEN 4 THEN 'lock' WHEN 5 THEN 'method' ELSE 'wall' END AS kind,
  (SELECT text FROM label WHERE id = r.thread_name_id) AS thread_name,
  nullif(r.stack_id, 0) AS stack_id,
  (SELECT text FROM label WHERE id = r.detail_id) AS detail, r.value, r.amount AS bytes,
  c.id AS capture_id
FROM jvm j JOIN capture c ON c.jvm_id = j.id
  CROSS JOIN capture_row r ON r.capture_id = c.id AND r.kind IN (0, 1, 2, 3, 4, 5, 6);
