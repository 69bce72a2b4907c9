"""Kernels such as RHEL 8's, imitated by a seccomp filter."""

import signal
import subprocess
import sys

import pytest

from harness import without_calls
from harness.attach import thread_names
from harness.namespaces import as_user, children
from harness.paths import JSTRATA
from harness.sampling import SMALL
from harness.waiting import wait_for


def lacking(*calls):
    return [sys.executable, without_calls.__file__, ",".join(calls), JSTRATA]


@pytest.mark.parametrize("source", ["dump", "memory"])
def test_a_jvm_is_sampled_and_its_exit_is_seen(java, spawn, store, source):
    jvm, other = java("Idle", flags=SMALL), java("Idle", flags=SMALL)
    old = lacking(*without_calls.NEWER_THAN_4_18)
    flags = ["--db", store.path, "--listen", "none", "--source", source]
    daemon = spawn([*old, "run", "--pid", jvm.pid, "--pid", other.pid, *flags])
    store.wait_for("SELECT count(DISTINCT jvm_id) = 2 FROM dumps WHERE taken_by = ?", source)
    assert "Full thread dump" not in jvm.stdout
    # It is not reaped: another test's JVM may remove its counter file, the only other sign.
    jvm.signal(signal.SIGKILL)
    store.wait_for("SELECT count(*) FROM findings WHERE kind = 'jvm_died'")
    assert store.rows("SELECT pid FROM jvms WHERE ended_ms IS NULL") == [{"pid": other.pid}]

    workers = [worker for broker in children(daemon.pid) for worker in children(broker)]
    assert workers and daemon.stop() == 0
    running = ["ps", "-o", "state=", "-p", ",".join(map(str, workers))]
    wait_for(lambda: not subprocess.run(running, capture_output=True).stdout.strip(b"Z\n"), "none")


def test_the_jvm_of_another_user_is_signalled(java):
    jvm = java("Idle", flags=SMALL, prefix=[*as_user(23456), "env", "-C", "/"])
    command = [*lacking(*without_calls.NEWER_THAN_4_18), "dump", str(jvm.pid)]
    assert "Idle.main" in subprocess.run(command, capture_output=True, text=True).stdout
    assert jvm.alive and "Full thread dump" not in jvm.stdout


def test_without_a_safe_way_to_signal_it_refuses_to_start(java):
    jvm = java("Idle", flags=SMALL)
    command = [*lacking(*without_calls.NEWER_THAN_4_18, "rt_sigtimedwait"), "dump", str(jvm.pid)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "needs the system call pidfd_send_signal" in result.stderr
    assert "Attach Listener" not in thread_names(jvm.pid)
