"""Each export, read back by the tool that it is for."""

import json
import random
import re
import subprocess
from collections import Counter

import jsonschema
import pytest

from harness import history, naive, profiles
from harness.history import MIDNIGHT_MS, ROOT, UTC, Thread
from harness.needs import need_file, need_program
from harness.paths import SOURCE
from harness.product import Store

SELECTION = dict(service="checkout", from_=MIDNIGHT_MS - 4_321_000, to=MIDNIGHT_MS + 777_000)


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return history.build(Store(tmp_path_factory.mktemp("past") / "jstrata.db"), seed=2)


def export(store, format_, *flags, **selection):
    for name, value in selection.items():
        flags += ("--" + name.rstrip("_").replace("_", "-"), value)
    return store.run("export", "--format", format_, *flags, env=UTC).stdout


def test_collapsed(past):
    rng = random.Random(1)
    for _ in range(8):
        selection = history.random_selection(rng, past)
        lines = [line.split(" ") for line in export(past, "collapsed", **selection).splitlines()]
        expected = profiles.stack_weights(profiles.busy_samples(past, **selection))
        assert sorted((tuple(s.split(";")), int(ms)) for s, ms in lines) == sorted(expected.items())


def test_pprof_as_go_reads_it(past, tmp_path):
    path = tmp_path / "wall.pb.gz"
    export(past, "pprof", "-o", path, **SELECTION)
    assert path.read_bytes()[:2] == b"\x1f\x8b"
    command = [need_program("go"), "tool", "pprof", "-raw", path]
    read = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "samples/count wall/nanoseconds" in read.stdout and read.stderr == ""

    listed, rest = read.stdout.split("\nLocations\n")
    places = {
        number: f"{method}:{line}" if line != "0" else method
        for number, method, line in re.findall(r"(\d+): 0x0 M=1 (\S+) [^:]*:(\d+)", rest)
    }
    got, expected = Counter(), Counter()
    pattern = r"(\d+) +(\d+): ([\d ]+)\n +activity:\[(\w+)\] pool:\[(\S+)\] state:\[(\w+)\]"
    for count, nanoseconds, stack, *labels in re.findall(pattern, listed):
        key = (*labels, *(places[number] for number in stack.split()[::-1]))
        got.update({(key, "samples"): int(count), (key, "ns"): int(nanoseconds)})
    for row in profiles.busy_samples(past, **SELECTION):
        key = (row["activity"], row["pool"], row["state"], *profiles.path(row["frames"], "line"))
        expected.update({(key, "samples"): 1, (key, "ns"): row["weight_ms"] * 10**6})
    assert got == expected


def test_pprof_lasts_as_long_as_its_dumps(store, tmp_path):
    threads = [Thread(1, "t", [ROOT])]
    history.import_dumps(store, [(MIDNIGHT_MS + 5000 * n, threads) for n in (1, 2, 3)])
    export(store, "pprof", "-o", tmp_path / "p", activity="all")
    command = [need_program("go"), "tool", "pprof", "-top", tmp_path / "p"]
    assert "Duration: 15s, Total samples = 15s" in subprocess.check_output(command, text=True)


def test_speedscope_fits_its_schema(past):
    schema = need_file(SOURCE / "web/node_modules/speedscope/dist/release/file-format-schema.json")
    document = json.loads(export(past, "speedscope", by="line", **SELECTION))
    jsonschema.validate(document, json.loads(schema.read_text()))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    (profile,) = document["profiles"]
    stacks = [tuple(names[index] for index in sample) for sample in profile["samples"]]
    expected = profiles.stack_weights(profiles.busy_samples(past, **SELECTION), "line")
    assert dict(zip(stacks, profile["weights"], strict=True)) == expected
    assert (profile["unit"], profile["endValue"]) == ("milliseconds", sum(expected.values()))


