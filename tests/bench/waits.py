"""What lock owners and pool levels add to the CPU time of a dump."""

import time

from bench.footprint import Meter
from bench.lab import report
from harness.sampling import wait_for_dumps
from harness.tomcat import WORKERS


def cost(lab):
    """Two daemons sample one Tomcat at once, so that both see the same load."""
    tomcat = lab.warm_tomcat()
    load = tomcat.load()
    flags = lab.steady_flags("500ms")
    runs = [lab.sample([tomcat], *flags, "--source", source) for source in ("dump", "auto")]
    wait_for_dumps(runs[1][0], tomcat, 5)
    meters = [Meter(daemon) for daemon, _ in runs]
    time.sleep(lab.scaled(60))
    without, with_waits = (used["cpu"] / used["dumps"] for used in map(Meter.used, meters))
    load.kill()
    assert runs[1][1].value("SELECT max(maximum) FROM pool_levels") == WORKERS
    report("loaded Tomcat: CPU per dump with source = dump", without * 1000, "ms")
    report("the defaults against that", with_waits / without, "x", at_most=1.3)
