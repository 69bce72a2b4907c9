"""Flight Recorder captures from the command line, against the JDK's own `jfr` tool."""

import json
import math
import os
import random
import re
import signal
from collections import Counter

import pytest

from harness.contained import Contained
from harness.java import all_jdks, java_command
from harness.namespaces import children, only_child
from harness.paths import FIXTURES, JSTRATA
from harness.product import Store
from harness.recordings import (
    KINDS,
    nanoseconds,
    printed_events,
    printed_counts,
    run_tool,
    stored_counts,
)
from harness.waiting import wait_for

SMALL = ["-Xmx64m", "-XX:TieredStopAtLevel=1"]


def rows_of(report, kind):
    return {row["detail"]: row for row in report if row["kind"] == kind}


def fixture_bytes(jdk):
    return (FIXTURES / f"jfr/jdk{jdk}.jfr").read_bytes()


def without_lock_stacks(counts):
    """A wait that outlasts a chunk has its stack in that chunk. `jfr` finds it only by chance, if
    the event before had the same one."""
    return Counter(key[:2] if key[0] == "lock" else key for key in counts.elements())


def check_percentiles(row, durations):
    ordered = sorted(durations)
    assert row["events"] == len(ordered)
    for key, share in dict(p50=50, p90=90, p99=99, max=100).items():
        expected = ordered[math.ceil(len(ordered) * share / 100) - 1]
        assert row[key] == pytest.approx(expected, abs=2)


@all_jdks
def test_a_capture_equals_what_jfr_prints(java, store, tmp_path, jdk):
    jvm = java("Recorded", jdk=jdk, flags=SMALL)
    before = jvm.stdout
    saved = tmp_path / "capture.jfr"
    methods = ["--method", "Recorded::price", "--method", "Recorded::prise"] * (jdk == 25)
    flags = ["--duration", "2s", "--threshold", "0", "-o", saved, "--format", "json", *methods]
    result = store.run("capture", jvm.pid, *flags)
    assert result.stderr.index("will run in") < result.stderr.index("paused the JVM for")
    assert saved.stat().st_mode & 0o777 == 0o600
    assert jvm.stdout == before and not jvm.stderr
    jvm.kill()

    events = printed_events(jdk, saved, [*KINDS, "MethodTiming"])
    timings = [values for name, values in events if name == "MethodTiming"]
    events = [event for event in events if event[0] in KINDS]
    stored = stored_counts(store)
    assert stored == printed_counts(events)
    kinds = {"cpu", "allocation", "exception", "io", "lock"} | ({"method"} if methods else set())
    assert {kind for kind, _, _ in stored} == kinds
    assert ("cpu", "computér") in {key[:2] for key in stored}

    report = store.json("captures")
    assert next(iter(rows_of(report, "allocation"))) == "[J"
    thrown = rows_of(report, "exception")
    assert re.fullmatch(r"Recorded\.reserve:\d+", thrown["Recorded$OutOfStock"]["site"])
    assert re.fullmatch(r"Recorded\.breakDown:\d+", thrown["Recorded$Broken"]["site"])
    assert abs(thrown["Recorded$Broken"]["total"] - thrown["Recorded$OutOfStock"]["total"]) <= 2
    assert "java.util.concurrent.locks.ReentrantLock$FairSync" in rows_of(report, "lock")
    journal = rows_of(report, "io")[f"write {tmp_path}/journal.log"]
    assert journal["bytes"] == journal["events"]
    reads = [values for name, values in events if name == "SocketRead"]
    peer = f"{reads[0]['host'] or reads[0]['address']}:{before.split()[1]}"
    durations = [nanoseconds(values["duration"]) for values in reads]
    check_percentiles(rows_of(report, "io")[f"read {peer}"], durations)
    if methods:
        timing = timings[-1]
        row = rows_of(json.loads(result.stdout), "timing")["Recorded.price"]
        assert row["events"] == timing["invocations"] > 0
        assert row["mean"] == pytest.approx(nanoseconds(timing["average"]), abs=2)
        assert row["min"] == pytest.approx(nanoseconds(timing["minimum"]), abs=2)
        assert "Recorded::prise was not timed" in result.stderr
        assert "Recorded::price was not timed" not in result.stderr

    store.run("import", saved)
    assert stored_counts(store) == stored


def test_the_users_recording_is_left_alone_and_its_secrets_stay_out(java, store, tmp_path):
    flags = [*SMALL, "-Dgreeting=hush-property", "-XX:StartFlightRecording=name=mine"]
    jvm = java("Recorded", flags=flags, env={"GREETING": "hush-variable"})
    listed = run_tool(17, "jcmd", jvm.pid, "JFR.check", "verbose=true")
    store.run("capture", jvm.pid, "--duration", "1s")
    assert run_tool(17, "jcmd", jvm.pid, "JFR.check", "verbose=true") == listed
    assert "name=mine" in listed and "(running)" in listed
    assert b"hush-variable" not in b"".join(p.read_bytes() for p in tmp_path.glob("jstrata.db*"))

    mine = tmp_path / "mine.jfr"
    run_tool(17, "jcmd", jvm.pid, "JFR.dump", "name=mine", f"filename={mine}")
    jvm.kill()
    assert all(b"hush-" + word in mine.read_bytes() for word in (b"variable", b"property"))
    other = Store(tmp_path / "other.db")
    other.run("import", mine)
    assert other.value("SELECT count(DISTINCT capture_id) FROM capture_events") >= 2
    printed = printed_counts(printed_events(17, mine))
    assert without_lock_stacks(stored_counts(other)) == without_lock_stacks(printed)
    assert other.rows("SELECT service, pid FROM jvms") == [dict(service="Recorded", pid=jvm.pid)]
    assert b"hush" not in b"".join(path.read_bytes() for path in tmp_path.glob("other.db*"))

    store.run("import", mine)
    assert store.value("SELECT count(*) FROM jvms") == 1
    assert stored_counts(store) == stored_counts(other)


