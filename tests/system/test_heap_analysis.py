"""`jstrata heap analyze`, on the dumps of real JVMs."""

import gzip
import json
import os
import re
import subprocess
from collections import Counter

import pytest

from harness.hprof import analyze, dump_heap, jcmd, visualvm_command
from harness.java import java_command
from harness.needs import need_root
from harness.paths import JSTRATA
from harness.process import Process
from harness.product import jstrata
from harness.waiting import wait_for

QUICK = ["-XX:TieredStopAtLevel=1"]
SECRET = "hunter2-секрет"
PRIMITIVES = dict(zip("ZCFDBSIJ", "boolean char float double byte short int long".split()))
EVERY_WAY = "cache=9000 local=4000 threadlocals=4 loaders=5 chain=50000 shared=4000 sparse=2000"


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heap")
    command = java_command("Holders", *EVERY_WAY.split(), "soft=9000000", flags=QUICK)
    jvm = Process(command, folder / "jvm")
    try:
        jvm.wait_for_output("ready")
        return dump_heap(jvm, folder / "holders.hprof")
    finally:
        jvm.kill()


@pytest.fixture(scope="module")
def report(dump):
    return analyze(dump)


def suspect(report, words):
    (found,) = [row for row in report["suspects"] if words in row["summary"]]
    return found


def fields(path):
    return [step["field"] for step in path]


def test_suspects_come_largest_first_with_a_path_from_a_root(report):
    sizes = [row["retained_bytes"] for row in report["suspects"]]
    assert len(sizes) == 7 and sizes == sorted(sizes, reverse=True)
    assert all(row["path"][0]["root"] for row in report["suspects"])
    cache = report["suspects"][0]
    assert re.fullmatch(
        r"Holders.CACHE, a HashMap of 9,000 Holders\$Order, retains 2.\d+ MiB \(\d\d%\).",
        cache["summary"],
    )
    # The map, its table, and for each order a node, a Long, two strings and a list.
    order = 32 + 24 + 32 + (24 + 32) + (24 + 48) + 24
    assert cache["retained_bytes"] == 48 + 16 + 4 * 16384 + 9000 * order
    assert fields(cache["path"])[-1] == "Holders.CACHE"


def test_a_thread_is_named_with_the_frame_that_holds_the_memory(report):
    thread = suspect(report, "An ArrayList of 4,000")["thread"]
    assert thread["name"] == "exporter"
    assert thread["stack"][thread["frame"]].startswith("Holders.export(Holders.java:")


def test_thread_locals_are_named_by_their_field(report):
    found = suspect(report, "in the thread local Holders.BATCH")
    assert found["kind"] == "thread_local" and found["count"] >= 4
    assert "a LinkedList of 1,000 Holders$Order" in found["summary"]


def test_leaked_class_loaders_are_recognised(report):
    assert suspect(report, "Holders.PLUGINS")["kind"] == "class_loader"
    (loaders,) = report["class_loaders"]
    assert (loaders["class"], loaders["count"]) == ("java.net.URLClassLoader", 5)
    assert fields(loaders["path"])[-2:] == ["<class>", "<class loader>"]


def test_a_linked_list_is_one_suspect(report):
    assert suspect(report, "Holders.chain, a chain of 50,000")["retained_bytes"] == 50000 * 16


def test_objects_with_two_holders_are_a_group(report):
    found = suspect(report, "Holders$Order objects retain")
    assert found["kind"] == "group" and found["count"] in (3999, 4000)


def test_a_soft_reference_keeps_nothing_alive(report):
    assert 9_000_000 < report["weakly_reachable_bytes"] <= report["unreachable_bytes"] < 9_500_000
    assert report["bytes"] < 9_000_000
    (soft,) = report["soft_references"]
    assert soft["summary"].startswith("A soft reference, reached through Holders.soft, leads to 8.")


