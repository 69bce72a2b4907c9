"""Trees, hot spots and instants, held against a naive computation over the samples view."""

import random
import re
from collections import Counter, defaultdict
from itertools import groupby

import pytest

from harness import history, naive, profiles
from harness.history import MIDNIGHT_MS, ROOT, Thread, frame
from harness.product import Store

GROUPINGS = ["line", "method", "class", "package"]
WHOLE = 200000
TOTAL = "shop.cart.Cart.total"


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return history.build(Store(tmp_path_factory.mktemp("past") / "jstrata.db"), seed=1)


@pytest.fixture
def api(serve, past):
    return serve(of=past).api


def cases(past, seed, count):
    rng = random.Random(seed)
    return [(rng, history.random_selection(rng, past), rng.choice(GROUPINGS)) for _ in range(count)]


def test_the_history_has_what_the_properties_need(past):
    assert past.value("SELECT count(DISTINCT activity) FROM samples") == 7
    assert past.value("SELECT count(DISTINCT weight_ms) FROM dumps") > 10
    assert past.value("SELECT count(*) FROM events WHERE kind = 'gap'") > 3
    assert past.value("SELECT count(*) FROM jvms") == 3
    assert past.value("SELECT (max(time_ms) - min(time_ms)) / 86400000.0 FROM dumps") > 2.25


def test_trees_equal_the_naive_ones(api, past):
    for rng, selection, by in cases(past, 1, 40):
        inverted = rng.randint(0, 1)
        answer = api("tree", by=by, inverted=inverted, limit=WHOLE, **selection)
        samples = profiles.busy_samples(past, **selection)
        assert profiles.tallies(answer["nodes"]) == profiles.tree(samples, by, inverted), selection

        weights = [dump["weight_ms"] for dump in naive.dumps(past, **selection)]
        effective = sum(weights) ** 2 / (sum(weight**2 for weight in weights) or 1)
        assert (answer["dumps"], answer["jvm_ms"]) == (len(weights), sum(weights))
        assert answer["effective_samples"] == pytest.approx(effective)
        assert answer["total_ms"] == sum(sample["weight_ms"] for sample in samples)
        for node in answer["nodes"]:
            assert node["share"] == pytest.approx(node["total_ms"] / answer["total_ms"])


def test_hot_spots_count_recursion_once(api, past):
    for _, selection, by in cases(past, 2, 15):
        spots = api("hotspots", by=by, backtraces=100, **selection)["hotspots"]
        samples = profiles.busy_samples(past, **selection)
        expected = profiles.hotspots(samples, by)
        assert {spot["name"]: profiles.times_of(spot) for spot in spots} == expected, selection
        selves = [spot["self_ms"] for spot in spots]
        assert selves == sorted(selves, reverse=True)
        assert profiles.stack_weights(samples, by) == {
            (*trace["frames"][::-1], spot["name"]): trace["total_ms"]
            for spot in spots
            for trace in spot["backtraces"]
        }


def test_callers_and_callees(api, past):
    samples = profiles.busy_samples(past)
    for method in history.APP_METHODS:
        callers, callees = Counter(), Counter()
        for names, weight in profiles.stack_weights(samples).items():
            calls = set(zip(names, names[1:]))
            callers.update({outer: weight for outer, inner in calls if inner == method})
            callees.update({inner: weight for outer, inner in calls if outer == method})
        answer = api("hotspots", method=method)
        assert [spot["name"] for spot in answer["hotspots"]] == [method]
        assert {row["name"]: row["total_ms"] for row in answer["callers"]} == callers
        assert {row["name"]: row["total_ms"] for row in answer["callees"]} == callees


def transformed(frames, step):
    verb, _, argument = step.partition(":")
    hits = [
        index
        for index, each in enumerate(frames)
        if argument in [profiles.name(each, by) for by in GROUPINGS]
    ]
    if verb == "focus":
        return frames[hits[0] :] if hits else []
    if verb == "callers":
        return frames[: hits[-1] + 1] if hits else []
    if verb == "drop":
        return [] if hits else frames
    if verb == "merge":
        rest = [each for index, each in enumerate(frames) if index not in hits]
        return rest or [{"method": "[no caller]"}] * bool(frames)
    if verb == "fold":
        runs = groupby(frames, lambda each: each["method"].startswith(argument + "."))
        stand_in = [{"method": argument + ".*"}]
        return [each for folded, run in runs for each in (stand_in if folded else run)]
    runs = groupby(frames, lambda each: re.fullmatch(r"shop\..*\w", each["method"]) is not None)
    return [each for own, run in runs for each in list(run)[: None if own else 1]]


