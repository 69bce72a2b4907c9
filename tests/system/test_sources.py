"""When the daemon reads a JVM's memory, and when it must not."""

import math
import signal
import subprocess
from pathlib import Path

import pytest

from harness.attach import NO_COUNTERS, diagnosis, thread_names
from harness.needs import need_program
from harness.paths import JSTRATA
from harness.product import Server
from harness.reader import descendants, not_inlined, reader_of
from harness.sampling import (
    NO_OWN_SAFEPOINTS,
    NO_REST,
    SMALL,
    counters,
    rows_of,
    status_of,
    wait_for_dumps,
)
from harness.waiting import wait_for

MEMORY = ["--source", "memory"]


def wait_for_reads(daemon, jvm, more):
    target = status_of(daemon, jvm).get("memory_reads", 0) + more
    wait_for(lambda: status_of(daemon, jvm).get("memory_reads", 0) >= target, f"{more} reads")


def assert_weights_add_up(dumps):
    for before, dump in zip(dumps, dumps[1:]):
        assert dump["weight_ms"] == pytest.approx(dump["time_ms"] - before["time_ms"], abs=2)


@pytest.mark.smoke
def test_memory_alone_causes_no_safepoint_after_its_check(java, sample, store):
    jvm = java("DeepThreads", 5, 5, flags=[*SMALL, *NO_OWN_SAFEPOINTS])
    daemon = sample(jvm, interval="10ms", flags=MEMORY)
    # Only a read that follows a passed check has this caveat.
    wait_for(lambda: "inlined" in str(status_of(daemon, jvm).get("source_reason")), "the check")
    before = counters(jvm)["sun.rt.safepoints"]
    wait_for_reads(daemon, jvm, 30)
    assert counters(jvm)["sun.rt.safepoints"] == before
    assert "source = memory is set" in store.run("status").stdout
    assert daemon.stop() == 0

    dumps = rows_of(store, jvm, "dumps")
    assert [dumps[0]["taken_by"], dumps[-1]["taken_by"]] == ["dump", "memory"]
    assert (dumps[-1]["source"], dumps[-1]["pause_us"]) == ("attach", 0)
    deep = rows_of(store, jvm, "samples", "thread_name = 'deep-0'")
    assert len({(row["thread_id"], row["stack_id"], row["state"]) for row in deep}) == 1
    assert len(deep) == len(dumps) and deep[-1]["taken_by"] == "memory"
    assert rows_of(store, jvm, "samples", "thread_name = 'VM Thread' AND taken_by = 'memory'")
    assert "read" in rows_of(store, jvm, "samples", "thread_name = 'main'")[-1]["native_frames"]


def test_memory_takes_the_ticks_that_the_budget_cannot_pay_for(java, sample, store):
    jvm = java("DeepThreads", 200, 50, flags=SMALL)
    daemon = sample(jvm, interval="20ms", budget="2%")
    wait_for_reads(daemon, jvm, 10)

    def dumps_taken():
        status = status_of(daemon, jvm)
        return status["dumps"] - status["memory_reads"]

    wait_for(lambda: dumps_taken() >= 3, "further dumps")
    status = status_of(daemon, jvm)
    assert daemon.stop() == 0
    assert (status["state"], status["source"]) == ("sampling", "both")
    assert "pause budget" in status["source_reason"]
    assert_weights_add_up(rows_of(store, jvm, "dumps"))
    paused = rows_of(store, jvm, "dumps", "taken_by = 'dump'")
    for paid, dump in zip(paused, paused[1:]):
        assert (dump["time_ms"] - paid["time_ms"] + 2) * 1000 >= paid["pause_us"] / 0.02


def test_a_loop_without_safepoints_gets_its_share(java, sample, store):
    flags = [
        "-Xmx32m",
        "-XX:+UseSerialGC",
        *not_inlined("CountedLoop::heavy", "CountedLoop::light"),
    ]
    jvm = java("CountedLoop", flags=flags)
    daemon = sample(jvm, interval="10ms", budget="100%")
    wait_for_dumps(daemon, jvm, 120)
    assert "safepoints" in status_of(daemon, jvm)["source_reason"]
    assert "DebugNonSafepoints" in status_of(daemon, jvm)["source_reason"]
    assert daemon.stop() == 0
    assert "without safepoint bias" in store.run("tree", "--activity", "running").stderr
    tops = store.rows(
        "SELECT top_method FROM samples JOIN stacks USING (stack_id)"
        " WHERE thread_name = 'worker' AND taken_by = 'memory'"
    )
    share = tops.count({"top_method": "CountedLoop.heavy"}) / len(tops)
    assert len(tops) > 60 and share == pytest.approx(0.75, abs=4 * math.sqrt(0.19 / len(tops)))


@pytest.mark.parametrize("when, flags", [("before", []), ("after", []), ("after", MEMORY)])
def test_a_stopped_jvm_is_read_and_called_unresponsive(java, sample, store, when, flags):
    jvm = java("Idle", flags=SMALL)
    if when == "before":
        jvm.signal(signal.SIGSTOP)
    daemon = sample(jvm, interval="50ms", flags=flags, config=NO_REST + "stall-after = 1s\n")
    wait_for_dumps(daemon, jvm, 2)
    jvm.signal(signal.SIGSTOP)
    wait_for(lambda: status_of(daemon, jvm)["open_findings"], "the finding")
    wait_for_reads(daemon, jvm, 3)
    assert daemon.stop() == 0
    assert store.rows("SELECT kind FROM findings") == [{"kind": "unresponsive"}]
    last = rows_of(store, jvm, "samples", "thread_name = 'main'")[-1]
    assert last["taken_by"] == "memory"
    frames = store.rows("SELECT method FROM stack_methods WHERE stack_id = ?", last["stack_id"])
    assert {"method": "Idle.main"} in frames


