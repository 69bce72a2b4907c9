"""What `threads`, `locks` and `metrics` print, and the filters of `findings`."""

import csv
import gzip
import io

import pytest

from harness import history
from harness.history import IDLE, MIDNIGHT_MS, ROOT, Thread, frame
from harness.paths import FIXTURES
from harness.product import Store


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """For the second half of a minute, web-1 holds a lock that five threads want."""
    store = Store(tmp_path_factory.mktemp("shop") / "jstrata.db")
    serving = [frame("shop.Front.handle", 10), ROOT]

    def threads(second):
        holder = [frame("java.util.zip.Deflater.deflate"), frame("shop.Cart.total", 20)] + serving
        waiter = [frame("shop.Stock.take", 30)] + serving
        found = [Thread(9, "spare\x1b[2J", IDLE + [ROOT], "WAITING", cpu_ms=second * 900)]
        if second < 30:
            return found + [Thread(i, f"web-{i}", IDLE + [ROOT], "WAITING") for i in range(1, 7)]
        found.append(Thread(1, "web-1", holder, holds_lock=True, cpu_ms=(second - 29) * 500))
        return found + [Thread(i, f"web-{i}", waiter, "BLOCKED") for i in range(2, 7)]

    history.import_dumps(store, [(MIDNIGHT_MS + 1000 * i, threads(i)) for i in range(60)])
    return store


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("sampled") / "jstrata.db")
    store.path.write_bytes(gzip.decompress((FIXTURES / "stores/version-2.db.gz").read_bytes()))
    return store


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_threads_for_people(shop):
    result = shop.run("threads", "--step", "10s", "--limit", 2, env=history.UTC)
    assert lines(result)[:2] == [
        "JVM BUSY OF CPU ACTIVITY THREAD",
        "1 30 s 1 min 15 s iiirrr web-1",
    ]
    assert "each letter is 10 s, from 2024-03-05 00:00:00" in result.stderr
    assert "2 of 8 threads" in result.stderr


def test_threads_by_cpu_keep_one_that_was_never_seen_busy(shop):
    (thread,) = shop.json("threads", "--sort", "cpu", "--limit", 1)
    assert (thread["thread_id"], thread["cpu_us"]) == (9, 59 * 900_000)
    assert "\x1b" not in shop.run("threads").stdout


def test_locks_name_the_holder_and_its_code(shop):
    result = shop.run("locks", "--stacks", env=history.UTC)
    assert lines(result)[1] == (
        "2 min 30 s 5 2024-03-05 00:00:30 shop.stock.Stock shop.Stock.take(Stock.java:30) "
        "web-1 shop.Front.handle(Front.java:10) running"
    )
    assert "at shop.Front.handle(Front.java:10) ← takes the lock" in lines(result)
    (row,) = csv.DictReader(io.StringIO(shop.run("locks", "--format", "csv").stdout))
    assert (row["wait_ms"], row["holder"]) == ("150000", "web-1")
    assert "no thread" in shop.run("locks", "--to", MIDNIGHT_MS + 30_000).stderr


def test_commands_give_what_the_routes_give(shop, serve):
    server = serve(of=shop)
    assert shop.json("locks") == server.api("locks")["locks"]
    assert server.api("findings", kind="deadlock") == []
    assert server.api("findings", kind="lock_convoy") == shop.json("findings")[:1]


def test_findings_by_kind_and_severity(shop):
    (finding,) = shop.json("findings", "--kind", "deadlock, lock_convoy")
    assert shop.json("findings", "--severity", finding["severity"], "--kind", finding["kind"])
    assert shop.json("findings", "--kind", "thread_leak") == []
    assert shop.json("findings", "--severity", "info") == []
    assert "is not one of deadlock" in shop.run("findings", "--kind", "lock", status=2).stderr


def test_metrics_agree_with_the_view(sampled, shop):
    highest = sampled.value("SELECT max(value) FROM metrics WHERE name = 'rss_bytes'")
    rows = sampled.json("metrics", "--names", "rss_bytes,process_cpu_us")
    assert {row["name"] for row in rows} == {"rss_bytes", "process_cpu_us"}
    assert max(row["max"] for row in rows if row["name"] == "rss_bytes") == highest
    assert "saved dumps have none" in shop.run("metrics").stderr


@pytest.mark.parametrize(
    "command",
    [["metrics"], ["metrics", "--names", "rss_bytes"], ["percentiles", "--series", "rss_bytes"]],
)
def test_tables_give_sizes_in_units(sampled, command):
    highest = sampled.value("SELECT max(value) FROM metrics WHERE name = 'rss_bytes'")
    text = sampled.run(*command).stdout
    assert " MiB" in text and str(highest) not in text
