"""Peers, files, lock holders and pool levels."""

import os
import socket

import pytest

from harness.namespaces import as_user
from harness.reader import EVERY_LAYOUT, TRIES_EVERY_JVM, flags_of, reader_of
from harness.sampling import DUMPS_ONLY, SMALL, status_of, wait_for_dumps
from harness.servers import jars
from harness.tomcat import Tomcat
from harness.waiting import wait_for

KINDS = EVERY_LAYOUT if TRIES_EVERY_JVM else [(8, "parallel"), (25, "z")]
CALLS = "SELECT DISTINCT thread_name, io, coalesce(peer, path) AS target FROM samples"
OWNERS = """SELECT DISTINCT w.thread_name, o.thread_name AS owner, readers FROM lock_waits l
    JOIN samples w ON w.dump_id = l.dump_id AND w.thread_id = l.thread_id
    JOIN samples o ON o.dump_id = l.dump_id AND o.thread_id = l.owner_thread_id
    WHERE w.thread_name LIKE 'wants%'"""
LEVELS = "SELECT DISTINCT substr(pool, 1, 7), workers, busy, maximum, queued FROM pool_levels"


def found(store, query):
    return {tuple(row.values()) for row in store.rows(query)}


@pytest.fixture
def waits(java, tmp_path):
    """Gives the JVM, and the calls that its threads are in."""
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with socket.create_server(("127.0.0.1", 0)) as silent, open(fifo, "r+b", buffering=0):
        port = silent.getsockname()[1]
        peer = f"127.0.0.1:{port}"
        calls = {(name, "reading", peer) for name in ("reads", "polls")}
        calls |= {("writes", "writing", peer), ("file", "reading", str(fifo))}
        yield lambda *more, **how: (java("Waits", port, fifo, *more, **how), calls)


@pytest.mark.parametrize("jdk, kind", KINDS)
def test_every_fact_is_right_during_collections(waits, sample, store, jdk, kind):
    jvm, calls = waits("churn", jdk=jdk, flags=[*SMALL, *flags_of(kind)])
    daemon = sample(jvm, interval="30ms", config="[defaults]\nlock-owner-max-heap = 0\n")
    wait_for_dumps(daemon, jvm, 40)
    wait_for(lambda: found(store, LEVELS) and len(found(store, OWNERS)) >= 3, "the facts")
    assert daemon.stop() == 0
    assert found(store, f"{CALLS} WHERE target IS NOT NULL AND thread_name != 'main'") == calls
    owners = found(store, OWNERS)
    assert {("wants-lock", "owner", None), ("wants-read", "writer", None)} < owners
    assert {(owner[:6], n) for name, owner, n in owners if name == "wants-write"} == {("reader", 2)}
    assert len(owners) <= 4
    assert found(store, f"{LEVELS} WHERE queued IS NOT NULL") == {
        ("wrapped", 3, 3, 3, 4),
        ("half", 2, 1, 5, 0),
        ("ForkJoi", 2, 2, 2, 9),
    }


def test_dumps_alone_give_what_proc_tells_of_another_users_jvm(waits, sample, store):
    jvm, calls = waits(flags=SMALL, prefix=as_user(54321))
    daemon = sample(jvm, flags=DUMPS_ONLY)
    sockets = {call for call in calls if call[0] in ("reads", "writes")}
    wait_for(lambda: "timeout" in (status_of(daemon, jvm).get("waits_note") or ""), "the reason")
    wait_for(lambda: found(store, f"{CALLS} WHERE peer IS NOT NULL") == sockets, "the peers")
    assert "pool levels are missing: source = dump is set" in store.run("status").stdout
    assert not reader_of(daemon) and not found(store, LEVELS)
    own = f"127.0.0.1:{jvm.stdout.split()[1]}"
    assert found(store, "SELECT address FROM listeners") == {(own,)}


def test_levels_of_tomcat_jetty_and_hikari(java, spawn, tmp_path, sample, store):
    libraries = jars("HikariCP", "h2", "jetty9-util", "slf4j-api", "slf4j-nop")
    pools = java("libraries.BusyPools", flags=SMALL, jars=libraries)
    daemon = sample(pools, Tomcat(spawn, tmp_path, flags=SMALL, workers=7))
    wait_for_dumps(daemon, pools, 1)
    expected = {("web-*", 4, 4, 4, 2), ("orders", 3, 3, 3, 1), ("http-ni", 7, 0, 7, 0)}
    wait_for(lambda: expected <= found(store, LEVELS), "the levels")
