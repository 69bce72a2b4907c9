"""What dumps within the default budget cost a saturated Tomcat."""

import re
import statistics
import time
from bisect import bisect
from pathlib import Path

from bench.lab import report
from harness.sampling import DUMPS_ONLY

PAIRS = 30
RUN_SECONDS = 5

TRACE_SECONDS = 900
BEFORE_MS, WINDOW_MS = 60, 200

TAKEN = "SELECT count(*), total(pause_us) FROM dumps WHERE time_ms >= ?"


def p99_ms(tomcat):
    wrk = tomcat.load(RUN_SECONDS)
    wrk.wait()
    number, unit = re.search(r"99%\s+([\d.]+)(\w+)", wrk.stdout).groups()
    return float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit]


def requests_so_far(wrk):
    """wrk reports only when it ends, but it writes once for each request."""
    return int(re.search(r"syscw: (\d+)", Path(f"/proc/{wrk.pid}/io").read_text())[1])


def request_rate(wrk):
    before, began = requests_so_far(wrk), time.monotonic()
    time.sleep(RUN_SECONDS)
    return (requests_so_far(wrk) - before) / (time.monotonic() - began)


def alternate(store, pairs, measure):
    """Gives the figures with sampling and without. Each goes first in turn, against drift."""
    figures = {"resume": [], "pause": []}
    for pair in range(pairs):
        for switch in sorted(figures, reverse=pair % 2):
            store.run(switch)
            figures[switch].append(measure())
    return figures.values()


def in_turns(lab):
    tomcat = lab.warm_tomcat()
    daemon, store = lab.sample([tomcat], *DUMPS_ONLY)
    store.run("pause")
    pairs, wrk, began_ms = max(2, lab.scaled(PAIRS)), tomcat.load(3600), time.time() * 1000
    sampled, unsampled = alternate(store, pairs, lambda: request_rate(wrk))
    store.run("pause")
    wrk.kill()
    base = statistics.mean(unsampled)
    shares = [100 + 100 * (on - off) / base for on, off in zip(sampled, unsampled)]
    report("Requests a second, unsampled", base)
    mean, margin = statistics.mean(shares), 2 * statistics.stdev(shares) / pairs**0.5
    report(f"Sampled, mean of {pairs} pairs", mean, "%", at_least=99)
    if abs(mean - 99) < margin:
        print("  but the target is within the noise, so this run decides nothing")
    report("  standard deviation of a pair", statistics.stdev(shares), "%")
    report("  95% interval of the mean, +-", margin, "%")
    dumps, pause_us = store.rows(TAKEN, began_ms)[0].values()
    report("Dumps a second while sampled", dumps / pairs / RUN_SECONDS)
    report("Our pauses' share of that time", 100 * pause_us / 1e6 / pairs / RUN_SECONDS, "%")

    latencies = alternate(store, max(1, pairs // 5), lambda: p99_ms(tomcat))
    for name, runs in zip(["sampled", "unsampled"], latencies):
        report(f"p99 latency, {name}", statistics.median(runs), "ms")


class Trace:
    """The count of requests over time."""

    def __init__(self, wrk, seconds):
        self.times, self.counts = [], []
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.counts.append(requests_so_far(wrk))
            self.times.append(time.time() * 1000)
            time.sleep(0.01)

    def count_at(self, time_ms):
        after = bisect(self.times, time_ms)
        (t0, t1), (c0, c1) = self.times[after - 1 : after + 1], self.counts[after - 1 : after + 1]
        return c0 + (c1 - c0) * (time_ms - t0) / (t1 - t0)

    def missing_around(self, time_ms):
        """How many fewer requests its window has than the windows on either side."""
        a, b, c, d = (self.count_at(time_ms - BEFORE_MS + n * WINDOW_MS) for n in range(-1, 3))
        return (b - a + d - c) / 2 - (c - b)


def around_dumps(lab):
    """Tomcat's rate drifts over seconds, which a comparison with the next instant cancels."""
    tomcat = lab.warm_tomcat()
    wrk = tomcat.load(3600)
    daemon, store = lab.sample([tomcat], *DUMPS_ONLY)
    trace = Trace(wrk, lab.scaled(TRACE_SECONDS))
    daemon.stop()
    within = "SELECT time_ms, pause_us FROM dumps WHERE time_ms BETWEEN ? AND ? ORDER BY time_ms"
    dumps = store.rows(within, trace.times[0] + 1000, trace.times[-1] - 1000)
    times = [dump["time_ms"] for dump in dumps]
    served = trace.count_at(times[-1]) - trace.count_at(times[0])

    def kept(moments):
        """The share that is left if every dump loses what these moments do, and its margin."""
        shares = [100 * trace.missing_around(at) * (len(times) - 1) / served for at in moments]
        return 100 - statistics.mean(shares), 2 * statistics.stdev(shares) / len(shares) ** 0.5

    share, margin = kept(times)
    report(
        f"Throughput, from the requests missing around {len(times)} dumps", share, "%", at_least=99
    )
    report("  95% interval, +-", margin, "%")
    halfway = [(a + b) / 2 for a, b in zip(times, times[1:]) if b - a > 4 * WINDOW_MS]
    share, margin = kept(halfway)
    report("The same halfway between dumps, where nothing should be missing", share, "%")
    report("  95% interval, +-", margin, "%")
    paused_ms = sum(dump["pause_us"] for dump in dumps[:-1]) / 1000
    report("Our pauses' share of the time", 100 * paused_ms / (times[-1] - times[0]), "%")
