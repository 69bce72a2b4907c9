"""Queries of more different stacks than a profile may hold."""

import random
from collections import Counter

import pytest

from harness.history import Thread, frame, import_dumps
from harness.product import Store

START_MS, DUMPS, THREADS, DEPTH = 1_772_582_400_000, 120, 20, 2500
SHORT = ["--from", "2026-03-04T00:00:00Z", "--to", "2026-03-04T00:00:15Z"]
LONG_BASELINE = ["--baseline-from", "2026-03-04T00:00:15Z", "--baseline-to", "2026-03-04T00:03:00Z"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Few stacks are enough, because they are deep. Each has two methods of its own choice."""
    chance, store = random.Random(1), Store(tmp_path_factory.mktemp("many") / "jstrata.db")
    trunk, calls, dumps = [frame("a.B.c")] * DEPTH, [], []
    for second in range(DUMPS):
        threads = []
        for number in range(1, THREADS + 1):
            calls.append((f"a.Top.m{chance.randrange(3)}", f"a.Caller.m{chance.randrange(3)}"))
            own = [frame(method, len(calls)) for method in calls[-1]]
            threads.append(Thread(number, f"worker-{number}", own + trunk))
        dumps.append((START_MS + 1000 * second, threads))
    import_dumps(store, dumps)
    return store, calls


def test_hot_spots_count_every_frame_that_a_tree_folds(recorded):
    store, calls = recorded
    assert "Choose a shorter range" in store.run("tree", "--depth", "1").stderr
    counted = {row["name"]: row["samples"] for row in store.json("hotspots")}
    assert counted == Counter(name for pair in calls for name in [*pair, "a.B.c"])
    focused = store.json("hotspots", "--transform", "focus:a.Caller.m0")
    tops = Counter(top for top, caller in calls if caller == "a.Caller.m0")
    assert {row["name"]: row["samples"] for row in focused} == {**tops, "a.Caller.m0": tops.total()}
    assert max(row["share"] for row in focused) == 1


def test_folding_one_side_is_no_change(recorded):
    store, _ = recorded
    question = ["hotspots", "--backtraces", "1", *SHORT, *LONG_BASELINE]
    assert "folding could explain" in store.run(*question).stderr
    rows = store.json(*question)
    assert any(row["rate"] > 1.5 * row["baseline_rate"] for row in rows)
    assert {row["verdict"] for row in rows} == {"noise"}
