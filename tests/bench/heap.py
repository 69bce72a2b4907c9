"""Times `jstrata heap analyze` against VisualVM's library, and measures its memory."""

import json
import os
import shutil
import subprocess
import time
from collections import namedtuple

from bench.lab import report
from harness.hprof import analyze, dump_heap, visualvm_command
from harness.java import java_command
from harness.paths import JSTRATA
from harness.tomcat import Tomcat

Run = namedtuple("Run", "output seconds cpu_seconds peak_bytes")

ORDERS = 1_250_000  # of 8 objects each
SESSIONS = 300_000
LINKS = 50_000_000


def run(command):
    began = time.monotonic()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return Run(
        output, time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss << 10
    )


def kept_dump(lab, name, start):
    """`start` gives a JVM, and is called only if the dump has not been kept."""
    path = lab.kept / f"{name}.hprof"
    if not path.exists():
        jvm = start()
        dump_heap(jvm, path)
        jvm.kill()
    return path


def holders(lab, way, count):
    def start():
        flags = ["-Xms6g", "-Xmx6g", "-XX:+UseParallelGC"]
        jvm = lab.spawn(java_command("Holders", f"{way}={count}", flags=flags))
        jvm.wait_for_output("ready", timeout=900)
        return jvm

    return kept_dump(lab, f"{way}-{count}", start)


def measure(title, path, *flags):
    ours = run([JSTRATA, "heap", "analyze", path, "--format", "json", "--limit", 10, *flags])
    found, size = json.loads(ours.output), path.stat().st_size
    report(f"{title}: {found['objects']:,} objects in {size / 1e6:,.0f} MB", ours.seconds, "s")
    report("  CPU time", ours.cpu_seconds, "s")
    report("  peak memory", ours.peak_bytes / 1e6, "MB")
    report("  peak memory against the file", ours.peak_bytes / size, "x", at_most=0.6)
    return ours


def objects_below(parent):
    for child in parent["children"]:
        yield child
        yield from objects_below(child)


def compare(title, path):
    ours = measure(title, path)
    largest = objects_below(analyze(path, "--limit", 10)["dominators"])
    rows = [row for row in largest if not row["class"].startswith("class ")]
    theirs = run(visualvm_command(path, [row["id"] for row in rows], ["-Xmx6g"]))
    shutil.rmtree(f"{path}.hwcache", ignore_errors=True)
    report("  VisualVM's time against ours", theirs.seconds / ours.seconds, "x", at_least=10)
    report("  its CPU time against ours", theirs.cpu_seconds / ours.cpu_seconds, "x", at_least=10)
    report("  its peak memory", theirs.peak_bytes / 1e6, "MB")
    pairs = list(zip(rows, map(int, theirs.output.split())))
    differing = [(row, size) for row, size in pairs if size != row["retained_bytes"]]
    report(f"  of the {len(pairs)} largest objects, those of another size there", len(differing))
    for row, size in differing:
        print(f"    {row['class']} {row['id']}: {row['retained_bytes']:,} here, {size:,} there")


def small_objects(lab):
    path = holders(lab, "cache", lab.scaled(ORDERS))
    compare("Small objects", path)
    measure("With --max-memory of a tenth", path, "--max-memory", path.stat().st_size // 10)


def tomcat(lab):
    def start(sessions):
        server = Tomcat(lab.spawn, lab.folder, flags=["-Xmx2g"])
        server.load(lab.scaled(10)).wait()
        while int(server.get("/login")) < sessions:
            server.load(2, path="/login").wait()
        return server.process

    for sessions in (lab.scaled(SESSIONS), 0):
        path = kept_dump(lab, f"tomcat-{sessions}", lambda: start(sessions))
        compare(f"Tomcat, {sessions:,} sessions", path)


def scaling(lab):
    for title, way, count in [("Map", "cache", ORDERS * 10), ("Linked list", "chain", LINKS)]:
        small = measure(title, holders(lab, way, lab.scaled(count // 10)))
        large = measure(title, path := holders(lab, way, lab.scaled(count)))
        path.unlink()
        report("  CPU time at ten times the size", large.cpu_seconds / small.cpu_seconds, "x")
