"""Reads a JVM's memory through tests/reader/probe.c."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from harness.namespaces import children
from harness.paths import BUILD
from harness.waiting import wait_for

COLLECTORS = {
    "serial": ([8, 11, 17, 21, 25], "-XX:+UseSerialGC"),
    "parallel": ([8, 11, 17, 21, 25], "-XX:+UseParallelGC"),
    "g1": ([8, 11, 17, 21, 25], "-XX:+UseG1GC"),
    "cms": ([8, 11], "-XX:+UseConcMarkSweepGC"),
    "shenandoah": ([17, 21, 25], "-XX:+UseShenandoahGC"),
    "z": ([11, 17, 21, 25], "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC"),
    "generational-z": ([21], "-XX:+UseZGC -XX:+ZGenerational"),
    "wide": ([8, 17, 25], "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"),
    "compact": ([25], "-XX:+UseCompactObjectHeaders"),
    "lightweight": ([21], "-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2"),
    "legacy": ([25], "-XX:LockingMode=1"),
    "c1": ([11], "-XX:TieredStopAtLevel=1"),
}
EVERY_KIND = [(jdk, name) for name, (jdks, _) in COLLECTORS.items() for jdk in jdks]

# `make check-every-jvm` sets it, for tests that otherwise try only a few JVMs.
TRIES_EVERY_JVM = bool(os.environ.get("JSTRATA_EVERY_JVM"))
EVERY_LAYOUT = [
    (jdk, name + layout)
    for name in ("serial", "parallel", "g1", "cms", "shenandoah", "z", "generational-z")
    for jdk in COLLECTORS[name][0]
    for layout in ("", "+wide", *["+compact"] * (jdk == 25))
]


def flags_of(kind):
    return [flag for name in kind.split("+") for flag in COLLECTORS[name][1].split()]


def not_inlined(*methods):
    commands = ["quiet", *(f"dontinline,{method}" for method in methods)]
    return [f"-XX:CompileCommand={command}" for command in commands]


def descendants(pid):
    return [member for child in children(pid) for member in (child, *descendants(child))]


def reader_of(process):
    """The pid of the one reader under a probe or a daemon, or None."""
    for pid in descendants(process.pid):
        with suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "jstrata-reader\n":
                return pid


class Probe:
    """`spawn` is the fixture, or a Lab's."""

    def __init__(self, spawn, pid, prefix=()):
        self.process = spawn([*prefix, BUILD / "reader-probe", pid], stdout=subprocess.PIPE)

    def ask(self, command):
        self.process.send(command)
        return json.loads(self.process.popen.stdout.readline())

    def read(self, command="platform"):
        answer = self.ask(command)
        assert not answer["error"], answer["error"]
        return answer

    def threads(self, command="platform"):
        return {thread["name"]: thread for thread in self.read(command)["threads"]}

    def dump(self):
        """Waits until the JVM can be attached to."""
        return wait_for(lambda: self.ask("dump")["threads"], "a thread dump")

    def tally(self, kind, count, name):
        """The distinct samples, each with its count; and how many threads were unread."""
        answer = self.ask(f"tally {kind} {count} {name}")
        return list(answer["stacks"].values()), answer["unread"]

    def still_threads(self):
        """Pairs of a thread from memory and from a dump, of those that did not run in between."""
        before = {thread["id"]: thread for thread in self.read()["threads"]}
        dumped = {thread["id"]: thread for thread in self.dump()}
        return [
            (thread, dumped[thread["id"]])
            for thread in self.read()["threads"]
            if thread["frames"]
            and before.get(thread["id"], {}).get("frames") == thread["frames"]
            and (thread["state"] == "BLOCKED" or before[thread["id"]]["cpu_us"] == thread["cpu_us"])
        ]


def methods(thread):
    return [frame[0] for frame in thread["frames"]]


def is_possible(thread):
    """Whether a thread of Racing.java can have this stack: one chain, with no frame left out."""
    ours = [name[len("Racing.") :] for name in methods(thread) if name.startswith("Racing.")][::-1]
    chains = [["race", f"{side}1", f"{side}2", f"{side}3", "end"] for side in ("left", "right")]
    starts = range(5) if thread["truncated"] else [0]
    return any(ours == chain[start:][: len(ours)] for chain in chains for start in starts)
