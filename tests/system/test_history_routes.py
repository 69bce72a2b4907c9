"""What the UI draws over time equals a naive computation over the public views."""

import random
import shutil
from collections import Counter, defaultdict

import pytest

from harness import history, naive, private_tables
from harness.history import HOUR_MS, MIDNIGHT_MS, MINUTE_MS, Thread, frame
from harness.product import Store


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    store = history.build(Store(tmp_path_factory.mktemp("history") / "jstrata.db"), seed=5)
    private_tables.add_ticks(store, seed=5)
    return store


def selections(store, count=6):
    rng = random.Random(1)
    return [{}] + [history.random_selection(rng, store) for _ in range(count)]


def close(number):
    return pytest.approx(number, rel=1e-5)


def weigh(rows, key):
    weights = Counter()
    for row in rows:
        weights[key(row)] += row["weight_ms"]
    return weights


def bucket_in(axis):
    return lambda row: (row["time_ms"] - axis["from_ms"]) // axis["step_ms"]


def values_of(timeline, name):
    return next(each["values"] for each in timeline["series"] if each["name"] == name)


def workers(count):
    return [Thread(n + 1, f"worker-{n}", [frame("shop.Cart.total")]) for n in range(count)]


def at_seconds(seconds, threads):
    return [(MIDNIGHT_MS + 1000 * second, threads) for second in seconds]


@pytest.mark.parametrize("by", ["activity", "pool", "category"])
def test_timeline_of_one_jvm(recorded, serve, by):
    server, rng, compared = serve(of=recorded), random.Random(2), 0
    for selection in selections(recorded):
        selection = {k: v for k, v in selection.items() if k != "service"}
        selection["jvm_id"] = rng.randint(1, 3)
        timeline = server.api("timeline", by=by, points=rng.choice([3, 40, 900]), **selection)
        bucket, dumps = bucket_in(timeline), naive.dumps(recorded, **selection)
        samples = naive.samples(recorded, **selection)
        samples = [s for s in samples if "activity" in selection or s["activity"] != "idle"]
        thread_ms = weigh(samples, lambda sample: (sample[by], bucket(sample)))
        assert {n: dumps for n, dumps in enumerate(timeline["dumps"]) if dumps} == Counter(
            map(bucket, dumps)
        )
        for name in {sample[by] for sample in samples} - {None}:
            for index, jvm_ms in weigh(dumps, bucket).items():
                assert values_of(timeline, name)[index] == close(thread_ms[name, index] / jvm_ms)
                compared += 1
    assert compared > 100


def test_a_stretched_interval_is_no_gap_and_a_gap_is(store, serve):
    history.import_dumps(store, at_seconds([0, 1, 2, 3, 6, 7, 30, 31], workers(2)))
    server = serve()
    values = values_of(server.api("timeline", step="1s"), "running")
    assert values == [2] * 8 + [None] * 21 + [2] * 3
    lanes = {each["name"]: each["lane"] for each in server.api("threads", step="1s")["threads"]}
    assert lanes["worker-0"] == "".join("r" if value else "." for value in values)


@pytest.mark.parametrize("second_start, mean", [(0, 4 + 2), (21, (4 + 2) / 2)])
def test_jvms_add_up_only_while_they_run_together(store, serve, second_start, mean):
    history.import_dumps(store, at_seconds(range(20), workers(4)), jvm=1)
    history.import_dumps(
        store, at_seconds(range(second_start, second_start + 20), workers(2)), jvm=2
    )
    assert values_of(serve().api("timeline", step="1m"), "running") == [mean]


def test_expired_samples_leave_hourly_means(recorded, store, serve):
    shutil.copy(recorded.path, store.path)
    private_tables.expire(store, MIDNIGHT_MS)
    whole, expired = serve(of=recorded), serve()
    for route, key in [("timeline", "series"), ("metrics", "metrics")]:
        answer = expired.api(route, jvm_id=2, step="1m")
        assert answer["step_ms"] == HOUR_MS
        assert answer[key] == whole.api(route, jvm_id=2, step="1h")[key]
    assert expired.api("timeline")["rollups_until_ms"] == MIDNIGHT_MS


