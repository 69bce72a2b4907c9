"""Each kind of finding on a real JVM, and healthy programs that raise none."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest

from harness import sampling
from harness.attach import cgroup
from harness.findings import (
    SMALL,
    begin,
    begin_when_sampled,
    causes,
    culprit,
    findings_of,
    findings_under_load,
    patience,
    wait_for_dumps,
    wait_for_finding,
)
from harness.java import JDK_VERSIONS, jdk_tool
from harness.needs import need_program


def test_deadlocks(java, sample, store):
    monitors = java("incidents.Locks", "monitorDeadlock", flags=SMALL, jdk=25)
    locks = java("incidents.Locks", "lockDeadlock", flags=SMALL, jdk=8)
    named = java("incidents.Locks", "classDeadlock", flags=SMALL, jdk=21)
    unnamed = java("incidents.Locks", "classDeadlock", flags=SMALL, jdk=11)
    jvms = [monitors, locks, named, unnamed]
    begin(*jvms)
    sample(*jvms, config=patience("1s"))

    finding = wait_for_finding(store, monitors, "deadlock")
    assert finding["severity"] == "critical"
    assert culprit(finding) == ("teller-a", "incidents.Locks.transfer")
    assert re.fullmatch(
        r"2 threads deadlocked: teller-a waited in Locks.transfer \(Locks.java:\d+\) for a "
        r"Locks\$Account lock held by teller-b, and teller-b waited in .* held by teller-a\.",
        finding["summary"],
    )
    finding = wait_for_finding(store, locks, "deadlock", "for a ReentrantLock held by locker-b")
    assert culprit(finding) == ("locker-a", "incidents.Locks.lockBoth")
    finding = wait_for_finding(store, named, "deadlock", "initialisation of Locks$Hen by hen")
    assert culprit(finding) == ("egg", "incidents.Locks$Egg.<clinit>")
    finding = wait_for_finding(store, unnamed, "deadlock", "initialisation of a class by hen")
    assert culprit(finding) == ("egg", "incidents.Locks$Egg.<clinit>")

    wait_for_dumps(store, *jvms, seconds=2)
    for jvm in jvms:
        assert [finding["kind"] for finding in findings_of(store, jvm)] == ["deadlock"]


def test_a_convoy_is_one_finding_on_every_jdk(java, sample, store):
    jvms = [java("incidents.Locks", "monitorConvoy", flags=SMALL, jdk=jdk) for jdk in JDK_VERSIONS]
    begin(*jvms)
    sample(*jvms, config=patience("2s"))

    for jvm in jvms:
        convoy = wait_for_finding(store, jvm, "lock_convoy", "6 of 8")
        assert re.fullmatch(
            r"6 of 8 worker threads waited for a Locks\$PriceCache lock held by refresh-1, which "
            r"was in a network read called from Locks\$PriceCache.reload \(Locks.java:\d+\)\."
            r"( refresh-1 had waited .* for 127\.0\.0\.1:\d+ to answer\.)?",
            convoy["summary"],
        )
        assert culprit(convoy) == ("refresh-1", "incidents.Locks$PriceCache.reload")
    wait_for_dumps(store, *jvms, seconds=3)
    for jvm in jvms:
        jvm.send("end")
    for jvm in jvms:
        convoy = wait_for_finding(store, jvm, "lock_convoy", ended=True)
        assert convoy["ended_ms"] - convoy["started_ms"] >= 1500
        assert [finding["kind"] for finding in findings_of(store, jvm)] == ["lock_convoy"]


def test_in_dumps_a_lock_owner_is_probable_unless_it_may_be_asked_for(java, sample, store):
    plain = java("incidents.Locks", "lockConvoy", flags=SMALL)
    asking = java("incidents.Locks", "lockConvoy", flags=SMALL, env={"JSTRATA_SERVICE": "asking"})
    begin(plain, asking)
    settings = "source = dump\n[service asking]\nlock-owner-max-heap = 1G\n"
    sample(plain, asking, config=patience("2s", settings))

    finding = wait_for_finding(store, asking, "lock_convoy", "a ReentrantLock held by refresh-1")
    assert culprit(finding) == ("refresh-1", "incidents.Locks$PriceCache.reloadUnderLock")
    assert not finding["evidence"]["probable"]
    finding = wait_for_finding(store, plain, "lock_convoy", "probably held by refresh-1")
    assert culprit(finding) == ("refresh-1", "incidents.Locks$PriceCache.reloadUnderLock")
    assert finding["evidence"]["probable"]
    assert causes(store, plain) == causes(store, asking) == ["lock_convoy"]


def test_threads_that_make_no_progress(java, sample, store):
    names = ["stall", "exhaustedPool", "busyLoop", "threadLeak"]
    jvms = [java("incidents.Troubles", name, flags=SMALL) for name in names]
    stalled, exhausted, spinning, leaking = jvms
    sample(*jvms, config=patience("2s"))
    begin(stalled, exhausted, spinning)

    finding = wait_for_finding(store, spinning, "busy_loop", "without leaving Troubles.spin")
    spinning.send("end")
    assert culprit(finding) == ("spinner", "incidents.Troubles.spin")
    begin(leaking)
    finding = wait_for_finding(store, stalled, "stall", "no progress, waiting for a future")
    assert culprit(finding) == ("billing", "incidents.Troubles.awaitInvoice")
    finding = wait_for_finding(store, exhausted, "pool_exhausted", "all were in a network read")
    assert culprit(finding) == ("worker-1", "incidents.Troubles.callBackend")
    assert finding["evidence"]["facts"].items() >= {"pool": "worker-*", "workers": 4}.items()
    finding = wait_for_finding(store, leaking, "thread_leak")
    assert finding["evidence"]["facts"]["pool"] == "pool-*-thread-*"

    kinds = [["stall"], ["pool_exhausted"], ["thread_leak"]]
    assert [causes(store, jvm) for jvm in (stalled, exhausted, leaking)] == kinds
    assert causes(store, spinning, findings_under_load) == ["busy_loop"]


def test_gc_pressure(java, sample, store):
    jvm = java("incidents.Troubles", "gcPressure", flags=["-Xmx32m", "-XX:+UseSerialGC"])
    begin_when_sampled(sample(jvm, config=patience("3s")), jvm)
    facts = wait_for_finding(store, jvm, "gc_pressure", "heap in use")["evidence"]["facts"]
    assert facts["gc_share"] >= 0.3 and facts["full_gc_count"] > 0
    assert facts["heap_after_gc_bytes"] > 0.6 * facts["heap_max_bytes"]


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_a_concurrent_collector_out_of_heap(java, sample, store, collector):
    flags = ["-Xmx64m", f"-XX:+Use{collector}GC", "-XX:TieredStopAtLevel=1"]
    jvm = java("incidents.Troubles", "fullHeap", flags=flags)
    begin_when_sampled(sample(jvm, config=patience("3s")), jvm)
    summary = wait_for_finding(store, jvm, "gc_pressure", "of the 64 MiB heap in use")["summary"]
    share = re.search(r"(\d+)% of the time", summary)
    assert int(share[1]) >= 30 if share else "running out of heap" in summary


def test_cpu_starved(java, sample, store):
    one_cpu = [need_program("taskset"), "--cpu-list", max(os.sched_getaffinity(0))]
    jvm = java("incidents.Troubles", "noisyNeighbours", flags=SMALL, prefix=one_cpu)
    sample(jvm, config=patience("2s"))
    begin(jvm)
    facts = wait_for_finding(store, jvm, "cpu_starved")["evidence"]["facts"]
    assert facts["cause"] == "run_queue"
    assert facts["cpu_share"] < 0.4 < facts["run_queue_wait_share"]
    assert "cpu_starved" in causes(store, jvm), "a test that expects no finding must see this one"


def set_first(folder, *settings):
    """Writes the setting that this version of cgroups has."""
    name, value = next(((n, v) for n, v in settings if (folder / n).exists()), (None, None))
    (folder / (name or pytest.skip(f"needs {settings[0][0]} or its like"))).write_text(value)


@pytest.mark.unsanitized
def test_what_cgroups_do_to_a_jvm(java, sample, store):
    apart = {"JSTRATA_SERVICE": "hungry"}  # its death may quarantine its service
    hungry = java("incidents.Troubles", "fillMemory", flags=[*SMALL, "-Xmx1g"], env=apart)
    limited = java("incidents.Troubles", "busyLoop", flags=SMALL)
    frozen = java("incidents.Troubles", "stall", flags=SMALL)
    with (
        cgroup("memory", hungry) as memory,
        cgroup("cpu", limited) as cpu,
        cgroup("freezer", frozen) as freezer,
    ):
        daemon = sample(hungry, limited, frozen, config=patience("2s"))
        for jvm in (hungry, limited, frozen):
            sampling.wait_for_dumps(daemon, jvm, 1)
        set_first(memory, ("memory.swappiness", "0"), ("memory.swap.max", "0"))
        set_first(memory, ("memory.limit_in_bytes", "100M"), ("memory.max", "100M"))
        set_first(cpu, ("cpu.cfs_quota_us", "2000"), ("cpu.max", "2000"))
        begin(hungry, limited)
        set_first(freezer, ("freezer.state", "FROZEN"), ("cgroup.freeze", "1"))
        try:
            wait_for_finding(store, frozen, "unresponsive", "its cgroup was frozen")
        finally:
            set_first(freezer, ("freezer.state", "THAWED"), ("cgroup.freeze", "0"))
        wait_for_finding(store, frozen, "unresponsive", ended=True)
        wait_for_finding(store, limited, "cpu_starved", "The CPU limit of its cgroup")
        set_first(cpu, ("cpu.cfs_quota_us", "-1"), ("cpu.max", "max"))
        death = wait_for_finding(store, hungry, "jvm_died")
        assert death["evidence"]["facts"]["cause"] == "oom_kill"


def test_the_oom_kill_of_a_neighbour_is_not_taken_for_the_jvms(java, sample, store):
    jvm = java("incidents.Troubles", "stall", flags=SMALL)
    hungry = java("incidents.Troubles", "fillMemory", flags=[*SMALL, "-Xmx1g"])
    with cgroup("memory", jvm) as memory:
        (memory / "cgroup.procs").write_text(str(hungry.pid))
        set_first(memory, ("memory.swappiness", "0"), ("memory.swap.max", "0"))
        set_first(memory, ("memory.limit_in_bytes", "300M"), ("memory.max", "300M"))
        sampling.wait_for_dumps(sample(jvm, config=patience("1m")), jvm, 1)
        begin(hungry)
        assert hungry.wait() == -signal.SIGKILL
        store.wait_for("SELECT count(*) > 1 FROM dumps WHERE time_ms > ?", time.time() * 1000)
    assert wait_for_finding(store, jvm, "jvm_died")["evidence"]["facts"]["cause"] == "killed"


def test_a_convoy_of_virtual_threads(java, store, tmp_path):
    jvm = java("incidents.Virtual", flags=SMALL, jdk=25, release=21)
    begin(jvm)
    (tmp_path / "jstrata.conf").write_text(patience("2s"))
    files = [tmp_path / f"{n}.json" for n in range(5)]
    for file in files:
        time.sleep(0.5)
        command = [jdk_tool(25, "jcmd"), str(jvm.pid), "Thread.dump_to_file", "-format=json", file]
        subprocess.run(command, check=True, capture_output=True)
    store.run("import", "--config", tmp_path / "jstrata.conf", *files)
    finding = wait_for_finding(store, jvm, "lock_convoy", "All 20 virtual threads waited for a")
    assert culprit(finding) == ("refresh-1", "incidents.Locks$PriceCache.reload")
    assert causes(store, jvm) == ["lock_convoy"]


@pytest.mark.parametrize("jdk", [8, 17])
def test_a_stuck_safepoint(java, sample, store, jdk):
    jvm = java("incidents.Troubles", "stuckSafepoint", flags=["-XX:+UseSerialGC"], jdk=jdk)
    begin_when_sampled(sample(jvm, config=patience("6s")), jvm)
    finding = wait_for_finding(store, jvm, "unresponsive", "safepoint")
    assert finding["evidence"]["facts"]["cause"] == "safepoint"
    jvm.signal(signal.SIGKILL)  # an orderly exit would wait for the loop


def test_handshakes_are_no_stuck_safepoint(java, sample, store):
    jvm = java("Handshakes", flags=SMALL, jdk=25, release=25)
    sampling.wait_for_dumps(sample(jvm, config=patience("18s")), jvm, 1)
    with socket.socket(socket.AF_UNIX) as idle_client:
        idle_client.connect(f"/tmp/.java_pid{jvm.pid}")
        wait_for_finding(store, jvm, "unresponsive")
    finding = wait_for_finding(store, jvm, "unresponsive", ended=True)
    assert finding["evidence"]["facts"]["cause"] in ("unknown", "cpu_starved")


def test_jvms_that_give_no_dump(java, sample, store):
    # Each is a service of its own, because a death during a dump quarantines the whole service.
    flags = [*SMALL, "-XX:-CreateCoredumpOnCrash"]
    stopped, killed, crashed, orderly = (
        java("incidents.Troubles", "stall", flags=flags, env={"JSTRATA_SERVICE": name})
        for name in ["stopped", "killed", "crashed", "orderly"]
    )
    begin(stopped, killed)
    sample(stopped, killed, crashed, orderly, config=patience("6s"))
    wait_for_dumps(store, stopped, killed, crashed, orderly, seconds=0.5)
    orderly.stop()
    stopped.signal(signal.SIGSTOP)
    killed.signal(signal.SIGKILL)
    crashed.signal(signal.SIGSEGV)

    finding = wait_for_finding(store, stopped, "unresponsive", "stopped by a signal")
    assert "incidents.Troubles.awaitInvoice" in str(finding["evidence"]["groups"])
    stopped.signal(signal.SIGCONT)
    finding = wait_for_finding(store, killed, "jvm_died")
    assert finding["evidence"]["facts"]["cause"] == "killed"
    assert "incidents.Troubles.awaitInvoice" in str(finding["evidence"]["groups"])
    wait_for_finding(store, crashed, "jvm_died", "crashed")
    wait_for_finding(store, stopped, "unresponsive", ended=True)
    store.wait_for("SELECT ended_ms FROM jvms WHERE pid = ?", orderly.pid)
    assert "jvm_died" not in causes(store, orderly)


def test_healthy_programs_raise_nothing(java, sample, store):
    jvms = [java("incidents.Healthy", "waiters", flags=SMALL, jdk=jdk) for jdk in JDK_VERSIONS]
    for name in ["batchOfCalls", "fillingPool", "batchOfSums"]:
        jvms.append(java("incidents.Healthy", name, flags=SMALL))
    sample(*jvms, interval="200ms", config=patience("3s"))
    begin(*jvms)
    wait_for_dumps(store, *jvms, seconds=5)
    *waiting, computing = jvms
    assert [finding["summary"] for jvm in waiting for finding in findings_of(store, jvm)] == []
    assert [finding["summary"] for finding in findings_under_load(store, computing)] == []

    # Only the scenario's own threads may be anything but idle, on every JDK.
    busy = store.rows(
        "SELECT pool, activity FROM samples JOIN jvms USING (jvm_id) WHERE stack_id IS NOT NULL "
        f"AND pid IN ({', '.join(str(jvm.pid) for jvm in jvms[:len(JDK_VERSIONS)])}) "
        "AND activity <> 'idle' AND pool <> 'main' GROUP BY 1, 2, jvm_id HAVING count(*) > 10"
    )
    assert {(row["pool"], row["activity"]) for row in busy} == {
        ("peer", "sleeping"),
        ("scheduler", "sleeping"),
    }


def test_one_imported_dump_gives_its_deadlock(java, store, tmp_path):
    jvm = java("incidents.Locks", "monitorDeadlock", flags=SMALL)
    begin(jvm)
    text = ""
    while "Found one Java-level deadlock" not in text:
        text = subprocess.check_output([jdk_tool(17, "jstack"), str(jvm.pid)], text=True)
    (tmp_path / "printed.txt").write_text(text)
    (tmp_path / "derived.txt").write_text(text.split("Found one Java-level deadlock")[0])

    for name in ["printed", "derived"]:
        own = type(store)(tmp_path / f"{name}.db")
        own.run("import", tmp_path / f"{name}.txt")
        (finding,) = own.rows("SELECT kind, summary FROM findings")
        assert finding["kind"] == "deadlock" and "held by teller-b" in finding["summary"]


def test_a_pipe_in_an_imported_dump_is_no_disk(java, store, tmp_path):
    jvm = java("incidents.Healthy", "pipeReaders", flags=SMALL)
    begin(jvm)
    text = ""
    while text.count("FileInputStream.readBytes") < 2:
        text = subprocess.check_output([jdk_tool(17, "jstack"), str(jvm.pid)], text=True)
    (tmp_path / "pipes.txt").write_text(text)
    store.run("import", tmp_path / "pipes.txt")
    assert store.rows("SELECT pool FROM samples WHERE activity = 'disk'") == []