def test_transforms_apply_in_order(api, past):
    names = history.APP_METHODS + ["shop.cart", "shop.web.Front", TOTAL + ":2"]
    steps = [f"{verb}:{name}" for verb in ("focus", "callers", "merge", "drop") for name in names]
    steps += ["fold:org.apache", "fold:shop.cart", "fold:shop.ca", "fold-libraries"] * 4
    samples = profiles.busy_samples(past, jvm_id=3)
    for rng, _, by in cases(past, 3, 40):
        chosen = rng.sample(steps, rng.randint(1, 3))
        stacks = {sample["stack_id"]: sample["frames"] for sample in samples}
        for step in chosen:
            stacks = {stack_id: transformed(frames, step) for stack_id, frames in stacks.items()}
        left = [sample | {"frames": stacks[sample["stack_id"]]} for sample in samples]
        answer = api("tree", jvm_id=3, by=by, limit=WHOLE, transform=";".join(chosen))
        assert profiles.tallies(answer["nodes"]) == profiles.tree(left, by), chosen
        assert answer["selected_ms"] == sum(sample["weight_ms"] for sample in samples)


@pytest.mark.parametrize("by", ["line", "package"])
def test_focus_on_a_subtree(api, by):
    whole = profiles.by_path(api("tree", by=by, limit=WHOLE)["nodes"])
    root = next(names for names in whole if len(names) == 3)
    answer = api("tree", by=by, limit=WHOLE, transform=f"subtree:{by}:{whole[root]['id']}")
    assert profiles.tallies(answer["nodes"]) == {
        names[2:]: profiles.times_of(node) for names, node in whole.items() if names[:3] == root
    }


@pytest.mark.parametrize("inverted", [0, 1])
def test_a_pruned_tree_sends_the_rest_on_demand(api, inverted):
    whole = profiles.by_path(api("tree", inverted=inverted, limit=WHOLE)["nodes"])
    known = profiles.by_path(api("tree", inverted=inverted, limit=25)["nodes"])
    assert len(known) == 25
    lightest = min(node["total_ms"] for node in known.values())
    assert all(node["total_ms"] <= lightest for names, node in whole.items() if names not in known)

    sent = Counter(names[:-1] for names in known)
    for names, node in list(known.items()):
        if node["children"] > sent[names]:
            below = api("tree", inverted=inverted, node=node["id"], limit=WHOLE)
            assert below["children"] == node["children"]
            known |= profiles.by_path(below["nodes"], above=names)
    for names, node in known.items():
        assert node | {"parent": 0} == whole[names] | {"parent": 0}
    assert set(known) == {names for names in whole if names[:1] in known}
    api("tree", node="1234", status=404)


def test_search_keeps_the_stacks_that_match(api, past):
    answer = api("tree", search="cart.TOTAL", limit=WHOLE)
    samples = profiles.busy_samples(past, frame=TOTAL)
    assert profiles.tallies(answer["nodes"]) == profiles.tree(samples)
    assert answer["matched_ms"] == sum(sample["weight_ms"] for sample in samples)
    assert {node["name"] for node in answer["nodes"] if "match" in node} == {TOTAL}


def test_a_method_points_to_its_hottest_line(store):
    # Line 7 has the most time, though line 9 has the heaviest single stack.
    stacks = [[frame(f"a.B.leaf{n}"), frame("a.A.run", 7)] for n in range(3)]
    stacks += [[frame("a.B.big"), frame("a.A.run", 9)]] * 2
    threads = [Thread(n, f"t-{n}", stack) for n, stack in enumerate(stacks, 1)]
    history.import_dumps(store, [(MIDNIGHT_MS, threads)])
    for command in ["tree", "hotspots"]:
        assert [row["line"] for row in store.json(command) if row["name"] == "a.A.run"] == [7]


def test_comparisons_are_per_jvm_second(api, past):
    for selection, baseline, parameters in [
        (
            dict(service="checkout", from_=MIDNIGHT_MS + 77),
            dict(service="checkout", from_=0, to=MIDNIGHT_MS + 77),
            dict(baseline_from=0),
        ),
        (
            dict(service="checkout", to=MIDNIGHT_MS, pool="batch-*"),
            dict(service="search", to=MIDNIGHT_MS, pool="batch-*"),
            dict(baseline_service="search"),
        ),
        (dict(jvm_id=1, from_=MIDNIGHT_MS), dict(jvm_id=2), dict(baseline_jvm_id=2)),
    ]:
        nodes = profiles.by_path(api("tree", limit=WHOLE, **selection, **parameters)["nodes"])
        rates = defaultdict(lambda: [0, 0])
        for side, chosen in enumerate([selection, baseline]):
            seconds = sum(dump["weight_ms"] for dump in naive.dumps(past, **chosen)) / 1000
            for names, times in profiles.tree(profiles.busy_samples(past, **chosen)).items():
                rates[names][side] = times["total_ms"] / seconds
        assert set(nodes) == set(rates)
        for names, (now, before) in rates.items():
            got = [nodes[names][key] for key in ("rate", "baseline_rate", "change")]
            assert got == pytest.approx([now, before, now - before])