def test_lanes(recorded, serve):
    server = serve(of=recorded)
    for selection in selections(recorded):
        answer = server.api("threads", points=50, **selection)
        threads = defaultdict(list)
        for sample in naive.samples(recorded, **selection):
            threads[sample["jvm_id"], sample["thread_id"]].append(sample)
        assert answer["total"] == len(answer["threads"]) == len(threads)
        for lane in answer["threads"]:
            samples, bucket = threads[lane["jvm_id"], lane["thread_id"]], bucket_in(answer)
            assert (lane["name"], lane["samples"]) == (samples[0]["thread_name"], len(samples))
            assert (lane["cpu_us"] or 0) == sum(sample["cpu_us"] or 0 for sample in samples)
            assert lane["busy_ms"] == weigh(samples, lambda s: s["activity"] != "idle")[True]
            weights = weigh(samples, lambda sample: (bucket(sample), sample["activity"][0]))
            for (index, _), weight in weights.items():
                assert weights[index, lane["lane"][index]] >= weight
    busiest = server.api("threads", limit=3)["threads"]
    everyone = sorted(lane["busy_ms"] for lane in server.api("threads")["threads"])
    assert sorted(lane["busy_ms"] for lane in busiest) == everyone[-3:]


def test_locks(recorded, serve):
    server, compared = serve(of=recorded), 0
    everyone = {(s["dump_id"], s["thread_id"]): s for s in naive.samples(recorded)}
    for selection in selections(recorded):
        chosen = {(s["dump_id"], s["thread_id"]) for s in naive.samples(recorded, **selection)}
        waits = naive.dumps(recorded, view="lock_waits")
        waits = [wait for wait in waits if (wait["dump_id"], wait["thread_id"]) in chosen]
        # The history has one lock, which many methods wait for.
        locks = server.api("locks", **selection)["locks"]
        assert len(locks) == bool(waits)
        for lock in locks:
            queues = Counter(wait["dump_id"] for wait in waits)
            assert (lock["lock_class"], lock["samples"]) == ("shop.stock.Stock", len(waits))
            assert (lock["dumps"], lock["max_waiters"]) == (len(queues), max(queues.values()))
            holders = [everyone.get((w["dump_id"], w["owner_thread_id"])) for w in waits]
            caused = weigh(filter(None, holders), lambda s: (s["stack_id"], s["pool"]))
            assert lock["wait_ms"] == sum(wait["weight_ms"] for wait in waits)
            assert lock["unknown_holder_ms"] == lock["wait_ms"] - sum(caused.values())
            assert [h["total_ms"] for h in lock["holders"]] == [
                ms for _, ms in caused.most_common(5)
            ]
            compared += len(lock["holders"])
    assert compared > 10


def test_a_holder_that_the_dump_does_not_name_is_unknown(store, serve):
    waiter = Thread(1, "waiter", [frame("shop.Stock.take")], "BLOCKED")
    frames = [frame("shop.Stock.reload"), frame("shop.Main.run")]
    holder = Thread(2, "holder", frames, holds_lock=True)
    history.import_dumps(store, at_seconds([0], [waiter]) + at_seconds([1, 2], [waiter, holder]))
    (lock,) = serve().api("locks", thread="waiter")["locks"]
    assert (lock["wait_ms"], lock["unknown_holder_ms"]) == (3000, 1000)
    assert [(each["thread_name"], each["lock_depth"]) for each in lock["holders"]] == [
        ("holder", 0)
    ]


