"""Hangs that the JVM does not report, in code that no rule knows, on real JVMs."""

import signal
import subprocess

import pytest

from harness.findings import SMALL, begin, culprit, findings_of, patience, wait_for_finding
from harness.java import jdk_tool
from harness.product import Store
from harness.waiting import wait_for

# The scenario, the kind of its finding, the words that say it, and the culprit's method.
HANGS = [
    ("subclass", "deadlock", "by gauge", "$Unit.<clinit>"),
    ("lockOverFuture", "deadlock", "depends on lookup-1", "$Registry.refresh"),
    ("ownCallback", "deadlock", "only this thread can complete", ".confirm"),
    ("queuedWriter", "lock_convoy", "behind the queued writer editor", "$Atlas.print"),
]
HANGS_THAT_TAKE_TIME = [
    ("dispatcher", "stall", "called from Unprinted.askWarehouse", ".askWarehouse"),
    ("handMadeWorker", "stall", "post made no progress", ".stamp"),
]
# Beside those, a dump could not show whom these wait for.
OTHER_HANGS = [
    ("upgrade", "deadlock", "held the read lock itself", "$Rates.lookUp"),
    ("parallelStream", "deadlock", "depends on ForkJoinPool", "$Primes.<clinit>"),
    ("ownPool", "deadlock", "a free thread of the same pool", ".total"),
    ("exitAgainstHook", "deadlock", "hooks, probably last-flush", "$Journal.abort"),
]
LOOPS = [("regex", "busy_loop", "inside a regular expression", ".isValid")]


@pytest.fixture
def hung(java):
    started = []

    def start(hangs, jdk):
        flags = [*SMALL, "-Djava.util.concurrent.ForkJoinPool.common.parallelism=2"]
        names = [hang[0] for hang in hangs]
        # A JVM that is killed during a dump stops the sampling of its whole service.
        service = {"JSTRATA_SERVICE": f"hung-{len(started)}"}
        started.append(java("incidents.Unprinted", *names, flags=flags, jdk=jdk, env=service))
        return started[-1]

    yield start
    for jvm in started:
        jvm.signal(signal.SIGKILL)


def told(findings):
    causes = [finding for finding in findings if not finding["cause_id"]]
    return sorted((finding["kind"], culprit(finding)[1]) for finding in causes)


def expected(hangs):
    return sorted((kind, f"incidents.Unprinted{method}") for _, kind, _, method in hangs)


@pytest.mark.parametrize("jdk", [8, 21])
def test_each_hang_is_one_finding_with_its_culprit(hung, sample, store, jdk):
    groups = [HANGS + HANGS_THAT_TAKE_TIME, OTHER_HANGS, LOOPS]
    jvms = [hung(hangs, jdk) for hangs in groups]
    sample(*jvms, interval="100ms", config=patience("2s"))
    begin(*jvms)
    for jvm, hangs in reversed(list(zip(jvms, groups))):
        for _, kind, words, _ in hangs:
            wait_for_finding(store, jvm, kind, words)
        found = [row for row in findings_of(store, jvm) if row["evidence"]["culprit"]]
        assert told(found) == expected(hangs)
        jvm.signal(signal.SIGKILL)


def test_one_dump_is_enough_for_a_cycle(hung, tmp_path):
    jvm = hung(HANGS, 17)
    begin(jvm)

    def diagnose():
        text = subprocess.check_output([jdk_tool(17, "jstack"), str(jvm.pid)], text=True)
        return text.count("Atlas.find") == 5 and "awaitThreadIn" not in text and text

    (tmp_path / "dump.txt").write_text(wait_for(diagnose, "every hang"))
    store = Store(tmp_path / "dump.db")
    store.run("import", tmp_path / "dump.txt")
    findings = store.json("findings")
    assert told(findings) == expected(HANGS)
    assert all(finding["evidence"]["probable"] for finding in findings if not finding["cause_id"])