def test_a_real_change_is_told_from_noise(store):
    rng = random.Random(4)

    def threads(costly):
        odds = {"a.A.steady": 3, "a.A.level": 3, "a.A.grown": costly, "a.A.shrunk": 5 - costly}
        methods = rng.choices(list(odds), odds.values(), k=4)
        return [Thread(i, f"t-{i}", [frame(method), ROOT]) for i, method in enumerate(methods, 1)]

    times = range(MIDNIGHT_MS - 300_000, MIDNIGHT_MS + 300_000, 1000)
    history.import_dumps(store, [(t, threads(1 if t < MIDNIGHT_MS else 4)) for t in times])

    def verdicts(span_ms):
        now = ["--from", MIDNIGHT_MS, "--to", MIDNIGHT_MS + span_ms]
        rows = store.json("hotspots", *now, "--baseline-from", MIDNIGHT_MS - span_ms)
        return {row["name"].split(".")[-1]: row["verdict"] for row in rows}

    assert verdicts(300_000) == dict(
        grown="more", shrunk="less", steady="noise", level="noise", run="noise"
    )
    assert set(verdicts(2000).values()) == {"noise"}
    assert "The baseline has no dumps" in store.run("hotspots", "--baseline-to", 1).stderr
    for row in store.json("hotspots", "--baseline-to", 1):
        assert row["rate"] > 0 and not {"baseline_rate", "change", "verdict"} & set(row)


def test_when_methods_were_seen(api, past):
    for _, selection, _ in cases(past, 5, 8):
        seen = defaultdict(list)
        regex = selection.get("frame", "")
        wanted = {
            stack_id: {each["method"] for each in frames if naive.frame_matches(regex, each)}
            for stack_id, frames in naive.stacks(past).items()
        }
        for sample in naive.samples(past, **selection):
            for method in wanted.get(sample["stack_id"], ()):
                seen[method].append(sample)
        assert {
            row.pop("method"): row for row in api("frames", limit=200, **selection)["frames"]
        } == {
            method: dict(
                total_ms=sum(sample["weight_ms"] for sample in samples),
                samples=len(samples),
                first_ms=samples[0]["time_ms"],
                last_ms=samples[-1]["time_ms"],
                exact=True,
                services=sorted({sample["service"] for sample in samples}),
            )
            for method, samples in seen.items()
        }, selection


def test_all_threads_at_an_instant(api, past):
    rng = random.Random(6)
    times = [dump["time_ms"] for dump in naive.dumps(past, jvm_id=2)]
    for index in rng.sample(range(1, len(times) - 1), 15):
        (dump,) = api("instant", jvm_id=2, at=times[index] + rng.randint(-4000, 4000))["dumps"]
        assert [dump["previous_ms"], dump["time_ms"], dump["next_ms"]] == times[
            index - 1 : index + 2
        ]
        where = dict(jvm_id=2, from_=times[index], to=times[index] + 1)
        expected = defaultdict(set)
        for row in naive.samples(past, **where):
            methods = tuple(each["method"] for each in row["frames"][::-1])
            key = row["stack_id"], row["state"], row["activity"], methods
            expected[key].add((row["thread_name"], row["cpu_us"]))
        assert expected == {
            (g["stack_id"], g["state"], g["activity"], tuple(f["method"] for f in g["frames"])): {
                (thread["name"], thread["cpu_us"]) for thread in g["threads"]
            }
            for g in dump["groups"]
        }
        threads = [thread for group in dump["groups"] for thread in group["threads"]]
        assert {
            t["thread_id"]: t["waits_for"]["owner_thread_id"] for t in threads if t["waits_for"]
        } == {
            row["thread_id"]: row["owner_thread_id"]
            for row in naive.dumps(past, view="lock_waits", **where)
        }
    assert api("instant", jvm_id=2)["dumps"][0]["time_ms"] == times[-1]
    assert api("instant", at=1000)["dumps"] == []


def test_a_large_and_deep_tree(store, serve):
    deep = Thread(1, "deep", [frame("a.Deep.down")] * 4095 + [ROOT])
    wide = [
        Thread(i, "wide", [frame(f"a.Wide.step{d}") for d in range(99)] + [frame(f"a.Job.run{i}")])
        for i in range(2, 1002)
    ]
    history.import_dumps(store, [(MIDNIGHT_MS, [deep] + wide), (MIDNIGHT_MS + 1000, [deep])])
    api = serve().api
    nodes = api("tree")["nodes"]
    assert [node["depth"] for node in nodes[:4096]] == list(range(4096))
    assert len(nodes) <= 4096 + 2000
    assert len(api("tree", limit=WHOLE)["nodes"]) == 4096 + 100_000
    assert api("tree", search="run777", limit=1)["nodes"][0]["match"]


def test_a_stack_that_was_cut_short_does_not_pose_as_a_root(store):
    history.import_dumps(store, [(MIDNIGHT_MS, [Thread(1, "t", [frame("a.A.down")] * 1024)])])
    assert [row["name"] for row in store.json("tree", "--depth", 2)] == ["[truncated]", "a.A.down"]
