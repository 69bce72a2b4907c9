"""What `tree` and `hotspots` print, and how selections are written."""

import csv
import io
import os
import time

import pytest

from harness import history
from harness.history import IDLE, MIDNIGHT_MS, ROOT, Thread, frame
from harness.product import Store, jstrata


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("shop") / "jstrata.db")
    serving = [frame("shop.Front.handle", 10), ROOT]
    threads = [
        Thread(1, "web-1", [frame("shop.Cart.total", 20)] + serving, holds_lock=True),
        Thread(2, "web-2", [frame("shop.Stock.take", 30)] + serving, "BLOCKED"),
        Thread(3, "web-3\x1b[2J", [frame("shop.Stock.take", 30)] + serving, "BLOCKED"),
        Thread(4, "web-4", IDLE + [ROOT], "WAITING"),
    ]
    history.import_dumps(store, [(MIDNIGHT_MS + 1000 * i, threads) for i in range(600)])
    return store


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_tree_for_people(shop):
    result = shop.run("tree", "--by", "line", env=history.UTC)
    assert lines(result) == [
        "TOTAL SHARE ± SELF SAMPLES NAME",
        "30 min 100.0% 0.32% 0 ms 1800 java.lang.Thread.run:840",
        "30 min 100.0% 0.32% 0 ms 1800 shop.Front.handle:10",
        "20 min 66.7% 3.8% 20 min 1200 ├ shop.Stock.take:30",
        "10 min 33.3% 3.8% 10 min 600 └ shop.Cart.total:20",
    ]
    assert (
        "600 dumps for 10 min of JVM time, 2024-03-05 00:00:00 to 2024-03-05 00:09:59"
        in result.stderr
    )
    assert "few dumps" in shop.run("tree", "--to", MIDNIGHT_MS + 3000).stderr


def import_bursts(store, seconds, threads):
    """Idle but for three dumps."""
    work = {100: "shop.Cart.total", 200: "shop.Cart.total", 400: "shop.Stock.take"}

    def thread(number, second):
        if second in work:
            return Thread(number, f"web-{number}", [frame(work[second], 20), ROOT])
        return Thread(number, f"web-{number}", IDLE + [ROOT], "WAITING")

    dumps = [
        (MIDNIGHT_MS + 1000 * second, [thread(number + 1, second) for number in range(threads)])
        for second in range(seconds)
    ]
    history.import_dumps(store, dumps)


@pytest.mark.parametrize(
    "seconds, threads, note", [(600, 20, "few dumps (in effect 3)"), (10100, 1, "few samples (3)")]
)
def test_idle_dumps_do_not_make_a_few_busy_ones_look_exact(store, seconds, threads, note):
    import_bursts(store, seconds, threads)
    result = store.run("hotspots", "--limit", 1)
    # Wilson's interval for 2 of 3 is 20.8% to 93.9%.
    assert " 66.7% 36.5% " in lines(result)[1] and note in result.stderr


def test_two_bursts_against_one_are_noise(store):
    import_bursts(store, 600, 20)
    ranges = ["--from", MIDNIGHT_MS + 300_000, "--baseline-from", MIDNIGHT_MS]
    assert {row["verdict"] for row in store.json("hotspots", *ranges)} == {"noise"}


@pytest.mark.parametrize("burst_at", [100, 400])
def test_a_burst_does_not_hide_a_steady_change(store, burst_at):
    def threads(second):
        methods = ["shop.Cart.total"] + ["shop.Cart.spin"] * (second >= 300)
        methods += ["shop.Web.get"] * 200 * (burst_at <= second < burst_at + 10)
        return [Thread(n + 1, f"web-{n}", [frame(m, 20), ROOT]) for n, m in enumerate(methods)]

    history.import_dumps(store, [(MIDNIGHT_MS + 1000 * i, threads(i)) for i in range(600)])
    ranges = ["--from", MIDNIGHT_MS + 300_000, "--baseline-from", MIDNIGHT_MS]
    verdicts = {row["name"]: row["verdict"] for row in store.json("hotspots", *ranges)}
    assert (verdicts["shop.Cart.spin"], verdicts["shop.Cart.total"]) == ("more", "noise")
    dropped = store.json("hotspots", "--transform", "drop:shop.Web.get")
    assert dropped == store.json("hotspots", "--frame", "Cart")


