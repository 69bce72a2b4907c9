"""Forwarding, against real servers."""

import re
import signal
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import accumulate
from statistics import median_high

import pytest

from harness import history, private_tables
from harness.clickhouse import ClickHouse
from harness.paths import FIXTURES, SOURCE
from harness.product import Store
from harness.sampling import NO_REST
from harness.waiting import wait_for

# Each gives the same rows in both databases.
TOTALS = [
    "SELECT count(*), sum(weight_ms), sum(pause_us), sum(time_ms) FROM dumps {}",
    "SELECT source, activity, count(*), sum(weight_ms), sum(time_ms), sum(dump_id),"
    " count(stack_id), sum(coalesce(cpu_us, 0) * (dump_id % 64)),"
    " sum(length(thread_name) + length(pool))"
    " FROM samples {} GROUP BY source, activity ORDER BY source, activity",
    "SELECT name, count(*), sum(value) FROM metrics {} GROUP BY name ORDER BY name",
    "SELECT kind, started_ms, length(summary) FROM findings {} ORDER BY kind, started_ms",
    "SELECT service, pid FROM jvms {} ORDER BY pid",
]


def local(store, query):
    return [[str(value) for value in row.values()] for row in store.rows(query)]


def assert_same_totals(server, store, host):
    for query in TOTALS:
        assert server.query(query.format(f"WHERE host = '{host}'")) == local(
            store, query.format("")
        )


def assert_right_hottest(server, stores, recipe):
    seconds = Counter()
    busy = "SELECT top_method, weight_ms FROM samples JOIN stacks USING (stack_id)"
    for store in stores.values():
        for row in store.rows(f"{busy} WHERE activity != 'idle'"):
            seconds[row["top_method"]] += row["weight_ms"] / 1000
    answer = {method: float(value) for method, value in server.query(recipe)}
    assert list(answer.values()) == pytest.approx(sorted(seconds.values(), reverse=True)[:20])
    assert answer == pytest.approx({method: seconds[method] for method in answer})


def assert_right_odd_host(server, stores, recipe):
    mean = "SELECT total(weight_ms) / (SELECT sum(weight_ms) FROM dumps) FROM samples"
    answer = server.query(recipe)
    for activity, host, threads, usual in answer:
        means = {
            name: store.value(f"{mean} WHERE activity = ?", activity)
            for name, store in stores.items()
        }
        expected = [means[host], median_high(means.values())]
        assert [float(threads), float(usual)] == pytest.approx(expected, abs=0.01)
    # A host with no such thread must count as 0, or one that is alone in a state looks usual.
    assert ["sleeping", "alpha"] in [row[:2] for row in answer[:2]]


def assert_right_percentiles(server, stores, recipe):
    method = "Renamer.serve"
    counts = (
        "SELECT time_ms / 3600000, (SELECT count(*) FROM samples s WHERE s.dump_id = d.dump_id AND"
        " stack_id IN (SELECT stack_id FROM stack_methods WHERE method = ?)), weight_ms"
        " FROM dumps d"
    )
    hours = defaultdict(list)
    for store in stores.values():
        for hour, threads, weight in map(dict.values, store.rows(counts, method)):
            hours[hour].append((threads, weight))

    def percentile(dumps, share):
        values, weights = zip(*sorted(dumps))
        reached = (so_far >= share * sum(weights) for so_far in accumulate(weights))
        return next(value for value, is_reached in zip(values, reached) if is_reached)

    # The low one shows that dumps with no thread in the method count.
    for share in [0.99, 0.1]:
        answer = server.query(recipe.replace("shop.Cart.total", method).replace("0.99", str(share)))
        expected = [percentile(hours[hour], share) for hour in sorted(hours)]
        assert [int(value) for _, value in answer] == expected


def assert_right_recipes(server, stores):
    recipes = re.findall(r"```sql\n(.*?)```", (SOURCE / "man/jstrata-fleet.7.md").read_text(), re.S)
    checks = [assert_right_hottest, assert_right_odd_host, assert_right_percentiles]
    for check, recipe in zip(checks, recipes, strict=True):
        check(server, stores, recipe)


