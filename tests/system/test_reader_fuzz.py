"""jstrata-reader on snapshots of real JVMs, with words changed. `make fuzz` runs it for longer."""

import os
import random
import signal
import subprocess

import pytest

from harness.servers import jars
from harness.paths import BUILD
from harness.reader import flags_of
from harness.sanitizers import assert_no_report

SECONDS = int(os.environ.get("FUZZ_SECONDS", 0))
JVMS = [("StillThreads", 17, "g1"), ("ParkedVirtual 20", 25, "z"), ("Tangled", 17, "serial")]
MORE_JVMS = [
    ("StillThreads", 8, "parallel"),
    ("StillThreads", 11, "z"),
    ("Menagerie", 21, "shenandoah"),
    ("StillThreads", 25, "compact"),
    ("ParkedVirtual 20", 21, "serial"),
    ("Tangled", 8, "g1"),
    ("Tangled", 25, "z"),
    ("libraries.BusyPools", 17, "g1"),
]


@pytest.mark.parametrize("program, jdk, kind", JVMS + MORE_JVMS * bool(SECONDS))
def test_changed_memory_neither_crashes_nor_hangs_the_reader(java, program, jdk, kind):
    flags = ["-Xbatch", "-Xmx48m", "-Xss256k", *flags_of(kind)]
    how = {"jdk": jdk, "release": 21 if "Virtual" in program else 8, "flags": flags}
    if program == "libraries.BusyPools":
        how["jars"] = jars("HikariCP", "h2", "jetty9-util", "slf4j-api", "slf4j-nop")
    jvm = java(*program.split(), **how)
    jvm.signal(signal.SIGSTOP)
    seed = random.randrange(1 << 31) if SECONDS else 1
    command = [BUILD / "tests/reader/fuzz", jvm.pid, seed, SECONDS or 1]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    print(seed, result.stdout)
    assert_no_report(result.returncode, result.stderr)
    assert (result.returncode, result.stderr) == (0, "")
    assert program != "Tangled" or "8 locks, 1 readers, 3 pools" in result.stdout