def test_findings_come_from_memory_with_the_owner_of_a_lock(java, sample, store):
    jvm = java("HeldLock", flags=SMALL)
    daemon = sample(jvm, flags=MEMORY, config=NO_REST + "stall-after = 1s\n")
    wait_for_reads(daemon, jvm, 1)
    jvm.send("")
    wait_for(lambda: status_of(daemon, jvm)["open_findings"], "a finding")
    assert daemon.stop() == 0
    (finding,) = store.rows("SELECT kind, summary FROM findings")
    assert finding["kind"] == "lock_convoy" and "held by main" in finding["summary"]


def test_with_source_dump_no_memory_is_opened(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm, interval="10ms", budget="0.1%", flags=["--source", "dump"])
    wait_for_dumps(daemon, jvm, 2)
    assert status_of(daemon, jvm)["source"] == "dump"
    assert b"--allow-memory" not in Path(f"/proc/{descendants(daemon.pid)[0]}/cmdline").read_bytes()
    assert not reader_of(daemon)
    assert daemon.stop() == 0
    assert not rows_of(store, jvm, "samples", "taken_by = 'memory'")


def test_a_jvm_that_forbids_attaching_is_read_only_if_that_is_set(java, sample, store):
    jvm = java("Idle", flags=[*SMALL, "-XX:+DisableAttachMechanism", NO_COUNTERS])
    refused = sample(jvm)
    assert refused.wait() == 1 and "DisableAttachMechanism" in refused.stderr
    daemon = sample(jvm, interval="20ms", config=NO_REST + "[service Idle]\nsource = memory\n")
    wait_for_reads(daemon, jvm, 5)
    assert "no dump to check" in status_of(daemon, jvm)["source_reason"]
    assert daemon.stop() == 0
    assert {dump["taken_by"] for dump in rows_of(store, jvm, "dumps")} == {"memory"}
    assert "Attach Listener" not in thread_names(jvm.pid) and jvm.stdout == "ready\n"


def test_a_reader_that_disagrees_with_dumps_is_given_up(java, sample, store):
    """This JVM answers with a dump in which a thread that waits is somewhere else."""
    jvm = java("Impostor", "lie", release=17, flags=SMALL)
    daemon = sample(jvm, interval="20ms", flags=MEMORY)
    daemon.wait_for_output("differs from that in a dump")
    wait_for_dumps(daemon, jvm, 3)
    status = status_of(daemon, jvm)
    assert daemon.stop() == 0
    assert (status["source"], status["memory_reads"]) == ("dump", 0)
    assert "differs" in rows_of(store, jvm, "events", "kind = 'source'")[0]["text"]


# Runs a command where perf_event_open fails, as under a container's seccomp profile.
WITHOUT_PERF = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
    return execv(argv[1], argv + 1);
}
"""


def test_without_perf_events_a_busy_jvm_is_dumped_and_the_fix_is_given(
    java, spawn, store, tmp_path
):
    launcher = tmp_path / "without_perf"
    command = [need_program("cc"), "-o", launcher, "-xc", "-"]
    subprocess.run(command, input=WITHOUT_PERF, text=True, check=True)
    jvm = java("CountedLoop", flags=SMALL)
    (tmp_path / "jstrata.conf").write_text(NO_REST + "interval = 100ms\npause-budget = 100%\n")
    flags = ["--db", store.path, "--config", tmp_path / "jstrata.conf"]
    daemon = spawn([launcher, JSTRATA, "run", *flags, "--pid", jvm.pid, *MEMORY], kind=Server)
    wait_for_dumps(daemon, jvm, 5)
    status = status_of(daemon, jvm)
    assert daemon.stop() == 0
    assert status["source"] == "dump" and "seccomp profile" in status["source_reason"]
    assert store.value("SELECT sum(unread_threads) FROM dumps") == 0
    doctor = [launcher, JSTRATA, "doctor", str(jvm.pid), *flags]
    report = subprocess.run(doctor, capture_output=True, text=True, check=True).stdout
    assert "no-perf-events" in report and "fix: allow that system call" in report
    assert "no-perf-events" not in [row["cause"] for row in diagnosis(jvm.pid)]


@pytest.mark.parametrize(
    "jdk, count, how, one_in",
    [(21, 100, "start", 1), (25, 40_000, "start", 4), (25, 21_600, "scope", 2)],
)
def test_virtual_threads_are_read_with_honest_weights(java, sample, store, jdk, count, how, one_in):
    jvm = java("ParkedVirtual", count, how, jdk=jdk, release=21, flags=["-Xmx256m", SMALL[1]])
    daemon = sample(jvm, config=NO_REST + "virtual-threads = true\n")
    store.wait_for("SELECT count(*) FROM dumps WHERE source = 'virtual' AND taken_by = 'memory'")
    wait_for_dumps(daemon, jvm, 2)
    assert daemon.stop() == 0

    def threads_in(method, source):
        last = rows_of(store, jvm, "dumps", f"source = '{source}'")[-1]
        weight = store.value(
            "SELECT total(weight_ms) FROM samples JOIN stack_methods USING (stack_id)"
            " WHERE method = ? AND dump_id = ?",
            f"ParkedVirtual.{method}",
            last["dump_id"],
        )
        return weight / last["weight_ms"]

    assert store.value("SELECT max(one_in) FROM dumps") == one_in
    assert threads_in("awaitOrder", "virtual") == pytest.approx(count, rel=0.02 * (one_in - 1))
    urgent = pytest.approx(count / 4, rel=0.1 if one_in > 1 else 0)
    assert threads_in("awaitUrgentOrder", "virtual") == urgent
    assert (threads_in("stayMounted", "attach"), threads_in("stayMounted", "virtual")) == (1, 0)
