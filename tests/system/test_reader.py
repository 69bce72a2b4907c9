"""jstrata-reader against real thread dumps of the same JVM."""

import os
import signal
from pathlib import Path

import pytest

from harness.attach import SMALL
from harness.contained import Contained
from harness.java import java_command
from harness.namespaces import as_user
from harness.needs import need_program, need_root
from harness.reader import Probe, flags_of, is_possible, methods, not_inlined, reader_of
from harness.waiting import wait_for

SAME = ["name", "tid", "state", "daemon", "frames", "truncated"]


def locks_of(thread):
    return [(lock["role"], lock["class"], lock["depth"]) for lock in thread["locks"]]


def assert_like_dump(probe, names):
    def pairs_when_settled():
        pairs = probe.still_threads()
        return names <= {ours["name"] for ours, _ in pairs} and pairs

    pairs = wait_for(pairs_when_settled, "the threads to stand still")
    for ours, theirs in pairs:
        assert {key: ours[key] for key in SAME} == {key: theirs[key] for key in SAME}
        if ours["name"] in names:
            assert locks_of(ours) == locks_of(theirs), ours["name"]
    return {ours["name"]: ours for ours, _ in pairs}, {
        theirs["name"]: theirs for _, theirs in pairs
    }


def assert_lockers(threads, suffix):
    for waiter, holder in ("queued", "compiled"), ("notified", "ringer"), ("acquirer", "owner"):
        wanted, holder = threads[waiter + suffix]["locks"][0], threads[holder + suffix]
        assert wanted["owner"] == holder["id"], waiter
        if wanted["role"] == "entering":
            held = [lock["address"] for lock in holder["locks"] if lock["role"] == "held"]
            assert wanted["address"] in held


LOCKERS = ["compiled", "queued", "notified", "ringer", "listener", "owner", "acquirer"]


# Each way of finding an object or a lock's owner, once. `make bench` has every combination.
KINDS = [
    (8, "parallel"),
    (8, "wide"),
    (11, "g1"),
    (11, "z"),
    (17, "shenandoah"),
    (17, "z"),
    (21, "generational-z"),
    (21, "lightweight"),
    (25, "serial"),
    (25, "compact"),
    (25, "z"),
]


@pytest.mark.parametrize("jdk, kind", KINDS)
def test_still_threads_are_as_in_a_dump_also_after_objects_have_moved(java, spawn, jdk, kind):
    jvm = java("StillThreads", jdk=jdk, flags=["-Xbatch", "-Xmx48m", *flags_of(kind)])
    probe = Probe(spawn, jvm.pid)
    names = {*LOCKERS, "deoptimised", "handle é世😀", "sleeper", "initialiser", "needs-class"}
    threads, _ = assert_like_dump(probe, names | {"socket"})
    assert_lockers(threads, "")
    assert threads["needs-class"]["state"] == "CLASS_INIT"
    if jdk >= 17:
        assert threads["needs-class"]["locks"][0]["owner"] == threads["initialiser"]["id"]

    jvm.send("later")
    jvm.wait_for_output("done later")
    threads, _ = assert_like_dump(probe, names | {f"{name}-later" for name in LOCKERS})
    assert_lockers(threads, "")
    assert_lockers(threads, "-later")


@pytest.mark.parametrize("jdk, kind", [(21, "generational-z"), (25, "z")])
def test_a_held_lock_is_not_taken_for_one_that_had_its_place(java, spawn, jdk, kind):
    in_place = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ZStressRelocateInPlace"]
    jvm = java("MovingLocks", jdk=jdk, flags=["-Xmx64m", *in_place, *flags_of(kind)])
    probe = Probe(spawn, jvm.pid)

    def count_locks():
        holders = [one for one in probe.read()["threads"] if one["name"].startswith("MovingLocks$")]
        held = [(one, lock) for one in holders for lock in one["locks"] if lock["role"] == "held"]
        assert [lock for holder, lock in held if lock["class"] != holder["name"]] == []
        return len({lock["address"] for _, lock in held})

    for step in range(1, 11):
        jvm.send(f"{step}.")
        jvm.wait_for_output(f"done {step}.")
        count_locks()
        # A lock may be left out while ZGC has mended only a part of its stack. A dump mends all.
        wait_for(lambda: probe.dump() and count_locks() == step * 12 * 20, "every lock")


