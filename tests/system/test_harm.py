"""The guards that keep jstrata from harming a JVM or itself, with their races forced."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from harness.attach import diagnosis
from harness.java import jdk_tool
from harness.namespaces import children
from harness.needs import need_program
from harness.paths import JSTRATA
from harness.sampling import (
    DUMPS_ONLY,
    NO_OWN_SAFEPOINTS,
    NO_REST,
    SMALL,
    counters,
    rows_of,
    status_of,
    wait_for_dumps,
)
from harness.waiting import wait_for


def test_jdk_25_is_never_asked_for_virtual_threads_and_is_told_why(java, sample, store, tmp_path):
    jvm = java("ParkedVirtual", 10, jdk=25, release=21, flags=SMALL)
    daemon = sample(
        jvm, interval="20ms", config=NO_REST + "virtual-threads = true\nsource = dump\n"
    )
    wait_for_dumps(daemon, jvm, 10)
    status = store.run("status").stdout
    assert daemon.stop() == 0
    assert not rows_of(store, jvm, "dumps", "source = 'virtual'")
    (event,) = rows_of(store, jvm, "events", "kind = 'virtual_threads'")
    assert "JDK-8364343" in status and "JDK-8364343" in event["text"]
    assert "virtual-threads = true" not in daemon.stderr
    rows = diagnosis(jvm.pid, "--config", tmp_path / "jstrata.conf")
    assert "JDK-8364343" in {row["cause"]: row["reason"] for row in rows}["unsafe-jdk"]


@contextmanager
def stopped_workers(daemon):
    """Whatever the daemon asks for meanwhile has passed all its checks, and is about to be sent."""
    (broker,) = children(daemon.pid)
    workers = children(broker)
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)
    try:
        yield
    finally:
        for worker in workers:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGCONT)


def test_a_dump_that_is_about_to_be_sent_does_not_outlast_pause(java, sample, spawn, store):
    jvm = java("Idle", flags=[*SMALL, *NO_OWN_SAFEPOINTS])
    daemon = sample(jvm, interval="10ms", budget="100%")
    wait_for_dumps(daemon, jvm, 2)
    with stopped_workers(daemon):
        counters(jvm)  # It takes long enough for a dump in flight to end, and the next to be due.
        before = counters(jvm)["sun.rt.safepoints"]
        pause = spawn([JSTRATA, "pause", "--db", store.path])
        wait_for(lambda: daemon.api("status")["pauses"], "the pause")
        with suppress(subprocess.TimeoutExpired):
            pause.popen.wait(1)
        has_returned = not pause.alive
    assert pause.wait() == 0
    if not has_returned:
        before = counters(jvm)["sun.rt.safepoints"]
    wait_for(lambda: status_of(daemon, jvm)["state"] == "paused", "the sampler")
    assert counters(jvm)["sun.rt.safepoints"] == before


def test_pause_stops_a_capture_before_it_returns(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm, config="[daemon]\nallow = capture\n")
    wait_for_dumps(daemon, jvm, 1)
    body = {"jvm_id": store.wait_for("SELECT max(jvm_id) FROM dumps"), "duration": "5m"}
    caller = threading.Thread(target=daemon.request, args=["/api/v1/captures", body], daemon=True)
    caller.start()

    def is_recording():
        check = [jdk_tool(17, "jcmd"), "-J-XX:TieredStopAtLevel=1", str(jvm.pid), "JFR.check"]
        return "(running)" in subprocess.run(check, capture_output=True, text=True).stdout

    wait_for(is_recording, "the recording")
    store.run("pause")
    assert not is_recording()
    caller.join(30)
    assert not caller.is_alive()


def test_a_loop_that_holds_up_a_safepoint_is_named(java, sample, store):
    jvm = java("HoldsSafepoint", flags=["-Xmx64m", "-XX:+UseSerialGC", "-Xbatch"])
    config = "[defaults]\nmax-pause = 1s\nstall-after = 1s\n"
    daemon = sample(jvm, interval="200ms", budget="1%", flags=DUMPS_ONLY, config=config)
    wait_for_dumps(daemon, jvm, 2)
    jvm.send("")
    wait_for(lambda: "rests for" in daemon.stderr, "the late dump", timeout=120)
    daemon.stop()
    summary = store.value("SELECT summary FROM findings WHERE kind = 'unresponsive'")
    assert "idle" not in summary and "nightly-report-builder" in summary
    assert "no dump" in summary and " min" in summary


# Lets so many threads start, and then fails as it does at a limit on tasks.
FEW_THREADS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
int pthread_create(void *thread, void *attributes, void *start, void *argument) {
    static int started;
    int (*real)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, "pthread_create");
    if (__sync_fetch_and_add(&started, 1) < atoi(getenv("THREADS")))
        return real(thread, attributes, start, argument);
    fputs("no thread\\n", stderr);
    return EAGAIN;
}
"""


@pytest.mark.unsanitized
def test_a_thread_that_cannot_start_is_an_error_and_no_abort(java, spawn, store, tmp_path):
    library = tmp_path / "few_threads.so"
    command = [need_program("cc"), "-w", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(command, input=FEW_THREADS, text=True, check=True)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = "http://127.0.0.1:%d" % unused.getsockname()[1]
        config = tmp_path / "jstrata.conf"
        config.write_text(
            f"[daemon]\nallow = histogram\n[alerts]\nwebhook-url = {url}\n"
            f"[clickhouse]\nurl = {url}\n{NO_REST}interval = 20ms\nhistogram-every = 1s\n"
        )
        jvm = java("Idle", flags=SMALL)
        run = [JSTRATA, "run", "--db", store.path, "--config", config, "--pid", jvm.pid]
        # The writer, the forwarder, the webhook, the control socket, the sampler, the histogram.
        for threads in range(6):
            limited = os.environ | {"LD_PRELOAD": str(library), "THREADS": str(threads)}
            daemon = spawn([*run, "--listen", "none"], env=limited)
            wait_for(lambda: "no thread" in daemon.stderr, "a thread to fail")
            if threads < 5:
                assert daemon.wait() == 1 and "cannot start a thread" in daemon.stderr
            else:
                daemon.wait_for_output("cannot start a thread")
                assert daemon.stop() == 0
