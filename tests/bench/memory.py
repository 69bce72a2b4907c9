"""Reading memory instead of taking dumps: whether it is right, and what it costs."""

import re
import signal
import statistics
import time
from pathlib import Path

from bench.footprint import MB_PER_KIB, Meter
from bench.lab import cost_of, cpu_seconds_of, jattach, report, usage_of
from bench.throughput import requests_so_far
from harness.java import JDK_VERSIONS
from harness.reader import EVERY_KIND, Probe, flags_of, is_possible, methods, not_inlined, reader_of
from harness.sampling import NO_OWN_SAFEPOINTS, counters, status_of
from harness.waiting import wait_for

MEMORY = ["--source", "memory"]
RACING_READS = 100_000
LOOP_SECONDS = 300
TURNS, TURN_SECONDS = 600, 0.5


def sample_memory(lab, jvm, *flags):
    """Gives the daemon and its store, once the first check is over."""
    daemon, store = lab.sample([jvm], *flags)
    wait_for(lambda: status_of(daemon, jvm)["memory_reads"] > 2, "reads")
    return daemon, store


def report_reader(what, daemon):
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{reader_of(daemon)}/status").read_text())
    report(f"{what}: the reader's peak RSS", int(peak[1]) * MB_PER_KIB, "MB", at_most=10)


def frames(lab):
    equal = total = 0
    for jdk, kind in EVERY_KIND:
        jvm = lab.java("StillThreads", jdk=jdk, flags=["-Xbatch", "-Xmx48m", *flags_of(kind)])
        probe = Probe(lab.spawn, jvm.pid)
        probe.read()
        jvm.send("later")
        jvm.wait_for_output("done later")
        pairs = probe.still_threads()
        total += len(pairs)
        equal += sum(ours["frames"] == theirs["frames"] for ours, theirs in pairs)
        probe.process.kill()
        jvm.kill()
    what = f"Equal to a dump, of {total} threads in {len(EVERY_KIND)} kinds of JVM"
    report(what, 100 * equal / total, "%", at_least=100)


def races_on(lab, jdk, virtual):
    flags = ["-Xmx32m", *not_inlined("Racing::left2", "Racing::right2")]
    jvm = lab.java("Racing", 3, *["virtual"] * virtual, jdk=jdk, flags=flags)
    probe = Probe(lab.spawn, jvm.pid)
    stacks = impossible = unread = 0
    while stacks < lab.scaled(RACING_READS / 4):
        seen, missed = probe.tally("platform", 200, "ForkJoin" if virtual else "racer")
        seen += probe.tally("virtual", 200, "*")[0] if virtual else []
        stacks += sum(thread["count"] for thread in seen)
        unread += missed
        for thread in seen:
            if not is_possible(thread):
                impossible += thread["count"]
                print("  impossible:", *methods(thread))
    probe.process.kill()
    jvm.kill()
    what = f"JDK {jdk}{', virtual' * virtual}: impossible stacks among {stacks:,}"
    report(what, impossible, at_most=0)
    report("  unread threads", 100 * unread / (stacks + unread), "%")


def races(lab):
    for jdk in JDK_VERSIONS:
        for virtual in [False, True][: 1 + (jdk >= 21)]:
            races_on(lab, jdk, virtual)


LOOP_SHARE = """SELECT count(*), sum(weight_ms) * sum(weight_ms) / total(weight_ms * weight_ms),
    total(weight_ms * (top_method = 'CountedLoop.heavy')) / total(weight_ms)
    FROM samples JOIN stacks USING (stack_id) WHERE thread_name = 'worker'"""


def loops(lab):
    """jstrata has its default settings, and so takes a sample a second."""
    flags = not_inlined("CountedLoop::heavy", "CountedLoop::light")
    jvms = {
        collector: lab.java("CountedLoop", flags=[f"-XX:+Use{collector}GC", *flags])
        for collector in ("Serial", "Parallel", "G1")
    }
    duration = ["--duration", f"{lab.scaled(LOOP_SECONDS)}s"]
    runs = {collector: lab.sample([jvm], *duration) for collector, jvm in jvms.items()}
    for collector, (daemon, store) in runs.items():
        daemon.wait(timeout=None)
        jvms[collector].send("")
        jvms[collector].wait_for_output("share")
        truth = float(re.search(r"share (\S+)", jvms[collector].stdout)[1])
        count, effective, share = store.rows(LOOP_SHARE)[0].values()
        error = (truth * (1 - truth) / effective) ** 0.5
        report(f"{collector}: a counted loop's share, by the program's own clock", 100 * truth, "%")
        report(f"  by {count} samples", 100 * share, "%")
        report("  the difference, in standard errors", abs(share - truth) / error, at_most=2)


def large(lab):
    small = ["-Xmx256m", "-Xss256k", *NO_OWN_SAFEPOINTS]
    for threads, depth, flags in [(1000, 100, []), (5000, 20, []), (5000, 20, MEMORY)]:
        jvm = lab.java("DeepThreads", threads, depth, flags=small)
        what = f"{threads:,} threads of {depth} frames, {'memory' if flags else 'auto'}"
        daemon, store = sample_memory(lab, jvm, *flags)
        before, meter = counters(jvm)["sun.rt.safepoints"], Meter(daemon)
        time.sleep(lab.scaled(120))
        used, safepoints = meter.used(), counters(jvm)["sun.rt.safepoints"] - before
        # The ticks are jittered, so a short run has a few more or fewer.
        report(f"{what}: samples a second", used["dumps"] / used["seconds"], at_least=0.95)
        report(f"{what}: of a core", 100 * used["cpu"] / used["seconds"], "%", at_most=5)
        report_reader(what, daemon)
        if flags:
            report(f"{what}: safepoints", safepoints, at_most=0)
        daemon.stop()
        jvm.kill()


