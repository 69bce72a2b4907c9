"""Dumps beyond the schedule: the owner of a lock, histograms, and virtual threads."""

import glob
import os
import subprocess

from harness.sampling import DUMPS_ONLY, NO_REST, SMALL, rows_of, status_of, wait_for_dumps
from harness.waiting import wait_for


def files_in_scratch_folders():
    return [path for top in ("/tmp", "/var/tmp") for path in glob.glob(f"{top}/.jstrata-*/*")]


def test_a_finding_brings_by_opt_in_one_dump_that_names_the_owner(java, sample, store):
    small, large = (
        java("HeldLock", flags=[f"-Xms{heap}", f"-Xmx{heap}"]) for heap in ("32m", "256m")
    )
    config = NO_REST + "stall-after = 1s\nlock-owner-max-heap = 100MiB\n"
    daemon = sample(small, large, interval="200ms", flags=DUMPS_ONLY, config=config)
    for jvm in (small, large):
        wait_for_dumps(daemon, jvm, 1)
        jvm.send("")
    for jvm in (small, large):
        wait_for(lambda: status_of(daemon, jvm)["open_findings"], "a finding")
    wait_for_dumps(daemon, small, 5)
    assert daemon.stop() == 0

    owned = rows_of(store, small, "lock_waits", "owner_thread_id = 1")
    assert len(owned) == 12 and len({wait["dump_id"] for wait in owned}) == 1
    assert len(rows_of(store, small, "events", "kind = 'lock_owners'")) == 1
    assert not rows_of(store, large, "lock_waits", "owner_thread_id")
    assert f"warning: HeldLock (pid {small.pid}): " in daemon.stderr
    assert "lock_convoy is no longer followed, after " in daemon.stderr


def test_a_scheduled_histogram_is_paid_from_the_budget(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    config = f"[daemon]\nallow = histogram\n{NO_REST}histogram-every = 1s\n"
    daemon = sample(jvm, interval="20ms", config=config)
    store.wait_for("SELECT count(*) FROM class_counts")
    wait_for_dumps(daemon, jvm, 2)
    daemon.stop()
    charged_us = store.value("SELECT sum(value) FROM metrics WHERE name = 'dump_pause_us'")
    assert charged_us > store.value("SELECT sum(pause_us) FROM dumps") + 1000


def test_virtual_threads_are_sampled_by_opt_in_and_counted_once(java, sample, store):
    jvm = java("ParkedVirtual", 10_000, jdk=21, release=21, flags=["-Xmx256m"])
    daemon = sample(
        jvm, budget="100%", flags=DUMPS_ONLY, config=NO_REST + "virtual-threads = true\n"
    )
    store.wait_for("SELECT count(*) >= 2 FROM dumps WHERE source = 'virtual'")
    assert not status_of(daemon, jvm)["hidden_virtual_threads"]
    assert status_of(daemon, jvm)["virtual_interval_ms"] >= 50  # the interval is 100
    assert "its virtual threads are sampled about every" in store.run("status").stdout
    assert daemon.stop() == 0

    def threads_in(method):
        """By source, the most that one dump has."""
        rows = store.rows(
            "SELECT source, max(n) AS most FROM (SELECT source, count(*) AS n FROM samples"
            " WHERE stack_id IN (SELECT stack_id FROM stack_methods WHERE method = ?)"
            " GROUP BY dump_id) GROUP BY source",
            method,
        )
        return {row["source"]: row["most"] for row in rows}

    assert threads_in("ParkedVirtual.awaitOrder") == {"virtual": 10_000}
    assert threads_in("ParkedVirtual.stayMounted") == {"virtual": 1}
    assert threads_in("ParkedVirtual.main") == {"attach": 1}
    assert "ParkedVirtual.awaitOrder" in store.run("tree").stdout
    search = ["grep", "-ls", f'"processId": "{jvm.pid}"', os.devnull, *files_in_scratch_folders()]
    assert not subprocess.run(search, capture_output=True).stdout


def test_hidden_virtual_threads_are_told_of_once(java, sample, store):
    jvm = java("ParkedVirtual", 10, jdk=21, release=21, flags=SMALL)
    daemon = sample(jvm, interval="20ms")
    wait_for_dumps(daemon, jvm, 3)
    assert status_of(daemon, jvm)["hidden_virtual_threads"]
    assert status_of(daemon, jvm)["virtual_interval_ms"] is None
    daemon.stop()
    (event,) = rows_of(store, jvm, "events", "kind = 'virtual_threads'")
    assert "set virtual-threads = true" in event["text"]
    assert not rows_of(store, jvm, "dumps", "source = 'virtual'")
