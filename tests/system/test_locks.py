"""The locks route tells locks apart, though a GC moves them."""

import random

from harness import history
from harness.history import MIDNIGHT_MS, ROOT, Thread, frame


class Locker(Thread):
    """It holds or wants the lock at `address`."""

    def __init__(self, number, name, address, method, holds=False):
        state = "RUNNABLE" if holds else "BLOCKED"
        super().__init__(number, name, [frame(method), ROOT], state, holds_lock=holds)
        self.address = address

    def text(self):
        return super().text().replace("c0ffee00", f"{self.address:08x}")


def locks_of(store, serve, threads_at, seconds=130):
    """`threads_at` gets the second, and a base of addresses that moves every 20 seconds."""
    times = range(seconds)
    dumps = [(MIDNIGHT_MS + 1000 * n, threads_at(n, 0x10000 * (1 + n // 20))) for n in times]
    history.import_dumps(store, dumps)
    return serve().api("locks")["locks"]


def times_of(parts, key):
    return [(part[key], part["total_ms"]) for part in parts]


def test_two_locks_with_the_same_code_have_their_own_holders(store, serve):
    def threads(second, base):
        rare = second < 10
        holder = (1, "rare", base, "a.Cache.trim") if rare else (2, "usual", base, "a.Cache.load")
        return [
            Locker(*holder, holds=True),
            Locker(3, "other", base + 8, "a.Cache.load", holds=True),
            *(Locker(n, f"web-{n}", base + 8 * (n == 12), "a.Cache.get") for n in (10, 11, 12)),
        ]

    first, second = locks_of(store, serve, threads)
    assert times_of(first["held_by"], "thread_name") == [("usual", 240_000), ("rare", 20_000)]
    assert times_of(first["held_in"], "method") == [
        ("a.Cache.load", 240_000),
        ("a.Cache.trim", 20_000),
    ]
    assert times_of(second["held_by"], "thread_name") == [("other", 130_000)]
    assert (first["max_locks"], second["max_locks"]) == (1, 1)


def test_one_lock_is_one_row_wherever_it_is_wanted_and_another_method_is_another(store, serve):
    def threads(second, base):
        if second >= 100:
            return [Locker(1, "web-1", base + 8, "a.Cache.count")]
        return [Locker(1, "web-1", base, "a.Cache.get"), Locker(2, "web-2", base, "a.Admin.clear")]

    assert [lock["samples"] for lock in locks_of(store, serve, threads)] == [200, 30]


def test_stripes_stay_one_row_that_counts_them(store, serve):
    rng = random.Random(1)

    def threads(_, base):
        return [
            Locker(n, f"web-{n}", base + 8 * rng.randrange(4), "a.Map.put") for n in range(1, 9)
        ]

    (lock,) = locks_of(store, serve, threads)
    assert (lock["samples"], lock["max_locks"]) == (8 * 130, 4)


def test_the_example_of_a_stack_is_the_thread_that_was_there_most(store, serve):
    def threads(second, base):
        number = 1 if second < 5 else 2
        holder = Locker(number, f"job-{number}", base, "a.Cache.load", holds=True)
        return [holder, Locker(9, "web", base, "a.Cache.get")]

    (lock,) = locks_of(store, serve, threads)
    assert times_of(lock["holders"], "thread_name") == [("job-2", 130_000)]