@pytest.mark.parametrize(
    "words, cause",
    [
        ("hotspots --activity blocked --activity network", "--activity is given twice"),
        ("findings --thread web", "Unknown option --thread"),
        ("heap classes --pool web", "Unknown option --pool"),
        ("captures --activity blocked", "--activity does not apply to captures"),
        ("tree --capture cpu --category jdbc", "--category does not apply to captures"),
        ("tree --instant --search Cart", "--search does not apply to --instant"),
        ("hotspots --seen --search Cart --transform drop:x", "--transform does not apply"),
        ("export --format jstack --capture cpu", "--capture does not apply to jstack"),
        ("percentiles --series threads --bins 5", "--bins needs --histogram"),
        ("percentiles --series threads --limit 5", "--limit needs --dwells"),
        ("hotspots --from 1709596830", "epoch seconds"),
    ],
)
def test_flags_are_never_passed_over(shop, words, cause):
    result = jstrata(*words.split(), status=2, env=os.environ | {"JSTRATA_DB": str(shop.path)})
    assert cause in result.stderr


def test_a_parameter_given_twice_is_refused(shop, serve):
    status, _, content = serve(of=shop).request("/api/v1/tree?pool=a&pool=b")
    assert status == 400 and b"pool" in content and b"twice" in content


def test_a_transform_that_names_nothing_says_so(shop):
    assert "drop:Cart.total matches no" in shop.run("tree", "--transform", "drop:Cart.total").stderr
    assert "matches no" not in shop.run("tree", "--transform", "drop:shop.Cart.total").stderr


def test_hot_spots_for_people_and_scripts(shop):
    assert lines(shop.run("hotspots", "--backtraces", 1, "--limit", 1))[1:] == [
        "20 min 66.7% 3.8% 20 min 1200 shop.Stock.take",
        "20 min - - - 1200 ← shop.Front.handle ← java.lang.Thread.run",
    ]
    text = shop.run("hotspots", "--method", "shop.Front.handle", "--format", "csv").stdout
    assert [(r["role"], r["name"], r["total_ms"]) for r in csv.DictReader(io.StringIO(text))] == [
        ("caller", "java.lang.Thread.run", "1800000"),
        ("method", "shop.Front.handle", "1800000"),
        ("callee", "shop.Stock.take", "1200000"),
        ("callee", "shop.Cart.total", "600000"),
    ]
    assert [row["name"] for row in shop.json("hotspots") if not row["app"]] == [
        "java.lang.Thread.run"
    ]


def test_when_a_frame_was_seen(shop):
    assert lines(shop.run("hotspots", "--seen", "--frame", "Cart", env=history.UTC))[1:] == [
        '2024-03-05 00:00:00 2024-03-05 00:09:59 10 min 600 shop.Cart.total ["shop"]'
    ]


def test_an_instant_for_people_and_scripts(shop):
    result = shop.run("tree", "--instant", "--at", "2024-03-05 00:03", env=history.UTC)
    heading, *rest = lines(result)
    assert heading == "shop (JVM 1) at 2024-03-05 00:03:00"
    assert rest[0].startswith("Threads with Java frames: 3 busy")
    assert rest[rest.index("") + 1 :][:4] == [
        "2 blocked (BLOCKED)",
        '"web-2" waits for shop.stock.Stock, held by "web-1"',
        '"web-3\\u001b[2J" waits for shop.stock.Stock, held by "web-1"',
        "at shop.Stock.take(Stock.java:30)",
    ]
    rows = csv.DictReader(io.StringIO(shop.run("tree", "--instant", "--format", "csv").stdout))
    assert [row["activity"] for row in rows][:4] == ["blocked", "blocked", "running", "idle"]


@pytest.mark.parametrize(
    "flags, seconds",
    [
        (["--from", "2024-03-05T00:09:00Z"], 60),
        (["--from", "2024-03-05T00:09Z"], 60),
        (["--from", "2024-03-05T01:09"], 60),
        (["--from", "2024-03-05 01:09:00.001"], 59),
        (["--from", "2024-03-04T19:09-05:00"], 60),
        (["--from", "2024-03-05", "--to", MIDNIGHT_MS + 5000], 5),
        (["--at", "2024-03-05T01:05"], 120),
        (["--at", "2024-03-05T01:05", "--window", "10s"], 10),
        (["--to", "-15m"], 600),
        (["--window", "1h"], 0),
    ],
)
def test_ways_to_write_a_range(shop, flags, seconds):
    env = os.environ | {"TZ": "CET-1"}
    text = shop.run("export", "--format", "collapsed", "--thread", "web-1", *flags, env=env).stdout
    assert sum(int(line.split()[-1]) for line in text.splitlines()) == seconds * 1000