def check_threads_in(row, samples, dumps):
    counts = Counter(sample["dump_id"] for sample in samples)
    weights = weigh(dumps, lambda dump: counts[dump["dump_id"]])
    total = sum(weights.values())
    assert (row["total_ms"], row["samples"]) == (sum(s["weight_ms"] for s in samples), len(samples))
    assert row["mean"] == close(row["total_ms"] / total)
    for name, percent in [("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)]:
        up_to = {v: sum(w for u, w in weights.items() if u <= v) for v in weights}
        assert row[name] == min(v for v in weights if up_to[v] * 100 >= percent * total)


def test_categories_by_nearest_application_frame(recorded, serve):
    def caller(sample):
        own = [
            (f["method"], f["line"]) for f in sample["frames"] if f["method"].startswith("shop.")
        ]
        return own[-1] if own else (None, None)

    server = serve(of=recorded)
    for selection in selections(recorded):
        dumps, samples = naive.dumps(recorded, **selection), naive.samples(recorded, **selection)
        categories = server.api("categories", **selection)["categories"]
        assert {each["category"] for each in categories} == {s["category"] for s in samples} - {
            None
        }
        for category in categories:
            inside = [sample for sample in samples if sample["category"] == category["category"]]
            check_threads_in(category, inside, dumps)
            assert len(category["callers"]) == len(set(map(caller, inside)))
            for row in category["callers"]:
                place = row["method"], row["line"]
                check_threads_in(row, [s for s in inside if caller(s) == place], dumps)
            for row in category["methods"]:
                check_threads_in(row, [s for s in inside if caller(s)[0] == row["method"]], dumps)
                assert row["lines"] == [
                    line for line in category["callers"] if line["method"] == row["method"]
                ]
            assert len(category["methods"]) == category["method_count"]
            assert sum(row["total_ms"] for row in category["methods"]) == category["total_ms"]
    categories = recorded.json("categories")
    assert categories == server.api("categories")["categories"]
    heaviest = categories[0]["callers"][0]
    assert frame(heaviest["method"], heaviest["line"]) in recorded.run("categories").stdout


def test_waiting_for_a_future_is_counted_apart(store, serve):
    join = history.PARK + [frame("java.util.concurrent.CompletableFuture.join")]
    client = [frame("jdk.internal.net.http.HttpClientImpl.send")]
    threads = [
        Thread(1, "web-1", [*join, frame("shop.Quotes.fetch"), history.ROOT], "WAITING"),
        Thread(2, "web-2", [*join, *client, frame("shop.Rates.fetch"), history.ROOT], "WAITING"),
        Thread(3, "web-3", [*join, frame("shop.Quotes.fetch"), history.ROOT], "WAITING"),
    ]
    history.import_dumps(store, at_seconds([0, 1, 2], threads))
    server = serve()
    answer = server.api("categories")
    rows = [*answer["categories"], answer["futures"]]
    assert [(row["methods"][0]["method"], row["total_ms"]) for row in rows] == [
        ("shop.Rates.fetch", 3000),
        ("shop.Quotes.fetch", 6000),
    ]
    assert store.json("categories") == rows[::-1]
    timeline = server.api("timeline", by="category", step="1m")
    assert (timeline["futures"], [row["values"] for row in timeline["series"]]) == ([2], [[1]])
    assert [row["max"] for row in server.api("percentiles", series="futures", step="1m")] == [2]


@pytest.mark.parametrize("step", ["7m", "2h"])
def test_metrics(recorded, serve, step):
    answer = serve(of=recorded).api("metrics", step=step)
    assert [metric["name"] for metric in answer["metrics"]] == ["heap_used_bytes", "gc_pause_us"]
    heap, gc = answer["metrics"]
    buckets = defaultdict(list)
    for tick in naive.dumps(recorded, view="metrics"):
        buckets[tick["name"], bucket_in(answer)(tick)].append((tick["value"], tick["weight_ms"]))
    for index in range(len(heap["mean"])):
        levels, pauses = buckets[heap["name"], index], buckets[gc["name"], index]
        mean = levels and sum(v * w for v, w in levels) / sum(w for _, w in levels)
        rate = pauses and sum(v for v, _ in pauses) * 1000 / sum(w for _, w in pauses)
        assert heap["mean"][index] == (close(mean) if levels else None)
        assert heap["max"][index] == (max(levels)[0] if levels else None)
        assert gc["mean"][index] == (close(rate) if pauses else None)


def test_a_step_between_two_ticks_is_no_gap(store, serve):
    history.import_dumps(store, at_seconds([0, 2, 4, 6, 60], workers(1)))
    private_tables.add_ticks(store, seed=1)
    spanned = serve().api("metrics", step="1s")["spanned"]
    assert [second for second, flag in enumerate(spanned) if flag] == [0, 1, 2, 3, 4, 5, 58, 59]


def test_symptoms_follow_their_cause(store, serve):
    history.import_dumps(store, at_seconds(range(3), workers(1)))
    findings = [
        ("old", 1, 2, None),
        ("symptom", 9, None, "cause"),
        ("recent", 20, 21, None),
        ("cause", 5, 12, None),
    ]
    private_tables.set_findings(
        store,
        [
            (key, MIDNIGHT_MS + start, end and MIDNIGHT_MS + end, cause, f"{key}\x1b")
            for key, start, end, cause in findings
        ],
    )
    rows = store.json("findings")
    assert [row["summary"][:-1] for row in rows] == ["cause", "symptom", "recent", "old"]
    assert rows[1]["cause_id"] == rows[0]["finding_id"]
    assert rows == serve().api("findings")
    assert store.json("findings", "--from", MIDNIGHT_MS + 13, "--to", MIDNIGHT_MS + 20) == [rows[1]]
    lines = store.run("findings", "--finding-id", rows[0]["finding_id"]).stdout.splitlines()
    assert [line for line in lines if line.endswith(("001b", "()"))] == [
        r"  cause\u001b",
        "      at a.B.c()",
        r"      symptom\u001b",
        "          at a.B.c()",
    ]


def test_jvms_overview_and_markers(store, serve, tmp_path):
    history.import_dumps(store, at_seconds(range(0, 7200, 60), workers(3)))
    private_tables.add_ticks(store, seed=1)
    private_tables.add_one_of_everything(store, MIDNIGHT_MS)
    private_tables.set_findings(store, [("open", MIDNIGHT_MS, None, None, "stuck")])
    config = tmp_path / "jstrata.conf"
    config.write_text("[service shop]\nsource-url = idea://open?file={path}\n")
    server = serve("--config", config)

    (jvm,) = server.api("jvms")
    last_ms = MIDNIGHT_MS + 119 * MINUTE_MS
    assert (jvm["first_ms"], jvm["last_ms"], jvm["imported"]) == (MIDNIGHT_MS, last_ms, True)
    assert jvm["source_url"] == "idea://open?file={path}"
    overview = server.api("overview")
    (service,) = overview["services"]
    assert (service["service"], service["open_findings"]) == ("shop", 1)
    assert service["busy"][1:] == [3] * 60
    heap = "SELECT value FROM metrics WHERE name = 'heap_used_bytes' AND time_ms = ?"
    assert service["heap_used_bytes"] == store.value(heap, last_ms)

    timeline = server.api("timeline")
    assert timeline["findings"] == overview["findings"] != []
    assert "deploy" in [event["text"] for event in timeline["events"]]
    assert len(timeline["captures"]) == 1
    later = server.api("timeline", from_=MIDNIGHT_MS + HOUR_MS, to=last_ms)
    assert (later["events"], later["captures"], len(later["findings"])) == ([], [], 1)


def test_empty_ranges_and_wrong_requests(recorded, serve):
    server = serve(of=recorded)
    for ends in [{"from_": "2030-01-01"}, {"to": "2001-01-01"}]:
        assert server.api("timeline", **ends)["dumps"] == []
        assert server.api("percentiles", series="busy", **ends) == []
        assert server.api("histogram", series="busy", **ends)["p50"] is None
        for route in ["threads", "locks", "categories", "metrics"]:
            assert server.api(route, **ends)[route] == []
    assert "limit of 5000 buckets" in server.api("timeline", step="1s", status=400)["error"]
    assert "not a metric" in server.api("metrics", names="heap", status=400)["error"]
    server.api("timeline", service="absent", status=404)
