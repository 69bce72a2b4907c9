"""Peers, statements, requests and pool levels in queries and exports, against the SQL views."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import history, private_tables
from harness.history import HOUR_MS, MIDNIGHT_MS
from harness.needs import need_program
from harness.private_tables import DATABASE, REQUESTS, SEARCH, STATEMENTS
from harness.product import Store
from harness.released import unpack

BUSY = "FROM samples WHERE activity != 'idle' AND stack_id"


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    store = history.build(Store(tmp_path_factory.mktemp("calls") / "jstrata.db"), seed=6)
    private_tables.add_calls(store)
    return store


@pytest.fixture(scope="module")
def expired(past):
    """The same history, with only rollups before midnight."""
    store = Store(past.path.with_name("expired.db"))
    shutil.copy(past.path, store.path)
    private_tables.expire(store, MIDNIGHT_MS)
    return store


def totals(store, key, condition="1"):
    query = f"SELECT {key}, sum(weight_ms) {BUSY} AND {key} NOT NULL AND {condition} GROUP BY 1"
    return dict(map(dict.values, store.rows(query)))


@pytest.mark.parametrize(
    "flags, condition",
    [
        (["--peer", DATABASE], f"peer = '{DATABASE}'"),
        (["--peer", "*:8081"], f"peer = '{SEARCH}'"),
        (["--path", "/var/*"], "path NOT NULL"),
        (["--statement", STATEMENTS[0]], f"statement = '{STATEMENTS[0]}'"),
        (["--statement", "*stock*"], f"statement = '{STATEMENTS[1]}'"),
        (["--request", "GET /cart"], "request = 'GET /cart'"),
        (["--request", "GET *", "--peer", DATABASE], "request LIKE 'GET%' AND statement NOT NULL"),
    ],
)
def test_a_filter_selects_the_same_in_samples_and_in_rollups(past, expired, flags, condition):
    expected = past.value(f"SELECT sum(weight_ms) {BUSY} AND {condition}")
    assert past.total_ms(*flags) == expired.total_ms(*flags) == expected > 0


@pytest.mark.parametrize("by", ["peer", "path", "statement", "request"])
def test_a_grouping_adds_up_in_samples_and_in_rollups(past, expired, by):
    for store in past, expired:
        rows = store.json("categories", "--by", by)
        assert {row[by]: row["total_ms"] for row in rows} == totals(past, by)
    first = past.json("categories", "--by", by)[0]
    assert first[by] in past.run("categories", "--by", by).stdout
    threads = past.json("percentiles", "--series", f"{by}:{first[by]}", "--histogram")
    assert [threads[key] for key in ("p90", "max")] == [first["p90"], first["max"]]


def test_a_timeline_keeps_the_largest_values_and_their_sum(past, serve):
    server = serve(of=past)

    def means(limit):
        series = server.api("timeline", by="request", jvm_id=1, step="1h", limit=limit)["series"]
        return {each["name"]: sum(filter(None, each["values"])) for each in series}

    whole, few = means(3), means(1)
    assert set(whole) == set(REQUESTS) and list(few) == [max(whole, key=whole.get), "(other)"]
    assert sum(few.values()) == pytest.approx(sum(whole.values()), rel=1e-4)


def test_a_loopback_peer_is_a_service_only_within_its_network(past, expired):
    expected = Counter()
    calls = f"SELECT service, jvm_id, peer, weight_ms {BUSY} AND NOT inbound"
    for service, jvm_id, peer, weight_ms in map(dict.values, past.rows(calls)):
        expected[service, peer, "search" if peer == SEARCH and jvm_id != 2 else None] += weight_ms
    assert {("checkout", SEARCH, None), ("checkout", SEARCH, "search")} <= set(expected)
    for store in past, expired:
        rows = store.json("dependencies")
        assert {
            (r["service"], r["peer"], r["peer_service"]): r["total_ms"] for r in rows
        } == expected


def test_totals_by_peer_say_how_much_has_no_peer(past, store):
    shutil.copy(past.path, store.path)
    commands = ["dependencies"], ["categories", "--by", "peer"]
    assert all("has no peer" not in store.run(*command).stderr for command in commands)
    with private_tables.writing(store) as db:
        db.execute("UPDATE attributes SET peer_id = 0 WHERE statement_id")
    percent = store.value(
        "SELECT 100 * sum(weight_ms * (peer IS NULL)) / sum(weight_ms) FROM samples"
        " WHERE activity = 'network' AND service = 'checkout'"
    )
    for command in commands:
        assert f"{percent}% of the network time of checkout has no" in store.run(*command).stderr


def test_a_peer_is_no_service_once_that_has_ended(past, store):
    shutil.copy(past.path, store.path)
    with private_tables.writing(store) as db:
        db.execute("UPDATE jvm SET ended_ms = ? WHERE id = 3", [MIDNIGHT_MS])

    def services(*flags):
        return {row["peer_service"] for row in store.json("dependencies", "--jvm-id", 1, *flags)}

    assert services("--to", MIDNIGHT_MS) == {None, "search"}
    assert services("--from", MIDNIGHT_MS) == {None}


def test_pool_levels_are_weighted_series(past):
    span = ["--service", "checkout", "--from", MIDNIGHT_MS - HOUR_MS // 7]
    (expected,) = past.json(
        "sql",
        "SELECT weighted_percentile(queued, weight_ms, 90) AS p90, max(queued) AS max,"
        " total(weight_ms * (busy = 8)) / sum(weight_ms) AS full FROM pool_levels"
        f" WHERE service = 'checkout' AND pool = 'web-exec-*' AND time_ms >= {span[-1]}",
    )
    full = expected.pop("full")
    web, database = past.json("pools", *span)
    series = past.json("percentiles", "--series", "queued:web-exec-*", "--histogram", *span)
    assert expected.items() <= web["queued"].items() and expected.items() <= series.items()
    assert expected["p90"] > 0 and web["full_share"] == pytest.approx(full, abs=1e-5)
    assert [database["maximum"]["max"], database["full_share"]] == [None, None]
    assert "HikariPool-1" in past.run("pools").stdout


def test_one_dump_says_what_each_thread_waits_for(past, store, tmp_path):
    time_ms = past.value(f"SELECT min(time_ms) {BUSY} AND jvm_id = 1 AND peer = '{SEARCH}'")
    moment = ["--jvm-id", 1, "--at", time_ms]
    words = rf"(reading from|connecting to) {SEARCH} \(search\), for (GET|POST) /"
    assert re.search(words, past.run("tree", "--instant", *moment).stdout)
    saved = tmp_path / "dump.txt"
    past.run("export", "--format", "jstack", "-o", saved, *moment)
    assert re.search(f"Call: {words}", saved.read_text())
    store.run("import", saved)
    stacks = "SELECT thread_name, text FROM samples JOIN stacks USING (stack_id) {} ORDER BY 1"
    original = past.rows(stacks.format(f"WHERE jvm_id = 1 AND time_ms = {time_ms}"))
    assert store.rows(stacks.format("")) == original


def test_locks_and_threads_name_their_peers(past):
    holders = past.rows(
        "SELECT peer, path, statement, request, io, sum(l.weight_ms) AS total_ms FROM lock_waits l"
        " JOIN samples s ON s.dump_id = l.dump_id AND s.thread_id = owner_thread_id"
        " WHERE l.jvm_id = 1 GROUP BY 1, 2, 3, 4, 5 ORDER BY 6 DESC LIMIT 3"
    )
    (lock,) = past.json("locks", "--jvm-id", 1)
    assert [{key: call[key] for key in holders[0]} for call in lock["holder_calls"][:3]] == holders
    assert holders[0]["request"] in past.run("locks", "--jvm-id", 1).stdout

    thread = past.json("threads", "--jvm-id", 1)[0]
    peers = totals(past, "peer", f"jvm_id = 1 AND thread_id = {thread['thread_id']}")
    assert thread["peer_ms"] == peers[thread["peer"]] == max(peers.values())
    assert thread["peer"] in past.run("threads", "--jvm-id", 1).stdout.splitlines()[1]


def test_pprof_has_labels(past, tmp_path):
    past.run("export", "--format", "pprof", "-o", tmp_path / "p")
    command = [need_program("go"), "tool", "pprof", "-tags", tmp_path / "p"]
    tags = subprocess.check_output(command, text=True)
    assert all(value in tags for value in [DATABASE, SEARCH, *STATEMENTS, *REQUESTS])
    assert "10.0.0.5" not in tags


def test_a_store_of_format_1_has_none_of_it(store):
    unpack(1, store)
    for command in ["pools"], ["dependencies"], ["categories", "--by", "peer"]:
        assert store.json(*command) == []
    assert store.json("percentiles", "--series", "busy:any") == []
    assert store.json("locks")[0]["holder_calls"] == []
    assert store.value("PRAGMA user_version") == 1