def test_the_recording_ends_by_itself_when_all_of_jstrata_dies(spawn, store):
    jvm = Contained(spawn, java_command("Recorded", flags=SMALL))
    capture = spawn([JSTRATA, "capture", "--db", store.path, jvm.pid, "--duration", "3s"])
    capture.wait_for_output("recording, with")
    broker = only_child(capture.pid)
    for pid in (*children(broker), broker, capture.pid):
        os.kill(pid, signal.SIGKILL)
    assert jvm.temporary_files("2*/*.jfr"), "it should still be recording"
    wait_for(lambda: not jvm.temporary_files("2*/*.jfr"), "the recording to be closed")
    wait_for(lambda: "No available" in run_tool(17, "jcmd", jvm.pid, "JFR.check"), "its end")


@pytest.mark.parametrize("jdk, number", [(8, signal.SIGINT), (25, signal.SIGKILL)])
def test_an_interrupted_capture_is_stopped_and_removed(spawn, store, jdk, number):
    jvm = Contained(spawn, java_command("Recorded", jdk=jdk, flags=SMALL))
    before = jvm.process.stdout
    capture = spawn([JSTRATA, "capture", "--db", store.path, jvm.pid, "--duration", "10m"])
    capture.wait_for_output("recording, with")
    assert jvm.temporary_files() and jvm.temporary_files("2*/*.jfr")
    capture.signal(number)
    assert capture.wait() != 0
    wait_for(
        lambda: not jvm.temporary_files() and not jvm.temporary_files("2*/*.jfr"), "its files to go"
    )
    assert jvm.process.stdout == before


def test_methods_cannot_be_timed_before_jdk_25(java, store):
    jvm = java("Idle", jdk=21)
    assert "JDK 25" in store.run("capture", jvm.pid, "--method", "Idle::main", status=1).stderr


@pytest.mark.parametrize(
    "flag, value",
    [
        ("--duration", "11m"),
        ("--duration", "30"),
        ("--threshold", "1m"),
        ("-o", "-"),
        ("--method", "::toString"),
        ("--method", "A::b filename=x"),
        ("--method", "A::b\n"),
    ],
)
def test_a_wrong_request_is_refused_before_any_process_is_looked_at(spawn, store, flag, value):
    store.run("capture", spawn(["cat"]).pid, flag, value, status=2)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda chunk: chunk[:30], "cut short"),
        (lambda chunk: chunk[:-1], "cut short"),
        (lambda chunk: b"ELF" + chunk[3:], "does not begin"),
        (lambda chunk: chunk[:8] + bytes(8) + chunk[16:], "never finished"),
        (lambda chunk: chunk[:8] + b"\1" * 8 + chunk[16:], "limit of 256 MiB"),
        (lambda chunk: chunk[:5000] + bytes(50000) + chunk[55000:], "is damaged"),
    ],
)
def test_whole_chunks_before_damage_are_kept(store, tmp_path, damage, message):
    whole = Store(tmp_path / "whole.db")
    (tmp_path / "whole.jfr").write_bytes(fixture_bytes(8))
    whole.run("import", tmp_path / "whole.jfr")
    (tmp_path / "damaged.jfr").write_bytes(fixture_bytes(8) + damage(fixture_bytes(25)))
    errors = store.run("import", tmp_path / "damaged.jfr", status=1).stderr
    assert re.search(f"damaged.jfr.*chunk 2 .*{message}", errors)
    assert stored_counts(store) == stored_counts(whole) != {}


def test_scrambled_recordings_are_stored_or_refused(store, tmp_path):
    chance = random.Random(7)
    (tmp_path / "in").mkdir()
    for number in range(60):
        content = bytearray(fixture_bytes(chance.choice([8, 25])))
        for _ in range(chance.choice([1, 3, 30])):
            content[chance.randrange(4, chance.choice([68, len(content)]))] = chance.randrange(256)
        (tmp_path / f"in/{number}.jfr").write_bytes(content)
    result = store.run("import", tmp_path / "in", status=1)
    assert "is damaged" in result.stderr and "Sanitizer" not in result.stderr
    assert store.json("captures")


def test_names_beyond_the_basic_plane_survive(store):
    """The `jfr` tool garbles them, so the comparison with it cannot cover this."""
    store.run("import", FIXTURES / "jfr/jdk25.jfr")
    assert store.value("SELECT count(*) FROM capture_events WHERE thread_name = 'computér 🚀'")
    assert store.rows("SELECT service FROM jvms") == [{"service": "jdk25"}]


def test_a_threads_earlier_allocations_do_not_dwarf_the_capture(java, store):
    jvm = java("Recorded", "after-allocating", flags=SMALL)
    store.run("capture", jvm.pid, "--duration", "1s")
    allocated = store.value("SELECT sum(value) FROM capture_events WHERE kind = 'allocation'")
    seconds = store.value("SELECT (max(time_ms) - min(time_ms)) / 1e3 FROM capture_events")
    assert 0 < allocated < 2 * 100e6 * max(seconds, 1)  # it allocates at most 2 MB in 20 ms
