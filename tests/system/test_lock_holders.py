"""Owners of the locks of java.util.concurrent, and what findings make of them and of pools."""

import re

import pytest

from harness.findings import findings_of, patience, wait_for_finding
from harness.java import JDK_VERSIONS
from harness.reader import TRIES_EVERY_JVM
from harness.sampling import SMALL, wait_for_dumps

OWNERS = """SELECT o.taken_by, count(DISTINCT o.dump_id) AS dumps, EXISTS (
        SELECT 1 FROM stack_methods m WHERE m.stack_id = o.stack_id AND method = 'HotLocks.locked'
    ) AS is_inside
    FROM lock_waits l JOIN samples o ON o.dump_id = l.dump_id AND o.thread_id = l.owner_thread_id
    GROUP BY 1, 3"""


@pytest.mark.parametrize("jdk", JDK_VERSIONS if TRIES_EVERY_JVM else [17])
def test_the_owner_of_a_busy_lock_is_right_or_unknown(java, sample, store, jdk):
    jvm = java("HotLocks", jdk=jdk, flags=[*SMALL, "-XX:+UseG1GC"])
    daemon = sample(jvm, interval="10ms", budget="100%")
    for _ in range(8 if TRIES_EVERY_JVM else 1):
        wait_for_dumps(daemon, jvm, 100)
    assert daemon.stop() == 0
    assert {row["is_inside"] for row in store.rows(OWNERS)} == {1}


def test_findings_are_certain_without_a_dump_of_lock_owners(java, sample, store):
    jvm = java("Tangled", flags=SMALL)
    sample(jvm, config=patience("2s", "lock-owner-max-heap = 0"))
    deadlock = wait_for_finding(store, jvm, "deadlock")
    assert deadlock["summary"].startswith("2 threads deadlocked: scanner")
    convoy = wait_for_finding(store, jvm, "lock_convoy", "held by uploader")
    assert re.search(r"for 127.0.0.1:\d+ to read, with .* still unsent", convoy["summary"])
    assert convoy["evidence"]["facts"]["unsent_bytes"] > 0
    assert "probabl" not in deadlock["summary"] + convoy["summary"]

    # An idle pool has threads of the same names.
    full = wait_for_finding(store, jvm, "pool_exhausted", "All 4 io workers")
    assert "at its maximum of 4. 7 tasks waited in its queue." in full["summary"]
    assert [row["kind"] for row in findings_of(store, jvm)].count("pool_exhausted") == 1
