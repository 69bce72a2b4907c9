"""What the parts of the benchmark share: processes, workloads, clocks and the report."""

import itertools
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections import namedtuple
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.java import java_command
from harness.namespaces import children
from harness.needs import need_program
from harness.paths import JSTRATA
from harness.process import Process
from harness.product import Server, Store
from harness.sampling import NO_REST
from harness.tomcat import Tomcat

Usage = namedtuple("Usage", "rss_kib pss_kib descriptors processes")
Cost = namedtuple("Cost", "seconds cpu_seconds")


class Lab(ExitStack):
    """`kept` outlasts the part; `folder` and the processes do not."""

    def __init__(self, kept=None, scale=1):
        super().__init__()
        self.kept, self.scale, self.numbers = kept, scale, itertools.count()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def scaled(self, amount):
        return max(1, round(amount * self.scale))

    def spawn(self, command, kind=Process, **options):
        process = kind(command, self.folder / str(next(self.numbers)), cwd=self.folder, **options)
        self.callback(process.kill)
        return process

    def java(self, program, *arguments, prefix=(), **how):
        jvm = self.spawn([*prefix, *java_command(program, *arguments, **how)])
        jvm.wait_for_output("ready")
        return jvm

    def warm_tomcat(self, **how):
        tomcat = Tomcat(self.spawn, self.folder, **how)
        tomcat.load(self.scaled(30)).wait()
        return tomcat

    def steady_flags(self, interval):
        """Flags that take a real dump at each interval, however long it takes."""
        config = self.folder / "steady.conf"
        config.write_text(NO_REST + "source = dump\n")
        return ["--interval", interval, "--pause-budget", "50%", "--config", config]

    def sample(self, jvms, *flags):
        """Gives the daemon and its store, once there is a dump of each JVM."""
        store = Store(self.folder / f"{next(self.numbers)}.db")
        pids = [word for jvm in jvms for word in ("--pid", jvm.pid)]
        daemon = self.spawn([JSTRATA, "run", "--db", store.path, *pids, *flags], kind=Server)
        store.wait_for(f"SELECT count(DISTINCT jvm_id) = {len(jvms)} FROM dumps")
        return daemon, store


def jattach(jvm, *words):
    return [need_program("jattach"), str(jvm.pid), *(words or ["threaddump"])]


def cost_of(command, output=os.devnull):
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    with open(output, "wb") as out:
        subprocess.run(list(map(str, command)), check=True, stdout=out, stderr=subprocess.PIPE)
    seconds, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def median_seconds(command, runs=5):
    return statistics.median(cost_of(command).seconds for _ in range(runs))


def family(pid):
    return [pid, *(member for child in children(pid) for member in family(child))]


def cpu_seconds_of(pid):
    """Of the process and those below it, with threads and children that have ended."""
    total = 0
    for member in family(pid):
        with suppress(OSError):
            # The process's CPU clock, as clock_getcpuclockid(3) makes it.
            total += time.clock_gettime(~member << 3 | 2)
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def usage_of(pid):
    """Summed over the daemon, its broker and the broker's workers."""
    totals = [0, 0, 0, 0]
    for member in family(pid):
        with suppress(OSError, TypeError):
            memory = Path(f"/proc/{member}/smaps_rollup").read_text()
            own = [int(re.search(rf"\n{name}: +(\d+)", memory)[1]) for name in ("Rss", "Pss")]
            own += [len(os.listdir(f"/proc/{member}/fd")), 1]
            totals = [total + part for total, part in zip(totals, own)]
    return Usage(*totals)


def report(what, value, unit="", at_most=None, at_least=None):
    verdict = ""
    if at_most is not None:
        verdict = f"target <= {at_most}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target >= {at_least}: {'met' if value >= at_least else 'MISSED'}"
    figure = f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    print(f"{what:64} {figure:>11} {unit:6} {verdict}".rstrip())