def virtual_threads(lab, count):
    jvm = lab.java("ParkedVirtual", count, jdk=25, release=21)
    config = lab.folder / "virtual.conf"
    config.write_text("[defaults]\nvirtual-threads = true\n")
    daemon, store = lab.sample([jvm], "--config", config)
    meter = Meter(daemon)
    time.sleep(lab.scaled(120))
    used, what = meter.used(), f"{count:,} virtual threads"
    report(f"{what}: of a core", 100 * used["cpu"] / used["seconds"], "%")
    report_reader(what, daemon)
    daemon.stop()
    jvm.kill()
    dumps = "FROM dumps WHERE source = 'virtual'"
    report("  seconds between samples", store.value(f"SELECT avg(weight_ms) / 1000 {dumps}"))
    last = store.rows(f"SELECT * {dumps} ORDER BY time_ms DESC")[0]
    read = store.value("SELECT count(*) FROM samples WHERE dump_id = ?", last["dump_id"])
    report(f"  their number, estimated from one in {last['one_in']}", read * last["one_in"])


def virtual(lab):
    """One in eight of 87,000 is nearly the most that a reader holds at once."""
    for count in 87_000, 100_000:
        virtual_threads(lab, count)


def dumping_seconds(jvm):
    """The CPU time of the JVM's threads that make a dump. It leaves out the cost of stopping."""
    tasks = Path(f"/proc/{jvm.pid}/task").iterdir()
    ours = [task for task in tasks if (task / "comm").read_text() in DUMPING_THREADS]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in ours) / 1e9


DUMPING_THREADS = ("VM Thread\n", "Attach Listener\n")


def cpu_during(jvm, seconds, each_second=lambda: 0):
    """What the dumping threads and `each_second` have used, each second."""
    before, began, own = dumping_seconds(jvm), time.monotonic(), 0
    for second in range(seconds):
        own += each_second()
        time.sleep(max(0, began + second + 1 - time.monotonic()))
    return (dumping_seconds(jvm) - before) / seconds, own / seconds


def tomcat(lab):
    server = lab.warm_tomcat()
    server.load(3600)
    seconds = lab.scaled(120)
    daemon, store = sample_memory(lab, server, *MEMORY)
    time.sleep(lab.scaled(30))
    meter, reader_cpu = Meter(daemon), cpu_seconds_of(reader_of(daemon))
    # A read gives those threads no work, so this is what collections cost them.
    usual, _ = cpu_during(server, seconds)
    used, reader_cpu = meter.used(), cpu_seconds_of(reader_of(daemon)) - reader_cpu
    report_reader("Tomcat", daemon)
    report("RSS of all our processes", usage_of(daemon.pid).rss_kib * MB_PER_KIB, "MB")
    daemon.stop()
    in_jvm, in_jattach = cpu_during(server, seconds, lambda: cost_of(jattach(server)).cpu_seconds)
    ours, theirs = used["cpu"] / used["dumps"], in_jattach + in_jvm - usual
    report("CPU per sample, read and stored", 1000 * ours, "ms")
    report("  of that, the reader", 1000 * reader_cpu / used["dumps"], "ms")
    report("CPU per dump, jattach and the JVM", 1000 * theirs, "ms")
    report("  ours against that", ours / theirs, "x", at_most=0.333)
    unread, read = store.value("SELECT sum(unread_threads) FROM dumps"), store.value(SAMPLES)
    report("Unread threads", 100 * unread / (unread + read), "%")


SAMPLES = "SELECT count(*) FROM samples WHERE taken_by = 'memory'"


def throughput(lab):
    """Tomcat's rate drifts over seconds, so the daemon is stopped and continued in short turns."""
    server = lab.warm_tomcat()
    wrk = server.load(3600)
    daemon, _ = sample_memory(lab, server, *MEMORY, "--interval", "100ms")
    time.sleep(lab.scaled(30))
    meter = Meter(daemon)
    time.sleep(lab.scaled(30))
    used = meter.used()
    report("Samples a second", used["dumps"] / used["seconds"])
    report("Our CPU time, of one core", 100 * used["cpu"] / used["seconds"], "%")

    def rate(switch):
        daemon.signal(switch)
        before, began = requests_so_far(wrk), time.monotonic()
        time.sleep(TURN_SECONDS)
        return (requests_so_far(wrk) - before) / (time.monotonic() - began)

    pairs = [(rate(signal.SIGSTOP), rate(signal.SIGCONT)) for _ in range(lab.scaled(TURNS) + 1)]
    base = statistics.mean(off for off, _ in pairs)
    shares = [100 + 100 * (on - off) / base for off, on in pairs]
    report(f"Throughput, mean of {len(pairs)} pairs", statistics.mean(shares), "%", at_least=99)
    report("  95% interval, +-", 2 * statistics.stdev(shares) / len(shares) ** 0.5, "%")
