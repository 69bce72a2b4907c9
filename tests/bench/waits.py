"""What peers, lock owners and pool levels add to the CPU time, the disk and the memory."""

import time
from collections import Counter

from bench.footprint import MB_PER_KIB, SMALL, Meter
from bench.lab import report, usage_of
from harness.sampling import status_of, wait_for_dumps
from harness.tomcat import WORKERS

JVMS = 20
# The tables that these facts fill or enlarge. A short run is too short to count in whole pages.
SIZES = """SELECT 'bytes' AS name, sum(pgsize - unused) AS size
    FROM dbstat JOIN sqlite_schema USING (name)
    WHERE tbl_name IN ('level_run', 'lock_run', 'listener', 'attributes', 'label')
    UNION ALL SELECT 'samples', count(*) FROM samples"""


def sizes_of(store):
    return Counter({row["name"]: row["size"] for row in store.rows(SIZES)})


def without_and_with(lab, jvms, interval):
    """Two daemons sample at once, so that both see the same load. With a smaller budget, one of
    them would read memory in the place of dumps."""
    flags = [*lab.steady_flags(interval), "--pause-budget", "100%"]
    return [lab.sample(jvms, *flags, "--source", source) for source in ("dump", "auto")]


def on_tomcat(lab):
    tomcat = lab.warm_tomcat()
    load = tomcat.load()
    runs = without_and_with(lab, [tomcat], "1s")
    daemon, store = runs[1]
    wait_for_dumps(daemon, tomcat, 15)
    meters, sizes = [Meter(each) for each, _ in runs], sizes_of(store)
    time.sleep(lab.scaled(180))
    without, with_waits = (used["cpu"] / used["dumps"] for used in map(Meter.used, meters))
    grown, reads = sizes_of(store) - sizes, status_of(daemon, tomcat)["memory_reads"]
    for process in load, tomcat.process, *(each for each, _ in runs):
        process.kill()
    assert store.value("SELECT max(maximum) FROM pool_levels") == WORKERS
    report("Loaded Tomcat: CPU per dump with source = dump", without * 1000, "ms")
    report("  the defaults against that", with_waits / without, "x", at_most=1.3)
    report("  reads of memory in the place of a dump, which lower that", reads)
    report("Disk per sample for the facts", grown["bytes"] / grown["samples"], "B", at_most=0.5)


def on_many_jvms(lab):
    """Each has a pool, which keeps its reader alive. PSS counts shared pages once."""
    jvms = [lab.java("Tangled", flags=SMALL) for _ in range(JVMS)]
    runs = without_and_with(lab, jvms, "1s")
    runs[1][1].wait_for(f"SELECT count(DISTINCT jvm_id) = {JVMS} FROM pool_levels")
    time.sleep(lab.scaled(70))
    without, with_waits = (usage_of(daemon.pid) for daemon, _ in runs)
    for kind in "rss", "pss":
        added = getattr(with_waits, f"{kind}_kib") - getattr(without, f"{kind}_kib")
        report(f"Added {kind.upper()} for each JVM with a pool", added * MB_PER_KIB / JVMS, "MB")
