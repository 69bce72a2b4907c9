"""What a running daemon and a JVM's own tools say, for tests of sampling."""

import subprocess

from harness.java import jdk_tool
from harness.waiting import wait_for

SMALL = ["-Xmx64m", "-XX:TieredStopAtLevel=1"]
NO_OWN_SAFEPOINTS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"]
DUMPS_ONLY = ["--source", "dump"]
# On a loaded machine any dump can take longer than the default, and a rest lasts a minute.
NO_REST = "[defaults]\nmax-pause = 1m\n"


def status_of(daemon, jvm):
    """The JVM's entry in the daemon's status, or {}."""
    return next((entry for entry in daemon.api("status")["jvms"] if entry["pid"] == jvm.pid), {})


def wait_for_state(daemon, jvm, state):
    def entry():
        found = status_of(daemon, jvm)
        return found.get("state") == state and found

    return wait_for(entry, f"pid {jvm.pid} to be {state}")


def wait_for_dumps(daemon, jvm, more):
    """Waits for so many further dumps, which is sooner than waiting for their commit."""
    target = status_of(daemon, jvm).get("dumps", 0) + more
    wait_for(lambda: status_of(daemon, jvm).get("dumps", 0) >= target, f"{more} dumps")


def jstat(jdk, *arguments):
    command = [jdk_tool(jdk, "jstat"), "-J-XX:TieredStopAtLevel=1", "-J-Duser.language=en"]
    command += ["-J-Djstat.showUnsupported=true", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def counters(jvm, jdk=17):
    """The JVM's numeric counters, as its own JDK reads them."""
    pairs = (line.partition("=") for line in jstat(jdk, "-snap", jvm.pid).splitlines())
    return {name: int(value) for name, _, value in pairs if value.isdigit()}


def rows_of(store, jvm, view, where="1"):
    query = f"SELECT * FROM {view} WHERE jvm_id = (SELECT jvm_id FROM jvms WHERE pid = ?)"
    return store.rows(f"{query} AND {where} ORDER BY time_ms", jvm.pid)