def settings(server, host, more=""):
    return f"{server.settings}{more}[daemon]\nhost-name = {host}\n{NO_REST}"


def metric(daemon, name):
    return float(re.search(rf"^{name} (\S+)", daemon.request("/metrics")[2].decode(), re.M)[1])


def wait_for_more_dumps(store, count=70):
    store.wait_for(f"SELECT count(*) > {count} FROM dumps WHERE time_ms > ?", time.time() * 1000)


def stop_when_caught_up(daemon, store):
    store.run("pause")
    wait_for(lambda: metric(daemon, "jstrata_forwarding_lag_seconds") == 0, "the backlog to leave")
    assert daemon.stop() == 0


def test_two_hosts_into_two_shards_with_crashes_mid_batch(java, sample, spawn, tmp_path):
    shards = [ClickHouse(spawn, tmp_path / name) for name in ["first", "second"]]
    for shard in shards:
        shard.start(shards)
        shard.load("clickhouse.sql", "clickhouse-cluster.sql")
    first, second = shards
    service = {"JSTRATA_SERVICE": "checkout"}
    jvms = {
        "alpha": java("incidents.Locks", "monitorDeadlock", env=service),
        "beta": java("Renamer", env=service),
    }
    jvms["alpha"].send("begin")
    stores = {host: Store(tmp_path / f"{host}.db") for host in jvms}

    def start(host):
        return sample(
            jvms[host],
            interval="20ms",
            budget="50%",
            config=settings(first, host),
            into=stores[host],
        )

    daemons = {host: start(host) for host in jvms}
    wait_for(lambda: first.query("SELECT uniqExact(host) FROM samples") == [["2"]], "both hosts")

    # With one shard stopped, an insert hangs after the other shard has taken its part.
    second.process.signal(signal.SIGSTOP)
    hanging = "SELECT count() FROM system.processes WHERE user = 'jstrata' AND elapsed > 1"
    wait_for(lambda: first.query(hanging) != [["0"]], "an insert to hang")
    wait_for_more_dumps(stores["beta"])
    daemons["beta"].signal(signal.SIGKILL)
    second.process.kill()
    daemons["alpha"].wait_for_output("cannot forward")
    wait_for_more_dumps(stores["alpha"])
    assert metric(daemons["alpha"], "jstrata_forwarding_lag_seconds") > 0
    assert " behind." in stores["alpha"].run("status").stdout

    # The first shard's part of each failed batch is sent again, and must not count twice.
    first.process.kill()
    for shard in shards:
        shard.start(shards)
    daemons["beta"] = start("beta")
    wait_for_more_dumps(stores["beta"], 10)
    for host, daemon in daemons.items():
        stop_when_caught_up(daemon, stores[host])
        assert_same_totals(first, stores[host], host)
    assert all(
        shard.query("SELECT count() > 0 FROM stack_rows_local") == [["1"]] for shard in shards
    )

    for query in ["text, top_method FROM stacks", "depth, method FROM stack_frames"]:
        ours = {tuple(row) for store in stores.values() for row in local(store, f"SELECT {query}")}
        theirs = first.query(f"SELECT {query}")
        assert {(left.replace("\\n", "\n"), right) for left, right in theirs} == ours

    assert_right_recipes(first, stores)


@pytest.fixture
def server(spawn, tmp_path):
    server = ClickHouse(spawn, tmp_path / "server")
    server.start()
    return server


