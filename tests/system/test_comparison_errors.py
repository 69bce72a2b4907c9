"""How often a comparison calls chance a change, and a change noise, in a pool of 80 threads."""

import random

import pytest

from harness import history
from harness.history import MIDNIGHT_MS, ROOT, Thread, frame

THREADS = 80


def compare(store, seed, seconds, odds_before, odds_after, stay=1, together=1, spacing_s=1):
    """Threads keep a method for `stay` dumps on average, and move in groups of `together`."""
    rng = random.Random(seed)
    methods, dumps = [None] * (THREADS // together), []
    for second in range(-seconds, seconds):
        odds = odds_before if second < 0 else odds_after
        for group, method in enumerate(methods):
            if not method or rng.random() < 1 / stay:
                (methods[group],) = rng.choices(list(odds), odds.values())
        threads = [
            Thread(n + 1, f"t-{n}", [frame(methods[n // together]), ROOT]) for n in range(THREADS)
        ]
        dumps.append((MIDNIGHT_MS + 1000 * spacing_s * second, threads))
    history.import_dumps(store, dumps)
    rows = store.json("hotspots", "--from", MIDNIGHT_MS, "--baseline-from", "2000-01-01")
    return {row["name"]: row["verdict"] for row in rows if row["name"] in odds_after}


@pytest.mark.parametrize(
    "how", [{}, dict(stay=4), dict(together=8), dict(stay=3, spacing_s=60)], ids=str
)
def test_few_unchanged_methods_are_called_changed(store, how):
    odds = {f"a.A.m{number}": 1 for number in range(150)}
    verdicts = list(compare(store, 1, 200, odds, odds, **how).values())
    false_rate = 1 - verdicts.count("noise") / len(verdicts)
    print(f"false rate {false_rate:.1%} of {len(verdicts)}")
    # It aims at 5%, and 150 methods are few. The unit test of batches.c has thousands.
    assert false_rate <= 0.06


@pytest.mark.parametrize("how", [{}, dict(stay=2)], ids=str)
def test_methods_that_go_from_128_to_317_samples_are_changed(store, how):
    slower = [f"a.A.slower{number}" for number in range(12)]
    samples = THREADS * 60

    def odds(each):
        return dict.fromkeys(slower, each) | {"a.A.rest": samples - each * len(slower)}

    verdicts = compare(store, 2, 60, odds(128), odds(317), **how)
    assert verdicts == dict.fromkeys(slower, "more") | {"a.A.rest": "less"}


def test_a_short_hang_in_a_long_range_is_a_change(store):
    def threads(second):
        method = "a.A.hang" if 700 <= second < 730 else "a.A.work"
        return [Thread(n + 1, f"t-{n}", [frame(method), ROOT]) for n in range(4)]

    history.import_dumps(store, [(MIDNIGHT_MS + 1000 * n, threads(n)) for n in range(1200)])
    rows = store.json("hotspots", "--from", MIDNIGHT_MS + 600_000, "--baseline-from", MIDNIGHT_MS)
    assert {row["name"]: row["verdict"] for row in rows}["a.A.hang"] == "more"
