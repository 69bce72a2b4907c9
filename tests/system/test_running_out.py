"""Real JVMs that leak each resource, beside twins that give it back."""

import pytest

from harness.findings import findings_of, patience, wait_for_dumps, wait_for_finding
from harness.namespaces import as_user
from harness.needs import need_program

MIB = 1024 * 1024
NOBODY = 65534
LIGHT = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms16m", "-Xmx128m", "-Xmn4m"]

# The pause between two takings in ms, the limit, and what each one takes if that is known.
# Each leak reaches its limit after about a minute and a half.
LEAKS = {
    "descriptors": (30, 3000, 1),
    "threads": (150, 600, 1),
    "metaspace": (25, 64 * MIB, None),
    "heap": (25, 124 * MIB, 32 * 1024),
    "direct_memory": (40, 256 * MIB, 128 * 1024),
}


def test_each_leak_is_told_with_its_time_left(java, sample, store):
    prefix = [need_program("prlimit"), "--nofile=3000"]
    flags = LIGHT + ["-XX:MaxMetaspaceSize=64m", "-XX:MetaspaceSize=2m"]
    flags += ["-XX:MaxDirectMemorySize=256m"]

    def start(resource, manner):
        pause_ms = LEAKS[resource][0]
        # Root has no limit of processes, and another user's is for all of its JVMs together.
        is_limited = (resource, manner) == ("threads", "keep")
        user = ["--nproc=600", *as_user(NOBODY)] if is_limited else []
        arguments = ["incidents.RunsOut", resource, pause_ms, manner]
        return java(*arguments, prefix=prefix + user, flags=flags)

    healthy = [start(resource, "free") for resource in LEAKS]
    leaking = {resource: start(resource, "keep") for resource in LEAKS}
    sample(*healthy, *leaking.values(), interval="250ms", budget="1%", config=patience("3s"))

    for resource, (pause_ms, limit, each) in LEAKS.items():
        finding = wait_for_finding(store, leaking[resource], "running_out")
        facts = finding["evidence"]["facts"]
        assert facts["resource"] == resource
        assert facts["limit"] == pytest.approx(limit, rel=0.05)
        if each:
            left_ms = (facts["limit"] - facts["used"]) / each * pause_ms
            assert facts["left_ms"] == pytest.approx(left_ms, rel=0.35)
    wait_for_dumps(store, *healthy)
    for jvm in [*healthy, *leaking.values()]:
        kinds = [finding["kind"] for finding in findings_of(store, jvm)]
        assert kinds.count("running_out") == (jvm not in healthy)