def test_waste(report):
    strings, empty, sparse = (section["rows"][0] for section in report["waste"].values())
    orders = 9000 + 4000 + 4000 + 4000
    assert (strings["count"], strings["length"]) == (orders + 1, len(SECRET))
    assert (strings["field"], strings["wasted_bytes"]) == ("Holders$Order.status", orders * 72)
    assert (empty["field"], empty["wasted_bytes"]) == ("Holders$Order.notes", orders * 24)
    assert (sparse["field"], sparse["wasted_bytes"]) == ("Holders.SPARSE", 2000 * 99 * 4)


@pytest.mark.parametrize("format", ["table", "json"])
def test_contents_appear_only_when_asked_for(dump, format):
    command = ["heap", "analyze", dump, "--format", format]
    assert "hunter2" not in jstrata(*command).stdout
    assert "hunter2" not in jstrata(*command, "--class", "String").stdout
    shown = jstrata(*command, "--show-contents").stdout
    assert SECRET in (shown if format == "table" else str(json.loads(shown)))


def test_the_path_to_a_class_and_to_an_object(dump, report):
    rows = analyze(dump, "--class", "Holders$Order")
    assert sum(row["count"] for row in rows) == 21000
    assert "Holders.CACHE" in fields(rows[0]["path"]) or "Holders.INDEX" in fields(rows[0]["path"])
    cache = analyze(dump, "--object", report["suspects"][0]["id"])
    assert cache["path"] == report["suspects"][0]["path"]
    assert fields(cache["children"]) == ["HashMap.table"]
    for flags, words in [
        (["--object", "0x8"], "no object 0x8"),
        (["--class", "Absent"], "no reachable object"),
    ]:
        assert words in jstrata("heap", "analyze", dump, *flags, status=1).stderr


def test_retained_sizes_equal_those_of_visualvm(dump, report):
    """It does not let an object keep its class alive, or a thread its variables."""
    rows = [row for row in report["suspects"] if row["kind"] in ("object", "thread")]
    assert len(rows) == 4
    theirs = subprocess.check_output(visualvm_command(dump, [row["id"] for row in rows], QUICK))
    assert list(map(int, theirs.split())) == [row["retained_bytes"] for row in rows]


def test_a_memory_limit_changes_nothing_but_the_memory(dump, report):
    refusal = jstrata("heap", "analyze", dump, "--max-memory", "1MiB", status=1).stderr
    needed = re.search(r"needs at least ([\d.]+) MiB of memory; raise --max-memory", refusal)[1]
    assert analyze(dump, "--max-memory", f"{needed}MiB") == report
    # With nowhere to put the rest, the same limit fails.
    flags = dict(env=os.environ | {"TMPDIR": "/nonexistent"}, status=1)
    failure = jstrata("heap", "analyze", dump, "--max-memory", f"{needed}MiB", **flags).stderr
    assert "cannot write a temporary file in /nonexistent" in failure


def test_gzip_and_pipes_give_the_same(dump, report, tmp_path):
    packed = tmp_path / "heap.gz"
    packed.write_bytes(gzip.compress(dump.read_bytes(), 1))
    assert analyze(packed) == report
    piped = jstrata("heap", "analyze", "-", "--format", "json", input=dump.read_bytes(), text=False)
    assert json.loads(piped.stdout) == report


