"""What the diagnosis costs, beside all else that jstrata does for a dump."""

import subprocess

from bench.footprint import Meter, save_dumps
from bench.lab import report
from harness.findings import begin
from harness.paths import BUILD

SECONDS = 90
HANGS = "subclass lockOverFuture ownCallback upgrade queuedWriter ownPool handMadeWorker".split()


def seconds_per_dump(folder, threads=0):
    command = [BUILD / "tests/bench/diagnose", str(threads), *sorted(folder.iterdir())]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def measure(lab, name, jvm):
    folder = lab.folder / f"{name}-dumps"
    daemon, _ = lab.sample([jvm], *lab.steady_flags("1s"))
    meter = Meter(daemon)
    save_dumps(jvm, folder, lab.scaled(SECONDS))
    used = meter.used()
    daemon.stop()
    whole, own = used["cpu"] / used["dumps"], seconds_per_dump(folder)
    report(f"{name}: CPU per dump, diagnosis", own * 1000, "ms")
    report("  which adds to all else", 100 * own / (whole - own), "%", at_most=10)
    few, many = (seconds_per_dump(folder, threads) for threads in (2000, 20_000))
    report("  with 20,000 threads", many * 1000, "ms")
    report("  against 2,000 (10 is linear)", many / few, "x")


def cost(lab):
    server = lab.warm_tomcat()
    wrk = server.load(3600)
    measure(lab, "tomcat", server)
    wrk.kill()
    server.process.kill()
    varied = lab.java("Varied")
    measure(lab, "varied", varied)
    varied.kill()
    hung = lab.java("incidents.Unprinted", *HANGS)
    begin(hung)
    measure(lab, "hung", hung)
