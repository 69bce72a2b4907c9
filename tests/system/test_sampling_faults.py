"""Nothing that a JVM, a clock or a kill does brings sampling down, or makes it do harm."""

import os
import signal
import socket
import sqlite3
import subprocess
import time
import urllib.parse
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from harness.attach import cgroup
from harness.java import all_jdks
from harness.namespaces import children
from harness.needs import need_program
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

# A native thread that attaches to the JVM and exits without detaching. Once its stack is
# unmapped, a thread dump crashes the JVM.
LEAK = """
#include <pthread.h>
#include <sys/mman.h>
typedef int (***Vm)(void *, void **, void *);
static void *attach(void *vm) { void *env; (*(Vm)vm)[4](vm, &env, 0); return 0; }
int JNI_OnLoad(void *vm) {
    void *stack = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, 1 << 20);
    pthread_create(&thread, &attributes, attach, vm);
    pthread_join(thread, 0);
    if (FATAL) mprotect(stack, 1 << 20, PROT_NONE);
    return 0x10008;
}
"""


@pytest.fixture
def leaky_jvm(java, tmp_path):
    def start(fatal):
        library = tmp_path / "libleak.so"
        command = [need_program("cc"), "-shared", "-fPIC", f"-DFATAL={int(fatal)}", "-o", library]
        subprocess.run([*command, "-xc", "-"], input=LEAK, text=True, check=True)
        return java("LoadsLibrary", library, flags=[*SMALL, "-XX:-CreateCoredumpOnCrash"])

    return start


def gaps(store, jvm):
    return rows_of(store, jvm, "events", "kind = 'gap'")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(pid):
    return [found for child in children(pid) for found in (child, *descendants(child))]


@contextmanager
def bad_visitors(daemon, store):
    """A reader that keeps its transaction open, and clients that stop sending or never read."""
    address = "127.0.0.1", urllib.parse.urlsplit(daemon.url).port
    head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {daemon.token}\r\n"
    with ExitStack() as stack:
        reader = sqlite3.connect(f"{store.path.as_uri()}?mode=ro", uri=True)
        stack.enter_context(closing(reader)).executescript("BEGIN; SELECT count(*) FROM dumps")
        for request in (
            f"GET /api/v1/tree {head}",
            f"POST /api/v1/sql {head}Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{{",
            f"GET /app.js {head}\r\n" * 200,
        ):
            stack.enter_context(socket.create_connection(address)).sendall(request.encode())
        yield


def test_bad_peers_and_visitors_delay_no_other_jvm(java, sample, store):
    """A dump that comes over two seconds late is a gap, and these faults last longer."""
    causes = {
        "garbage": "the dump is",
        "cut": "cut",
        "flood": "256 MiB",
        "trickle": "did not answer",
    }
    bad = {manner: java("Impostor", manner, release=17, flags=SMALL) for manner in causes}
    good = java("Idle", flags=SMALL)
    doomed = java("Impostor", "die", release=17, flags=SMALL, env={"JSTRATA_SERVICE": "doomed"})
    daemon = sample(good, doomed, *bad.values(), budget="1%")
    with bad_visitors(daemon, store):
        for manner, jvm in bad.items():
            wait_for(lambda: causes[manner] in (status_of(daemon, jvm).get("reason") or ""), manner)
        daemon.wait_for_output("died during our dump")
        store.wait_for("SELECT count(*) FROM dumps WHERE time_ms > ?", time.time() * 1000)
        assert status_of(daemon, bad["trickle"])["missed_dumps"] >= 20
        assert status_of(daemon, good)["missed_dumps"] == 0
    assert daemon.stop() == 0

    assert not gaps(store, good)
    for jvm in bad.values():
        assert not rows_of(store, jvm, "dumps", "taken_by = 'dump'")
        assert gaps(store, jvm)[0]["ended_ms"]
        assert len(rows_of(store, jvm, "metrics", "name = 'rss_bytes'")) > 3
    assert bad["trickle"].stdout.count("asked") == 1
    assert daemon.stderr.count(f"(pid {bad['garbage'].pid}): missing dumps") == 1
    assert "\x1b" not in daemon.stderr


def test_a_stopped_jvm_gets_a_gap_and_no_burst_afterwards(java, sample, store):
    quiet = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"]
    jvm = java("DeepThreads", 100, 50, flags=[*SMALL, *quiet])
    before = counters(jvm)["sun.rt.safepoints"]
    daemon = sample(jvm, interval="10ms", budget="100%", flags=DUMPS_ONLY)
    wait_for_dumps(daemon, jvm, 3)
    jvm.signal(signal.SIGSTOP)
    assert "stopped" in wait_for_state(daemon, jvm, "failing")["reason"]
    store.wait_for("SELECT ended_ms - time_ms > 500 FROM events WHERE kind = 'gap'")
    jvm.signal(signal.SIGCONT)
    wait_for_dumps(daemon, jvm, 3)
    assert status_of(daemon, jvm)["missed_dumps"] > 20
    daemon.stop()

    dumps = rows_of(store, jvm, "dumps")
    # One more may have been under way when the daemon stopped.
    assert counters(jvm)["sun.rt.safepoints"] - before <= 3 * (len(dumps) + 1)
    gap = gaps(store, jvm)[-1]
    after = next(dump for dump in dumps if dump["time_ms"] > gap["time_ms"] + 100)
    assert (after["time_ms"], after["weight_ms"]) == (gap["ended_ms"], 10)
    assert after["pause_us"] < 400_000, "the stop is not our pause"
    during = f"name = 'rss_bytes' AND time_ms BETWEEN {gap['time_ms']} AND {gap['ended_ms']}"
    assert len(rows_of(store, jvm, "metrics", during)) > 3