def test_flamegraph_pl_draws_the_collapsed_stacks(past):
    script = need_file("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    stacks = export(past, "collapsed", **SELECTION)
    drawn = subprocess.run(["perl", script], input=stacks, capture_output=True, text=True)
    assert (drawn.returncode, drawn.stderr) == (0, "")
    boxes = re.findall(r"<title>(\S+) \(([\d,]+) samples", drawn.stdout)
    tree = profiles.tree(profiles.busy_samples(past, **SELECTION))
    expected = Counter((names[-1], f"{times['total_ms']:,}") for names, times in tree.items())
    assert Counter(box for box in boxes if box[0] != "all") == expected


def test_a_search_narrows_an_export(past):
    whole = export(past, "collapsed").splitlines()
    found = export(past, "collapsed", search="Cart#total ").splitlines()
    assert found == [line for line in whole if "Cart.total" in line] != []
    (profile,) = json.loads(export(past, "speedscope", search="Cart.total"))["profiles"]
    assert profile["endValue"] == sum(int(line.split()[-1]) for line in found)


def threads_at(store, time_ms, **where):
    where |= dict(from_=time_ms, to=time_ms + 1)
    waits = {row["thread_id"]: row for row in naive.dumps(store, view="lock_waits", **where)}
    return {
        row["thread_name"]: (
            [row[key] for key in ("state", "activity", "os_tid")],
            [
                (each["method"], each["file"], each["line"], each["native"])
                for each in row["frames"]
            ],
            [waits.get(row["thread_id"], {}).get(key) for key in ("lock_class", "owner_thread_id")],
        )
        for row in naive.samples(store, **where)
    }


def reimported(store, text):
    result = store.run("import", "-", input=text, env=UTC)
    assert "cut off" not in result.stderr
    return store


def test_jstack_text_imports_again(past, store):
    time_ms = past.value("SELECT time_ms FROM lock_waits WHERE jvm_id = 1 AND owner_thread_id")
    reimported(store, export(past, "jstack", jvm_id=1, at=time_ms + 400))
    assert threads_at(store, time_ms) == threads_at(past, time_ms, jvm_id=1)


def test_jstack_text_keeps_jvms_apart(past, store):
    reimported(store, export(past, "jstack", service="checkout", at=MIDNIGHT_MS, window="1h"))
    assert store.value("SELECT count(DISTINCT jvm_id) FROM dumps") == 2
    assert "no dump" in past.run("export", "--format", "jstack", "--at", 1, status=1).stderr


def test_a_snapshot_serves_the_same_tree(past, serve, tmp_path):
    snapshot = Store(tmp_path / "snapshot.db")
    export(past, "snapshot", "-o", snapshot.path, **SELECTION)
    assert {row["service"] for row in snapshot.rows("SELECT service FROM jvms")} == {"checkout"}
    nodes = serve(of=snapshot).api("tree", activity="all", limit=200000)["nodes"]
    samples = profiles.busy_samples(past, activity="all", **SELECTION)
    assert profiles.tallies(nodes) == profiles.tree(samples)


def test_names_stay_text(store):
    method = "a.B.<script><!--;x"
    thread = Thread(1, "t", [f"{method}(B.java:1)", ROOT])
    history.import_dumps(store, [(MIDNIGHT_MS, [thread])], service="</script>")
    data = re.search(r'type="application/json"[^>]*>([^<]*)</script>', export(store, "html"))[1]
    report = json.loads(data)
    assert report["title"] == "</script>"
    assert [node["name"] for node in report["tree"]["nodes"]] == ["java.lang.Thread.run", method]
    assert export(store, "collapsed") == "java.lang.Thread.run;a.B.<script><!--,x 1000\n"


def test_downloads_equal_the_command(past, serve, tmp_path):
    server = serve(of=past)
    for format_ in ("collapsed", "pprof", "speedscope", "html", "jstack", "snapshot"):
        status, headers, content = server.request(f"/api/v1/export?format={format_}&service=search")
        assert status == 200 and 'attachment; filename="search.' in headers["Content-Disposition"]
        path = tmp_path / format_
        past.run("export", "--format", format_, "--service", "search", "-o", path)
        assert content == path.read_bytes()


def test_refusals_lose_nothing(past, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("kept")
    for flags, status, message in [
        (["--format", "snapshot", "-o", past.path], 2, "is the store itself"),
        (["-o", kept], 2, "format must be collapsed"),
        (["--format", "pprof", "--baseline-from", 0, "-o", kept], 2, "cannot hold a comparison"),
        (["--format", "snapshot", "--to", 1, "-o", kept], 1, "the selection is empty"),
        (["--format", "collapsed", "-o", tmp_path / "no/such"], 1, "No such file or directory"),
    ]:
        assert message in past.run("export", *flags, status=status).stderr
    assert kept.read_text() == "kept" and past.value("SELECT count(*) FROM jvms") == 3
