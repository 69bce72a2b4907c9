"""What the diagnosis learns, keeps over restarts, and infers of whose code is whose."""

import signal

import pytest

from harness import history
from harness.findings import SMALL, begin, begin_when_sampled, findings_of, patience
from harness.findings import wait_for_finding
from harness.history import PARK, ROOT, Thread, frame
from harness.waiting import wait_for

# Its stack says neither that it waits for work nor that it is at work.
UNCLEAR = [*PARK, frame("shop.Feed.step"), frame("shop.Feed.run"), ROOT]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_finding_outlives_a_restart_of_jstrata(java, sample, store, ending):
    jvms = [java("incidents.Locks", name, flags=SMALL) for name in ("lockDeadlock", "lockConvoy")]
    begin(*jvms)
    daemon = sample(*jvms, config=patience("2s"))
    kinds = ["deadlock", "lock_convoy"]
    before = [wait_for_finding(store, jvm, kind) for jvm, kind in zip(jvms, kinds)]
    daemon.signal(ending)
    daemon.wait()
    if ending == signal.SIGTERM:
        assert store.value("SELECT sum(unresolved AND ended_ms) FROM findings") == 2
    last_ms = store.value("SELECT max(time_ms) FROM dumps")

    sample(*jvms, config=patience("2s"))

    def seen_again():
        rows = store.json("findings")
        return sum(row["seen_ms"] > last_ms and not row["ended_ms"] for row in rows) == 2

    wait_for(seen_again, "both findings to be open")
    for jvm, old in zip(jvms, before):
        [new] = [row for row in findings_of(store, jvm) if row["kind"] == old["kind"]]
        assert (new["finding_id"], new["started_ms"]) == (old["finding_id"], old["started_ms"])


def activities(store, name):
    query = "SELECT DISTINCT activity FROM samples WHERE thread_name = ?"
    return [row["activity"] for row in store.rows(query, name)]


def series(threads, seconds):
    return [(history.MIDNIGHT_MS + 1000 * second, threads) for second in range(0, seconds, 5)]


def test_a_home_makes_earlier_samples_idle_too(store):
    threads = [Thread(1, "feed-1", UNCLEAR, "WAITING")]
    history.import_dumps(store, series(threads, 10))
    assert activities(store, "feed-1") == ["waiting"]
    history.import_dumps(store, series(threads, 60), jvm=2)
    assert activities(store, "feed-1") == ["idle"]
    assert "Its history shows" in store.json("explain")[0]["reason"]


def test_a_holder_that_only_looks_idle_is_stored_as_busy(store):
    take = frame("java.util.concurrent.LinkedBlockingQueue.take")
    holder = Thread(1, "feed-1", [*PARK, take, frame("shop.Feed.run"), ROOT], "WAITING", 0, True)
    history.import_dumps(store, series([holder], 60))
    assert activities(store, "feed-1") == ["idle"]
    blocked = [Thread(n, f"web-{n}", [frame("shop.Feed.add"), ROOT], "BLOCKED") for n in (2, 3, 4)]
    history.import_dumps(store, series([holder, *blocked], 60), jvm=2)
    assert activities(store, "feed-1") == ["waiting"]


def test_the_next_jvm_of_a_service_knows_its_long_waits(java, sample, store):
    """The first JVM shows that a wait of 3 s is usual, so it is no stall in the second."""

    def play():
        jvm = java("incidents.Unprinted", "slowRounds", flags=SMALL)
        daemon = sample(jvm, config=patience("2s"))
        begin_when_sampled(daemon, jvm)
        return jvm, daemon

    first, daemon = play()
    first.wait_for_output("round 3")
    daemon.stop()
    assert "stall" in [row["kind"] for row in findings_of(store, first)]
    second, daemon = play()
    second.wait_for_output("round 1")
    daemon.stop()
    assert "stall" not in [row["kind"] for row in findings_of(store, second)]


@pytest.mark.parametrize(
    "main_class, package",
    [("org.apache.pulsar.Starter", "org.apache.pulsar"), ("org.apache.catalina.Bootstrap", None)],
)
def test_the_main_class_says_which_library_is_the_application(store, main_class, package):
    method = f"{main_class.rpartition('.')[0]}.topics.Topic.delete"
    work = [frame("io.netty.buffer.Bytes.copy"), frame(method), ROOT]
    threads = [Thread(1, "main", [*PARK, frame(f"{main_class}.main")], "WAITING")]
    history.import_dumps(store, series([*threads, Thread(2, "io-1", work)], 5))

    assert store.value("SELECT app_package FROM jvms") == package
    query = "SELECT app_method FROM samples JOIN stacks USING (stack_id) WHERE thread_id = 2"
    assert store.value(query) == (package and method)
    notes = store.rows("SELECT text FROM events WHERE kind = 'app_package'")
    assert [package in note["text"] for note in notes] == [True] * bool(package)
