"""The main job: the right answer, at the interval asked for, within the pause budget."""

import math
import signal
import statistics
import time
from pathlib import Path

import pytest

from harness.java import all_jdks
from harness.paths import JSTRATA
from harness.product import jstrata
from harness.sampling import (
    DUMPS_ONLY,
    SMALL,
    counters,
    rows_of,
    status_of,
    wait_for_dumps,
    wait_for_state,
)
from harness.waiting import wait_for


def cpu_us(jvm, tid):
    return int(Path(f"/proc/{jvm.pid}/task/{tid}/schedstat").read_text().split()[0]) // 1000


@all_jdks
def test_known_shares_are_reported_within_sampling_error(java, sample, store, jdk):
    jvm = java("Shares", jdk=jdk, flags=["-Xmx64m", "-XX:+UseG1GC"])
    daemon = sample(jvm, interval="10ms", budget="100%")
    wait_for_dumps(daemon, jvm, 300)
    assert daemon.stop() == 0

    weights = [dump["weight_ms"] for dump in rows_of(store, jvm, "dumps")]
    effective_dumps = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    for method, share in (("half", 0.5), ("third", 0.3), ("fifth", 0.2)):
        seen = store.value(
            "SELECT sum(weight_ms) FROM samples JOIN stack_methods USING (stack_id)"
            " WHERE method = ?",
            f"Shares.{method}",
        )
        error = math.sqrt(share * (1 - share) / effective_dumps)
        assert seen / sum(weights) == pytest.approx(share, abs=4 * error)

    worker = rows_of(store, jvm, "samples", "thread_name = 'worker'")
    assert statistics.mode(row["kernel_state"] for row in worker) == "running"
    assert {row["activity"] for row in worker} == {"running"}
    total_us = cpu_us(jvm, worker[0]["os_tid"])
    assert 0.3 * total_us < sum(row["cpu_us"] for row in worker[1:] if row["cpu_us"]) < total_us

    reader = rows_of(store, jvm, "samples", "thread_name = 'main'")[-1]
    assert (reader["state"], reader["kernel_state"], reader["cpu_us"]) == ("RUNNABLE", "asleep", 0)


@pytest.mark.smoke
def test_weights_are_the_time_between_jittered_dumps(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm, interval="40ms", budget="100%")
    wait_for_dumps(daemon, jvm, 30)
    counted = status_of(daemon, jvm)["dumps"]
    daemon.signal(signal.SIGINT)
    assert daemon.wait() == 0

    dumps = rows_of(store, jvm, "dumps")
    assert len(dumps) >= counted
    assert dumps[0]["weight_ms"] == 40
    for before, dump in zip(dumps, dumps[1:]):
        assert dump["weight_ms"] == pytest.approx(dump["time_ms"] - before["time_ms"], abs=2)
    assert len({dump["weight_ms"] for dump in dumps}) > 5
    assert [event["kind"] for event in rows_of(store, jvm, "events", "kind <> 'stretch'")] == [
        "start"
    ]


def test_a_large_jvm_is_paused_within_the_budget_by_its_own_counters(java, sample, store):
    jvm = java("DeepThreads", 1000, 100, flags=[*SMALL, "-Xss256k"])
    before, began = counters(jvm), time.monotonic()
    daemon = sample(jvm, interval="100ms", budget="10%", flags=DUMPS_ONLY)
    wait_for_dumps(daemon, jvm, 4)
    status = status_of(daemon, jvm)
    store.run("pause")
    wait_for_state(daemon, jvm, "paused")
    assert daemon.stop() == 0
    elapsed_us = (time.monotonic() - began) * 1e6
    after = counters(jvm)

    names = ["sun.rt.safepointTime", "sun.rt.safepointSyncTime"]
    paused_us = sum(after[name] - before[name] for name in names) / 1000
    dumps = rows_of(store, jvm, "dumps")
    assert sum(dump["pause_us"] for dump in dumps) == pytest.approx(paused_us, rel=0.1)
    assert paused_us - dumps[-1]["pause_us"] <= 0.1 * elapsed_us
    for paid, dump in zip(dumps, dumps[1:]):
        assert dump["weight_ms"] * 1000 >= paid["pause_us"] / 0.1

    assert status["state"] == "stretched" and status["threads"] > 1000
    assert daemon.stderr.count("stretched from 100 ms") == 1 and "10%" in daemon.stderr
    assert [event["kind"] for event in rows_of(store, jvm, "events")][:2] == ["start", "stretch"]
    own_pauses = rows_of(store, jvm, "metrics", "name = 'dump_pause_us'")
    assert len(own_pauses) > 2 * len(dumps)
    assert sum(tick["value"] for tick in own_pauses) == sum(dump["pause_us"] for dump in dumps)


def test_a_jvm_without_counters_is_charged_the_whole_request(java, sample, store):
    jvm = java("Idle", flags=[*SMALL, "-XX:+PerfDisableSharedMem"])
    daemon = sample(jvm, interval="20ms")
    wait_for_dumps(daemon, jvm, 3)
    daemon.stop()
    assert store.value("SELECT min(pause_us) FROM dumps WHERE taken_by = 'dump'") > 0
    assert store.value("SELECT java_version FROM jvms").startswith("17")
    names = {row["name"] for row in store.rows("SELECT name FROM metrics")}
    assert "process_cpu_us" in names and "heap_used_bytes" not in names


def test_a_restart_leaves_a_gap_and_an_unseen_exit_is_recorded(java, sample, store):
    stays, exits = java("Idle", flags=SMALL), java("Idle", flags=SMALL)
    first = sample(stays, exits)
    wait_for_dumps(first, stays, 1)
    wait_for_dumps(first, exits, 1)
    first.stop()
    exits.stop()
    store.run("run", "--pid", stays.pid, "--listen", "none", "--duration", "300ms")

    start, gap = rows_of(store, stays, "events")
    assert (start["kind"], gap["kind"], gap["text"]) == ("start", "gap", "jstrata was not running")
    start, end = rows_of(store, exits, "events")
    assert (start["kind"], end["kind"]) == ("start", "exit") and end["ended_ms"] > end["time_ms"]
    assert store.rows("SELECT pid FROM jvms WHERE ended_ms") == [{"pid": exits.pid}]


def test_after_its_last_jvm_run_goes_on_only_to_serve(java, sample, spawn, store, tmp_path):
    jvm = java("Idle", flags=SMALL)
    serving = sample(jvm)
    wait_for_dumps(serving, jvm, 1)
    silent = spawn([JSTRATA, "run", "--db", tmp_path / "b.db", "--pid", jvm.pid, "--listen=none"])
    silent.wait_for_output("sampling every")
    jvm.stop()
    assert silent.wait() == 0
    serving.wait_for_output("the UI goes on serving")
    wait_for(lambda: serving.api("jvms"), "its history")


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--interval", "5ms"], "--interval"),
        (["--pause-budget", "1"], "--pause-budget"),
        (["--source", "jfr"], "auto, dump or memory"),
        (["--duration", "soon"], "--duration"),
        (["--match", "("], "--match"),
        (["--pid", "java"], "not a pid"),
    ],
)
def test_wrong_flags_are_refused_before_anything_is_written(spawn, store, flags, complaint):
    bystander = spawn(["cat"])
    result = jstrata("run", "--db", store.path, "--pid", bystander.pid, *flags, status=2)
    assert complaint in result.stderr
    assert not store.path.exists()