def test_a_clock_time_is_the_latest_such(store):
    now = int(time.time()) // 60 * 60

    def clock(minutes):
        return time.strftime("%H:%M", time.gmtime(now + 60 * minutes))

    threads = [Thread(1, "t", [ROOT])]
    history.import_dumps(store, [((now - 60 * i) * 1000, threads) for i in range(1440, 0, -1)])

    def dumps(*flags):
        return lines(store.run("hotspots", *flags, env=history.UTC))[1].split()[-2]

    assert dumps("--from", clock(-5)) == "5"
    assert dumps("--from", clock(30), "--to", clock(37)) == "7"
    assert dumps("--from", clock(-5), "--to", clock(30)) == "5"


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["--from", "yesterday"], 2, 'from: "yesterday" is not a time'),
        (["--at", "25:00"], 2, "is not a time"),
        (["--from", "-1m", "--to", "-2m"], 2, "is later than to"),
        (["--from", "-1m", "--at", "now"], 2, "either from and to, or at and window"),
        (["--window", "0s"], 2, "window"),
        (["--thread", "("], 2, "thread: "),
        (["--activity", "busy"], 2, '"busy" is not one of running'),
        (["--by", "file"], 2, "line, method, app, class, package"),
        (["--transform", "focus"], 2, "focus:NAME"),
        (["--transform", "subtree:method:xyz"], 2, "not the id of a node"),
        (["--capture", "gc"], 2, "cpu, allocation"),
        (["--limit", "200001"], 2, "from 1 to 200000"),
        (["--service", "shp"], 1, 'no service "shp"; it has shop'),
        (["--baseline-jvm-id", "9"], 1, "no such JVM"),
    ],
)
def test_mistakes_are_named(shop, flags, status, message):
    result = shop.run("tree", *flags, status=status)
    assert message in result.stderr and result.stdout == ""


def test_queries_follow_the_rules_of_a_configuration(shop, tmp_path):
    (tmp_path / "try.rules").write_text("[database Ledger]\nshop.Cart.*\n[library]\nshop.Cart.*\n")
    config = tmp_path / "try.conf"
    config.write_text("[daemon]\nrules-file = try.rules\n")
    assert shop.json("categories") == []
    (ledger,) = shop.json("categories", "--config", config)
    assert (ledger["category"], ledger["total_ms"]) == ("Ledger", 600_000)
    assert ledger["callers"][0]["method"] == "shop.Front.handle"
    assert shop.total_ms("--category", "Ledger", "--config", config) == 600_000

    parked = [Thread(1, "web-1", IDLE[:1] + [frame("shop.Front.handle"), ROOT], "WAITING")]
    store = Store(tmp_path / "parked.db")
    history.import_dumps(store, [(MIDNIGHT_MS, parked)])
    (tmp_path / "try.rules").write_text("[network]\nshop.Front.handle\n")
    (root, *_) = store.json("tree", "--activity", "network", "--config", config)
    assert root["total_ms"] == 1000
    assert store.value("SELECT count(*) FROM samples WHERE activity = 'network'") == 0


def test_hotspots_by_app_give_waits_to_the_application(store):
    waiting = IDLE[:1] + [frame("java.util.concurrent.FutureTask.get")]
    threads = [
        Thread(1, "a", waiting + [frame("shop.Cart.total"), frame("shop.Front.handle")], "WAITING"),
        Thread(2, "b", waiting + [frame("shop.Front.handle"), ROOT], "WAITING"),
        Thread(3, "c", [frame("java.util.zip.Deflater.deflate"), ROOT]),
    ]
    history.import_dumps(store, [(MIDNIGHT_MS, threads)])
    assert "--by app" in store.run("hotspots", "--activity", "all").stderr
    rows = store.json("hotspots", "--by", "app", "--activity", "all")
    assert {row["name"]: (row["self_ms"], row["total_ms"]) for row in rows} == {
        "shop.Front.handle": (1000, 2000),
        "shop.Cart.total": (1000, 1000),
        "[no application frame]": (1000, 1000),
    }