@pytest.mark.parametrize(
    "pack", [bytes, lambda plain: gzip.compress(plain, 1)], ids=["plain", "gz"]
)
@pytest.mark.parametrize("zeros", [0, 1 << 20])
def test_a_truncated_dump_gives_what_is_there(dump, report, tmp_path, pack, zeros):
    whole = pack(dump.read_bytes())
    (tmp_path / "cut").write_bytes(whole[: len(whole) * 3 // 4] + bytes(zeros))
    result = jstrata("heap", "analyze", tmp_path / "cut", "--format", "json")
    assert "cut is truncated" in result.stderr
    cut = json.loads(result.stdout)
    assert cut["truncated"] and not report["truncated"] and cut["suspects"]
    assert report["objects"] / 10 < cut["objects"] < report["objects"]


def test_root_parses_as_nobody(dump, spawn):
    need_root()
    analysis = spawn([JSTRATA, "heap", "analyze", "-"])

    def status():
        return open(f"/proc/{analysis.pid}/status").read()

    wait_for(lambda: "CapPrm:\t0000000000000000" in status(), "the loss of capabilities")
    assert "Uid:\t65534\t65534\t65534" in status()
    analysis.popen.communicate(dump.read_bytes())
    assert "Holders.CACHE" in analysis.stdout


def test_the_baseline_shows_what_grew_and_not_what_is_large(java, tmp_path):
    jvm = java("Holders", "cache=5000", "chain=200000", "sparse=100", flags=QUICK)
    before = dump_heap(jvm, tmp_path / "before.hprof")
    for line in ("cache=3000", "shared=1500", "sparse=500"):
        jvm.send(line)
        jvm.wait_for_output(f"added {line}")
    growth = analyze(dump_heap(jvm, tmp_path / "after.hprof"), "--baseline", before)["growth"]
    cache, shared, sparse = growth["rows"][:3]
    assert re.match(r"Holders.(INDEX|QUEUE) > ... > ", shared["where"])
    assert cache["where"].startswith("Holders.CACHE > HashMap.table")
    assert (cache["class"], cache["count_change"]) == ("Holders$Order", 3000)
    assert cache["bytes_change"] == 3000 * 240
    assert sparse["where"].startswith("Holders.SPARSE") and sparse["count_change"] == 500
    assert "chain" not in str(growth)


def histogram(text):
    instances, sizes = Counter(), Counter()
    for count, size, name in re.findall(r"\d+: +(\d+) +(\d+) +(\S+)", text):
        element = name.lstrip("[")
        if element != name:
            name = PRIMITIVES.get(element, element[1:-1]) + "[]" * name.count("[")
        name = re.sub(r"(?<=\$\$Lambda).*", "", name)
        # A dump has the collector's fillers as what they look like.
        name = "int[]" if re.match(r"jdk.internal.vm.Filler(Element|Array)", name) else name
        instances[name] += int(count)
        sizes[name] += int(size)
    return {name: (instances[name], sizes[name]) for name in instances}


LAYOUTS = [
    (8, [], (12, 4, 8)),
    (8, ["-XX:-UseCompressedOops"], (16, 8, 8)),
    (11, ["-XX:ObjectAlignmentInBytes=16"], (12, 4, 16)),
    (17, ["-XX:-UseCompressedClassPointers"], (16, 4, 8)),
    (21, ["-XX:+UseZGC", "-XX:+ZGenerational"], (12, 8, 8)),
    (25, ["-XX:+UseCompactObjectHeaders", "-XX:+UseG1GC"], (8, 4, 8)),
    (25, ["-XX:+UseParallelGC"], (12, 4, 8)),
]


@pytest.mark.parametrize("jdk, flags, layout", LAYOUTS, ids=str)
def test_class_totals_equal_the_jvms_own_histogram(java, tmp_path, jdk, flags, layout):
    ways = ["cache=300", "threadlocals=2", "loaders=2", *(["virtual=5"] if jdk >= 21 else [])]
    # A shared archive holds Class objects of classes that are not loaded, which no dump has.
    jvm = java("Holders", *ways, jdk=jdk, flags=[*flags, *QUICK, "-Xshare:off"])
    dump_heap(jvm, tmp_path / "first.hprof")
    before = histogram(jcmd(jvm, "GC.class_histogram"))
    # From JDK 15 on, the JVM's own gzip, which has many members.
    report = analyze(dump_heap(jvm, tmp_path / "heap", *(["-gz=1"] if jdk > 11 else [])))
    after = histogram(jcmd(jvm, "GC.class_histogram"))
    assert tuple(report["layout"].values()) == (*layout, False)
    ours = {
        row["class"]: (
            row["instances"] + row["unreachable_instances"],
            row["bytes"] + row["unreachable_bytes"],
        )
        for row in report["classes"]
    }
    steady = {name: total for name, total in after.items() if before.get(name) == total}
    assert len(steady) > 0.95 * len(after)
    if jdk == 8:  # Its dump hides the object that marks deleted JNI handles.
        count, size = ours["java.lang.Object"]
        ours["java.lang.Object"] = (count + 1, size + size // count)
    assert {name: ours.get(name) for name in steady} == steady
