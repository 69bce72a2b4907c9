"""The finding about a JVM that ran out of memory points to its heap dump."""

import os

import pytest

from harness.hprof import analyze
from harness.needs import need_program, need_root

FLAGS = [
    "-Xmx16m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+HeapDumpOnOutOfMemoryError",
]
DIED = "SELECT summary FROM findings WHERE kind = 'jvm_died'"


def run_out(jvm, sample, store):
    sample(jvm)
    store.wait_for("SELECT count(*) FROM dumps")
    jvm.send("cache=1000000")
    jvm.wait()
    return store.wait_for(DIED)


@pytest.mark.parametrize(
    "jdk, flags, environment, name",
    [
        (8, [], "", "java_pid{}.hprof"),
        (17, ["-XX:HeapDumpGzipLevel=1"], "-XX:HeapDumpPath=dumps/", "dumps/java_pid{}.hprof.gz"),
        (25, ["-XX:HeapDumpPath=dumps/oom-%p", "-XX:+ExitOnOutOfMemoryError"], "", "dumps/oom-{}"),
    ],
    ids=["default", "folder", "file"],
)
def test_the_finding_says_where_the_dump_is(
    java, sample, store, tmp_path, jdk, flags, environment, name
):
    (tmp_path / "dumps").mkdir()
    jvm = java("Holders", jdk=jdk, flags=FLAGS + flags, env={"JAVA_TOOL_OPTIONS": environment})
    summary, path = run_out(jvm, sample, store), tmp_path / name.format(jvm.pid)
    assert summary.startswith("The JVM ended after an OutOfMemoryError.")
    assert f"heap dump: {path}. " in summary and "jstrata heap analyze" in summary
    # The thread that died has the map in a variable, which is a shorter way to it.
    assert analyze(path)["suspects"][0]["field"] == "Holders.CACHE"
    assert not store.json("status")["pauses"]


def test_a_dump_on_a_volume_that_goes_with_the_container(java, sample, store, tmp_path):
    need_root()
    (tmp_path / "volume").mkdir()
    script = f'mount -t tmpfs none {tmp_path}/volume && exec "$@"'
    prefix = [need_program("unshare"), "--mount", "sh", "-c", script, "sh"]
    jvm = java("Holders", prefix=prefix, flags=[*FLAGS, f"-XX:HeapDumpPath={tmp_path}/volume"])
    assert f"{tmp_path}/volume/java_pid{jvm.pid}.hprof" in run_out(jvm, sample, store)


def test_the_dump_of_an_earlier_jvm_is_not_named(java, sample, store, tmp_path):
    """A JVM does not replace a dump that is there."""
    (tmp_path / "old.hprof").touch()
    os.utime(tmp_path / "old.hprof", (1e9, 1e9))
    jvm = java(
        "Holders", flags=[*FLAGS, "-XX:HeapDumpPath=old.hprof", "-XX:+ExitOnOutOfMemoryError"]
    )
    assert "old.hprof" not in run_out(jvm, sample, store)