@pytest.mark.parametrize("jdk", [8, 25])
def test_odd_names_deep_stacks_and_deadlocks_are_as_in_a_dump(java, spawn, jdk):
    probe = Probe(spawn, java("Menagerie", jdk=jdk).pid)
    deadlocked = {"monitor-a", "monitor-b", "lock-a", "lock-b"}
    names = {'say "when"\n\tthen #9 stop', "café 😀", "deep", "generated", "holder", "queued"}
    ours, theirs = assert_like_dump(probe, names | deadlocked)
    assert ours["deep"]["truncated"]
    assert {name for name, thread in ours.items() if thread["deadlocked"]} == deadlocked
    for name in deadlocked:
        assert ours[name]["locks"][0]["owner"] == theirs[name]["locks"][0]["owner"]


@pytest.mark.parametrize("jdk, virtual", [(8, []), (17, []), (25, ["virtual"])])
def test_racing_threads_show_only_stacks_that_can_exist(java, spawn, jdk, virtual):
    flags = ["-Xmx32m", *not_inlined("Racing::left2", "Racing::right2")]
    probe = Probe(spawn, java("Racing", 3, *virtual, jdk=jdk, flags=flags).pid)
    seen = []

    def has_seen_enough():
        seen.extend(probe.tally("platform", 100, "ForkJoin" if virtual else "racer")[0])
        seen.extend(probe.tally("virtual", 100, "*")[0] if virtual else [])
        at_end = {thread["sampled"] for thread in seen if "Racing.end" in methods(thread)}
        return at_end == {True, False}

    wait_for(has_seen_enough, "running and waiting threads")
    assert [methods(thread) for thread in seen if not is_possible(thread)] == []


def test_classes_that_take_each_others_place_are_told_apart(java, spawn):
    jvm = java("Unloads", flags=[*SMALL, "-Xbatch"])
    probe = Probe(spawn, jvm.pid)
    for number, plugin in enumerate(["North", "South"] * 3):
        jvm.wait_for_output(f"round {number}.")
        thread = wait_for(lambda: probe.threads().get("plugin"), "the thread")
        assert methods(thread)[2:4] == [f"Unloads${plugin}.rest", f"Unloads${plugin}.run"]
        jvm.send("")


def test_a_thread_that_has_not_run_is_not_walked_again(java, spawn):
    probe = Probe(spawn, java("DeepThreads", 100, 10, flags=SMALL).pid)
    assert probe.read()["walked"] >= 100
    wait_for(lambda: probe.read()["walked"] < 5, "the threads to have parked")
    assert sum(name.startswith("deep-") for name in probe.threads()) == 100


@pytest.mark.parametrize("jdk", [8, 21])
def test_a_name_lookup_is_shown_in_getaddrinfo(java, spawn, tmp_path, jdk):
    need_root()
    os.mkfifo(tmp_path / "hosts")
    script = 'mount --bind hosts /etc/hosts && exec "$@"'
    prefix = [need_program("unshare"), "--mount", "--net", "sh", "-c", script, "sh"]
    # The JVM itself looks a name up only for its counters.
    jvm = java("LooksUp", jdk=jdk, flags=[*SMALL, "-XX:-UsePerfData"], prefix=prefix)
    probe = Probe(spawn, jvm.pid)

    def frames():
        native = probe.threads().get("resolver", {}).get("native") or ""
        return "getaddrinfo (libc.so.6)" in native and native.splitlines()

    native = wait_for(frames, "the lookup to hang")
    assert native[0].endswith(" (kernel)") and "open" in native[1]
    assert native[-1].endswith("lookupAllHostAddr (libnet.so)")


@pytest.mark.parametrize("uid", [0, 54321])
def test_the_reader_is_confined_and_its_death_costs_one_sample(spawn, uid):
    """The JVM is in a container, so that its threads have other ids."""
    jvm = Contained(spawn, java_command("CountedLoop", flags=SMALL), user=as_user(uid))
    probe = Probe(spawn, jvm.pid)
    wait_for(lambda: probe.threads().get("worker", {}).get("sampled"), "the running thread")
    reader = Path(f"/proc/{reader_of(probe.process)}")
    status = dict(line.split(":\t", 1) for line in (reader / "status").read_text().splitlines())
    assert status["Uid"].split() == [str(uid)] * 4
    assert int(status["CapPrm"], 16) == int(status["CapAmb"], 16) == 0
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    (memory,) = [fd for fd in (reader / "fd").iterdir() if os.readlink(fd).endswith("/mem")]
    assert not memory.lstat().st_mode & 0o200

    os.kill(int(reader.name), signal.SIGKILL)
    assert "jstrata-reader has died" in probe.ask("platform")["error"]
    assert methods(probe.threads()["main"])[-1] == "CountedLoop.main"
