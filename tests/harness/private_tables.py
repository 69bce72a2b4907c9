"""Writes to the private tables what would otherwise take days of live sampling."""

import json
import random
import sqlite3
from contextlib import closing, contextmanager

from harness.history import HOUR_MS


@contextmanager
def writing(store):
    with closing(sqlite3.connect(store.path)) as connection, connection:
        yield connection


def add_ticks(store, seed):
    """A level and a counter at each dump's time, with holes, and their hourly rollups."""
    rng = random.Random(seed)
    with writing(store) as db:
        times = db.execute("SELECT jvm_id, time_ms, weight_ms FROM dump").fetchall()
        db.executemany("INSERT INTO tick(jvm_id, time_ms, weight_ms) VALUES (?, ?, ?)", times)
        for name, most in [("heap_used_bytes", 2**34), ("gc_pause_us", 50_000)]:
            query = "SELECT id, is_counter FROM metric WHERE name = ?"
            number, is_counter = db.execute(query, [name]).fetchone()
            db.executemany(
                f"UPDATE tick SET v{number} = ? WHERE jvm_id = ? AND time_ms = ?",
                [(rng.randrange(most), *tick[:2]) for tick in times if rng.random() < 0.9],
            )
            db.execute(
                f"INSERT INTO tick_rollup SELECT jvm_id, time_ms / {HOUR_MS} * {HOUR_MS}, {number},"
                f" count(*), sum(weight_ms), total(v{number} * iif({is_counter}, 1, weight_ms)),"
                f" min(v{number}), max(v{number}) FROM tick WHERE v{number} NOT NULL GROUP BY 1, 2"
            )


def set_findings(store, findings):
    """Each is (key, started_ms, ended_ms, cause_key, summary), of the first JVM."""
    group = {"role": "holder", "count": 1, "threads": [{"thread_name": "t"}], "stack": ["a.B.c()"]}
    with writing(store) as db:
        db.execute("DELETE FROM finding")
        db.executemany(
            "INSERT INTO finding(key, started_ms, ended_ms, cause_key, summary, evidence, jvm_id,"
            " kind, severity, seen_ms, revision)"
            " VALUES (?, ?, ?, ?, ?, ?, 1, 'stall', 'info', 0, 0)",
            [(*finding, json.dumps({"groups": [group]})) for finding in findings],
        )


def add_one_of_everything(store, time_ms):
    """Gives each view that dumps do not fill a row or two."""
    with writing(store) as db:
        db.executescript(
            f"""
            UPDATE segment SET source = 0;
            UPDATE dump SET pause_us = 5000;
            INSERT INTO event(time_ms, kind, text) VALUES ({time_ms}, 'mark', 'deploy');
            INSERT INTO histogram VALUES (1, 1, {time_ms}, 1), (2, 1, {time_ms + 1}, 1);
            INSERT INTO histogram_row VALUES (1, 1, 1, 16), (2, 1, 3, 48);
            INSERT INTO heap_summary VALUES (1, 1, {time_ms}, 3, 48, 0, 0, '{{}}');
            INSERT INTO heap_suspect VALUES (1, 1, 'object', 'Cart', NULL, 16, 'A Cart.', '[]');
            INSERT INTO capture VALUES (1, 1, {time_ms}, {time_ms + 1}, 0, NULL);
            INSERT INTO capture_row(capture_id, kind, time_ms, sequence, stack_id, detail_id, value)
              VALUES (1, 3, {time_ms}, 0, 1, 1, 2000000);
            """
        )


DATABASE, SEARCH = "10.0.3.7:5432", "127.0.0.1:8081"
STATEMENTS = ["SELECT count(*) FROM prices WHERE sku = ?", "UPDATE stock SET n = ? <b>"]
REQUESTS = ["GET /cart/{id}", "GET /cart", "POST /pay"]


def call_of(shape_id, activity):
    """Gives io, inbound, and the texts of peer, path, statement and request."""
    request = REQUESTS[shape_id % 3]
    if activity == "network" and shape_id % 4 < 2:
        return 2, 0, DATABASE, None, STATEMENTS[shape_id % 2], request
    if activity == "network":
        return 1 + shape_id % 2, 0, SEARCH, None, None, request
    if activity == "disk":
        return 3, 0, None, "/var/log/shop.log", None, request
    if activity == "sleeping":
        return 3, 1, "10.0.0.5:40001", None, None, request
    if activity == "idle":
        return 2, 0, "10.0.9.9:5672", None, None, None
    return 0, 0, None, None, None, request


def add_calls(store):
    """Gives the imported samples calls, and their dumps levels. JVM 3 listens at SEARCH."""
    activities = "running blocked waiting network disk sleeping idle".split()
    kept = "state, kernel, pool_id, activity, category_id, taken_by, folded, native_frames_id"
    with writing(store) as db:

        def label(text):
            db.execute("INSERT OR IGNORE INTO label(text) VALUES (?)", [text])
            return db.execute("SELECT total(id) FROM label WHERE text = ?", [text]).fetchone()[0]

        shapes = (
            "SELECT s.id, a.id, activity FROM shape s JOIN attributes a ON a.id = attributes_id"
        )
        for shape_id, old_id, activity in db.execute(shapes).fetchall():
            io, inbound, *texts = call_of(shape_id, activities[activity])
            new_id = db.execute(
                f"INSERT INTO attributes SELECT NULL, {kept}, ?, ?, ?, ?, ?, ? FROM attributes"
                " WHERE id = ?",
                [io, inbound, *map(label, texts), old_id],
            ).lastrowid
            db.execute("UPDATE shape SET attributes_id = ? WHERE id = ?", [new_id, shape_id])
        for pool, levels in {
            "web-exec-*": "8, min(8, id % 11), 8, iif(id % 11 > 7, id % 13, 0)",
            "HikariPool-1": "10, id % 3, -1, 0",
        }.items():
            db.execute(
                f"INSERT INTO level_run SELECT id >> 6, ?, {levels}, sum(1 << (id & 63)) FROM dump"
                " GROUP BY 1, 3, 4, 5, 6",
                [label(pool)],
            )
        db.execute("UPDATE jvm SET network = iif(id = 2, 8, 7)")
        db.execute("INSERT INTO listener VALUES (3, ?, 0, NULL)", [SEARCH])


def expire(store, before_ms):
    """Leaves only the hourly and daily rollups before a multiple of ten minutes."""
    with writing(store) as db:
        db.executescript(
            f"""
            DELETE FROM segment WHERE first_ms < {before_ms};
            DELETE FROM run WHERE segment_id NOT IN (SELECT id FROM segment);
            DELETE FROM dump WHERE time_ms < {before_ms};
            DELETE FROM tick WHERE time_ms < {before_ms};
            DELETE FROM bucket WHERE level = 0 AND start_ms < {before_ms};
            UPDATE jvm SET whole_from_ms = {before_ms};
            """
        )
