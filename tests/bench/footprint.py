"""What sampling costs jstrata itself: CPU, memory and disk."""

import shutil
import statistics
import time
from collections import Counter

from bench.lab import cost_of, cpu_seconds_of, jattach, report, usage_of
from bench.overhead import start_periodic_dumps
from harness import call_graph
from harness.java import jdk_tool
from harness.needs import need_program

WARM_UP_SECONDS = 60
SECONDS = 600
SMALL = ["-Xmx32m", "-Xss256k", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
MB_PER_KIB = 1024 / 1e6

# Tables, each with its indexes.
PURPOSES = {
    "samples": ("run", "lock_run", "level_run", "dump", "segment", "thread"),
    "metrics": ("tick", "tick_rollup"),
    "rollups": ("bucket", "rollup"),
    "new stacks": ("shape", "attributes", "stack", "frame", "method", "label"),
}
SIZES = """SELECT tbl_name AS name, sum(pgsize) AS size FROM dbstat JOIN sqlite_schema USING (name)
    GROUP BY 1
    UNION ALL SELECT 'bytes', page_count * page_size FROM pragma_page_count, pragma_page_size
    UNION ALL SELECT 'rows of samples', count(*) FROM samples"""


def sizes_of(store):
    """In one transaction, and as the file is once the WAL has been copied in."""
    return Counter({row["name"]: row["size"] for row in store.rows(SIZES)})


class Meter:
    """What the daemon has used since this was made."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.began = self.reading()

    def reading(self):
        dumps = sum(jvm["dumps"] for jvm in self.daemon.api("status")["jvms"])
        return Counter(dumps=dumps, cpu=cpu_seconds_of(self.daemon.pid), seconds=time.monotonic())

    def used(self):
        return self.reading() - self.began


def save_dumps(jvm, folder, seconds):
    """Saves one a second. Gives jattach's mean CPU time, from further runs that save nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    began, costs = time.monotonic(), []
    for second in range(seconds):
        path = folder / f"{second:04}.txt"
        if second % 5 == 0:
            costs.append(cost_of(jattach(jvm)).cpu_seconds)
        cost_of(jattach(jvm), path)
        text = path.read_bytes()
        path.write_bytes(text[text.rindex(b"\n", 0, text.index(b"\nFull thread dump")) + 1 :])
        time.sleep(max(0, began + second + 1 - time.monotonic()))
    return statistics.mean(costs)


def compressed_size(lab, folder, level):
    text, packed = lab.folder / "all.txt", lab.folder / "all.zst"
    cost_of(["cat", *sorted(folder.iterdir())], text)
    cost_of([need_program("zstd"), level, "--long", "--stdout", text], packed)
    return packed.stat().st_size


def recorded_bytes_per_dump(lab, jvm):
    file = lab.folder / "dumps.jfr"
    start_periodic_dumps(lab, jvm, "100 ms")
    time.sleep(10)
    cost_of(jattach(jvm, "jcmd", f"JFR.stop name=dumps filename={file}"))
    return file.stat().st_size / file.read_bytes().count(b"\nFull thread dump")


def measure(lab, name, jvm, cpu=None, against_jstack=None, rss=None, disk=None):
    """jattach saves a dump of the same JVM beside each of ours, for zstd and for the replays.

    The optional arguments are the targets.
    """
    daemon, store = lab.sample([jvm], *lab.steady_flags("1s"))
    time.sleep(lab.scaled(WARM_UP_SECONDS))
    sizes, meter, seconds = sizes_of(store), Meter(daemon), lab.scaled(SECONDS)
    jattach_cpu = save_dumps(jvm, lab.kept / name, seconds)
    used, grown, usage = meter.used(), sizes_of(store) - sizes, usage_of(daemon.pid)
    daemon.stop()

    our_cpu = used["cpu"] / used["dumps"]
    threads = store.value("SELECT 1.0 * count(*) / count(DISTINCT dump_id) FROM samples")
    jstack = [jdk_tool(17, "jstack"), jvm.pid]
    jstack_cpu = statistics.median(cost_of(jstack).cpu_seconds for _ in range(5))
    report("Dumps a second", used["dumps"] / used["seconds"])
    report("Threads", threads)
    report("Distinct stacks", store.value("SELECT count(*) FROM stacks"))
    for tool, its_cpu in [("jstrata", our_cpu), ("jattach", jattach_cpu), ("jstack", jstack_cpu)]:
        report(f"CPU per dump, {tool}", its_cpu * 1000, "ms")
    report("  ours against jattach's", our_cpu / jattach_cpu, "x", at_most=cpu)
    report("  jstack's against ours", jstack_cpu / our_cpu, "x", at_least=against_jstack)
    report("Summed RSS", usage.rss_kib * MB_PER_KIB, "MB", at_most=rss)

    samples = grown["rows of samples"]
    ours = grown["bytes"] / samples
    report("Disk per sample, the store's growth", ours, "B", at_most=disk)
    for purpose, tables in PURPOSES.items():
        report(f"  of that, {purpose}", sum(grown[table] for table in tables) / samples, "B")
    recorded = recorded_bytes_per_dump(lab, jvm) / threads
    report("Disk per sample, JFR's jdk.ThreadDump", recorded, "B")
    return ours, threads * seconds


def against_zstd(lab, name, ours, samples, at_most, level="-19"):
    theirs = compressed_size(lab, lab.kept / name, level) / samples
    report(f"Disk per sample, zstd {level} --long", theirs, "B")
    report("  ours against that", ours / theirs, "x", at_most=at_most)


def tomcat(lab):
    server = lab.warm_tomcat()
    wrk = server.load(3600)
    figures = measure(lab, "tomcat", server, cpu=2, against_jstack=75, rss=30, disk=2)
    wrk.kill()
    server.process.kill()
    against_zstd(lab, "tomcat", *figures, at_most=0.5)


def varied(lab):
    jvm = lab.java("Varied")
    figures = measure(lab, "varied", jvm, cpu=3)
    jvm.kill()
    against_zstd(lab, "varied", *figures, at_most=1)


def all_new(lab):
    jvm = call_graph.start(lab.spawn, lab.folder)
    figures = measure(lab, "all-new", jvm)
    jvm.kill()
    against_zstd(lab, "all-new", *figures, at_most=3, level="-12")


def steady_costs(lab, groups):
    """For each group of JVMs, a daemon's CPU seconds a second and its RSS in megabytes."""
    daemons = [lab.sample(jvms, *lab.steady_flags("1s"))[0] for jvms in groups]
    time.sleep(lab.scaled(10))
    meters = [Meter(daemon) for daemon in daemons]
    time.sleep(lab.scaled(60))
    for jvms, meter in zip(groups, meters):
        used, usage = meter.used(), usage_of(meter.daemon.pid)
        yield used["cpu"] / used["dumps"] * len(jvms), usage.rss_kib * MB_PER_KIB


def report_growth(what, small, large):
    report(f"{what}: CPU", large[0] / small[0], "x", at_most=10)
    report(f"{what}: RSS", large[1] / small[1], "x", at_most=10)


def scaling(lab):
    fleet = [lab.java("DeepThreads", 200, 20, flags=SMALL) for _ in range(50)]
    crowd = lab.java("DeepThreads", 2000, 20, flags=SMALL)
    one, five, fifty, crowded = steady_costs(lab, [fleet[:1], fleet[1:6], fleet, [crowd]])
    report("Summed RSS, 50 JVMs of 200 threads", fifty[1], "MB", at_most=100)
    report("Their share of one CPU", fifty[0] * 100, "%")
    report_growth("50 JVMs against 5", five, fifty)
    report_growth("2,000 threads against 200", one, crowded)
