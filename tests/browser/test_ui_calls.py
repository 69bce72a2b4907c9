"""Peers, statements, requests, the map and pools, on the calls of private_tables.add_calls()."""

import pytest

from harness import history, private_tables
from harness.history import MIDNIGHT_MS, MINUTE_MS
from harness.private_tables import DATABASE, SEARCH, STATEMENTS
from harness.product import Store

RANGE = dict(service="checkout", jvm_id=1, from_=MIDNIGHT_MS - 25 * MINUTE_MS, to=MIDNIGHT_MS)
SAMPLES = f"FROM samples WHERE jvm_id = 1 AND time_ms < {MIDNIGHT_MS}"


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    store = history.build(Store(tmp_path_factory.mktemp("calls") / "jstrata.db"), seed=6)
    private_tables.add_calls(store)
    return store


def test_a_statement_leads_to_its_requests_and_its_tree(page, past, serve):
    page.open(serve(of=past), view="calls", **RANGE)
    page.click("Statement", ".segments")
    page.until(lambda: {row[-1] for row in page.grid("Statements")} == set(STATEMENTS))
    statement = page.grid("Statements")[0][-1]
    page.expect_text(".chosen-call code", statement)
    page.check_accessibility()
    page.click("Its requests")
    query = f"SELECT count(*), request {SAMPLES} AND statement = ? GROUP BY 2"
    expected = {(str(n), name) for n, name in map(dict.values, past.rows(query, statement))}
    page.expect(lambda: {(row[1], row[-1]) for row in page.grid("Requests")}, expected)
    samples = page.grid("Requests")[0][1]
    page.click("Call tree", ".chosen-call")
    page.expect_text(".view", f"{samples} samples")
    page.click("Clear the statement")
    page.expect(lambda: {"statement", "request"} & set(page.state), {"request"})


def test_the_map_leads_to_a_peer_and_a_thread_to_its_call(page, past, serve):
    server = serve(of=past)
    page.open(server, view="map", **RANGE)
    page.expect_text(".map", "checkout", "search", DATABASE)
    page.check_accessibility()
    page.click_on(".map-edge[aria-label^='checkout'][aria-label*='for search,'] text")
    page.expect(lambda: (page.state["view"], page.state.get("peer")), ("tree", SEARCH))

    (sample,) = past.rows(f"SELECT time_ms, thread_id {SAMPLES} AND peer = '{SEARCH}' LIMIT 1")
    page.open(server, view="threads", instant=sample.pop("time_ms"), **sample, **RANGE)
    page.expect_text(".chosen-thread .call", f"{SEARCH} (search), for ")
    page.click("Locks", ".tabs")
    page.expect_text("[aria-label=Holders] .call", "POST /pay")
    page.check_accessibility()


def test_pools_show_their_levels(page, past, serve):
    page.open(serve(of=past), view="pools", **RANGE)
    page.expect(lambda: [row[0] for row in page.grid("Pools")], ["web-exec-*", "HikariPool-1"])
    page.expect_text(".view", "of at most 8")
    page.expect(
        lambda: [" ".join(t.split()[-8:-6]) for t in page.texts(".chart .legend")],
        ["max 8", "max 12", "max 8"],
    )
    page.check_accessibility()