@pytest.mark.unsanitized
def test_a_jvm_that_freezes_while_it_is_sampled_is_called_frozen(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    with cgroup("unified", jvm) as group:
        daemon = sample(jvm, interval="20ms")
        wait_for_dumps(daemon, jvm, 1)
        (group / "cgroup.freeze").write_text("1")
        assert "frozen" in wait_for_state(daemon, jvm, "failing")["reason"]
        (group / "cgroup.freeze").write_text("0")
        wait_for_dumps(daemon, jvm, 2)
        daemon.stop()
    assert ["frozen" in gap["text"] for gap in gaps(store, jvm)] == [True]


def test_stopping_jstrata_in_a_dump_does_not_stop_jdk_25(java, sample, store):
    jvm = java("DeepThreads", 200, 100, jdk=25, flags=SMALL)
    daemon = sample(jvm, interval="10ms", budget="100%")
    for attempt in range(12):
        wait_for_dumps(daemon, jvm, 1)
        os.killpg(daemon.pid, signal.SIGSTOP)
        jvm.send(f"alive {attempt}.")
        jvm.wait_for_output(f"alive {attempt}.", timeout=20)
        os.killpg(daemon.pid, signal.SIGCONT)


def test_a_stop_of_jstrata_itself_is_a_gap_and_no_weight(java, sample, store):
    """Dumps follow each other so closely that the stop mostly falls within one."""
    jvm = java("DeepThreads", 200, 100, flags=SMALL)
    daemon = sample(jvm, interval="10ms", budget="100%")
    wait_for_dumps(daemon, jvm, 2)
    daemon.signal(signal.SIGSTOP)
    time.sleep(3)
    daemon.signal(signal.SIGCONT)
    wait_for_dumps(daemon, jvm, 3)
    daemon.stop()
    assert gaps(store, jvm) and store.value("SELECT max(weight_ms) FROM dumps") < 3000
    assert not store.rows("SELECT * FROM findings")


def test_a_jvm_killed_mid_reply_quarantines_its_service_until_resume(java, sample, store):
    name = {"JSTRATA_SERVICE": "checkout"}
    doomed = java("Impostor", "die", release=17, flags=SMALL, env=name)
    daemon = sample(doomed)
    daemon.wait_for_output("died during our dump")
    assert daemon.stop() == 0
    assert not store.rows("SELECT * FROM dumps")
    assert store.value("SELECT kind FROM findings") == "jvm_died"

    successor, other = java("Idle", flags=SMALL, env=name), java("Idle", flags=SMALL)
    daemon = sample(successor, other)
    wait_for_dumps(daemon, other, 3)
    assert "quarantined" in wait_for_state(daemon, successor, "paused")["reason"]
    assert not Path(f"/tmp/.java_pid{successor.pid}").exists()
    store.run("pause", "--service", "checkout", "--for", "10ms")
    assert "quarantined" in store.run("status").stdout
    store.run("resume", "--service", "checkout")
    wait_for_dumps(daemon, successor, 1)


def test_a_dump_that_crashes_the_jvm_is_owned_up_to(leaky_jvm, sample, store):
    daemon = sample(leaky_jvm(fatal=True))
    daemon.wait_for_output("died during our dump")
    daemon.stop()
    (pause,) = store.json("status")["pauses"]
    assert pause["service"] == "LoadsLibrary" and "hs_err_pid" in pause["reason"]


def test_a_leaked_native_thread_ends_that_jvms_dumps_for_good(leaky_jvm, sample, store):
    jvm = leaky_jvm(fatal=False)
    for _ in range(2):
        daemon = sample(jvm, interval="10ms")
        assert "DetachCurrentThread" in wait_for_state(daemon, jvm, "refused")["reason"]
        assert daemon.stop() == 0
    assert store.value("SELECT count(*) FROM dumps") == 1
    assert jvm.alive


@all_jdks
def test_an_orderly_exit_during_a_request_is_no_quarantine(java, sample, store, jdk):
    """With a thread in native code, a JVM lingers in its last safepoint while requests queue."""
    jvm = java("Idle", jdk=jdk, flags=SMALL)
    daemon = sample(jvm, interval="10ms", budget="100%")
    wait_for_dumps(daemon, jvm, 2)
    jvm.stop()
    daemon.wait_for_output("it exited")
    assert daemon.stop() == 0
    assert not store.json("status")["pauses"] and not store.rows("SELECT * FROM findings")
    assert store.value("SELECT time_ms FROM events WHERE kind = 'exit'") == pytest.approx(
        store.value("SELECT ended_ms FROM jvms"), abs=5
    )


@pytest.mark.parametrize("victim", ["broker", "daemon"])
def test_a_kill_leaves_no_process_behind(java, sample, store, victim):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm, interval="20ms")
    wait_for_dumps(daemon, jvm, 2)
    helpers = descendants(daemon.pid)
    os.kill(helpers[0] if victim == "broker" else daemon.pid, signal.SIGKILL)
    status = daemon.wait()
    wait_for(lambda: not any(map(is_running, helpers)), "the broker and its workers to end")
    if victim == "broker":
        assert status == 1 and "jstrata-attach, has died" in daemon.stderr
        assert store.value("SELECT count(*) FROM dumps") >= 2
    wait_for_dumps(sample(jvm), jvm, 1)