def test_a_resend_under_a_new_name_counts_once(server, java, sample, store, tmp_path):
    server.load("clickhouse.sql")
    server.query("RENAME TABLE tick_rows TO aside")
    jvm = java("Idle")
    credentials = server.folder / "credentials"
    credentials.write_text("user: jstrata\npassword: open sesame\n")
    daemon = sample(jvm, interval="10ms", config=settings(server, "alpha"))
    # Each new obstacle is reported, and the file is read again without a reload.
    daemon.wait_for_output("must hold one line")
    credentials.write_text("jstrata:open barley\n")
    daemon.wait_for_output("HTTP 401")
    credentials.write_text("\ufeffjstrata:open sesame \r\n\r\n")
    daemon.wait_for_output("tick_rows")
    wait_for(lambda: server.query("SELECT count() FROM samples") != [["0"]], "half a batch")
    assert daemon.stop() == 0

    server.query("RENAME TABLE aside TO tick_rows")
    renamed = settings(server, "alpha", "[service renamed]\nmatch = Idle\n")
    daemon = sample(jvm, interval="10ms", config=renamed)
    wait_for_more_dumps(store)
    stop_when_caught_up(daemon, store)
    assert_same_totals(server, store, "alpha")


def test_released_tables_take_rows_before_and_after_their_upgrade(
    server, java, sample, store, tmp_path
):
    def columns():
        own = "database = 'jstrata' AND table NOT LIKE '%local'"
        return sorted(server.query(f"SELECT table, name, type FROM system.columns WHERE {own}"))

    server.load("clickhouse.sql")
    fresh = columns()
    server.query("DROP DATABASE jstrata")
    server.load(FIXTURES / "clickhouse/version-1.sql", "clickhouse-cluster.sql")
    jvm, earlier = java("Idle"), Store(tmp_path / "earlier.db")
    daemon = sample(jvm, interval="10ms", config=settings(server, "alpha"), into=earlier)
    past = history.build(store, seed=6)
    private_tables.add_calls(past)
    wait_for_more_dumps(earlier, 0)
    stop_when_caught_up(daemon, earlier)
    assert_same_totals(server, earlier, "alpha")

    server.load("clickhouse-cluster-upgrade.sql", "clickhouse-upgrade.sql")
    assert columns() == fresh
    stop_when_caught_up(sample(jvm, config=settings(server, "alpha"), into=past), past)
    facts = ", ".join(f"coalesce({name}, '')" for name in "peer path statement request io".split())
    for query in [
        f"SELECT {facts}, sum(weight_ms), sum(coalesce(inbound, 2)) FROM samples {{}}"
        f" GROUP BY {facts}",
        "SELECT pool, sum(busy * weight_ms), sum(queued), count(maximum) FROM pool_levels {}"
        " GROUP BY pool",
    ]:
        query = query.format("WHERE service IN ('checkout', 'search')")
        assert sorted(server.query(query)) == sorted(local(past, query)) != []


def test_what_expires_during_an_outage_is_reported(server, java, sample, store):
    config = settings(server, "alpha", "[store]\nkeep-samples = 2s\n")
    daemon = sample(java("Idle"), interval="10ms", config=config)
    daemon.wait_for_output("cannot forward")
    store.wait_for("SELECT min(dump_id) >> 6 > 2 FROM dumps")
    # A batch that was read before the expiry may still be on its way.
    refused = server.process.stderr.count("<Error> HTTPHandler")
    wait_for(lambda: server.process.stderr.count("<Error> HTTPHandler") > refused, "a refusal")
    assert daemon.stderr.count("cannot forward") == 1
    server.load("clickhouse.sql")
    daemon.wait_for_output("missing from ClickHouse")
    store.wait_for("SELECT count(*) FROM events WHERE kind = 'forwarding_loss'")

    def loss_is_counted():
        segment = "intDiv(dump_id, 64)"
        [[missing]] = server.query(f"SELECT max({segment}) - uniqExact({segment}) FROM dumps")
        return metric(daemon, "jstrata_forwarding_lost_segments_total") == int(missing) >= 2

    wait_for(loss_is_counted, "the count of the segments that the server lacks")


def test_a_page_is_not_taken_for_an_insert(java, sample):
    class LoginPage(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nPlease sign in")

    with HTTPServer(("127.0.0.1", 0), LoginPage) as proxy:
        url = f"http://127.0.0.1:{proxy.server_port}/"
        daemon = sample(java("Idle"), config=f"[clickhouse]\nurl = {url}\nbatch-interval = 100ms\n")
        proxy.timeout = 60
        proxy.handle_request()
        daemon.wait_for_output("not the answer to an insert: Please sign in")
