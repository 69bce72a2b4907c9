"""What the UI says when it has nothing to show."""

from harness import private_tables
from harness.paths import FIXTURES, JSTRATA
from harness.product import Server
from shop_dumps import END, START, dump_text, shop_threads


def only_failed_requests(page):
    return all("Failed to load resource" in error for error in page.console_errors())


def test_an_empty_store_says_what_to_do_and_a_refused_jvm_why(page, host, java, spawn, store):
    closed = java("Idle", prefix=host.prefix, flags=["-XX:+DisableAttachMechanism"])
    page.open(spawn([*host.prefix, JSTRATA, "run", "--db", store.path], kind=Server))
    page.expect_text(".overview", "No history yet", "jstrata doctor", "jstrata import")
    page.expect_text(".table", str(host.pid(closed)), "refused", "DisableAttachMechanism")
    page.check_accessibility()


def test_a_store_of_one_recording_points_to_it(page, serve, store):
    store.run("import", "--service", "recorded", FIXTURES / "jfr/jdk25.jfr")
    page.open(serve(), service="recorded")
    page.expect_text(".view", "No dumps in this selection", "are under Captures")


def test_views_say_when_only_rollups_remain(page, serve, store):
    hour_ms = 3_600_000
    first_ms = START // hour_ms * hour_ms
    times = range(first_ms, first_ms + 4 * hour_ms, 60_000)
    dumps = "".join(dump_text(time, shop_threads(time)) for time in times)
    store.run("import", "--service", "shop", "--timezone", "UTC", "-", input=dumps)
    store.run("import", "--service", "other", FIXTURES / "dumps/hotspot.txt")  # or no overview
    private_tables.expire(store, first_ms + 3 * hour_ms)
    server = serve()
    page.open(server)
    page.expect_text(".overview", "in detail")
    for view in ["percentiles", "threads", "locks", "calls"]:
        page.open(server, service="shop", view=view, from_=times[0], to=times[-1])
        page.expect_text(".view", "Samples from before 2025-03-04 06:00", "have expired")


def test_a_failed_query_names_its_cause(page, shop):
    page.open(shop, service="shop", thread="(")
    page.expect_text(".state-failed", "thread")
    page.check_accessibility()
    page.click("Clear filters")
    page.expect_text(".status-line", "1,800 samples")
    page.open(shop, service="nobody")
    page.expect_text(".state-failed", "nobody")
    assert only_failed_requests(page)


def test_a_link_survives_a_wrong_token(page, shop):
    page.driver.get(f"{shop.url}/healthz")
    page.driver.delete_all_cookies()
    page.driver.get(f"{shop.url}/#service=shop&view=locks")
    page.enter("input", "wrong")
    page.expect_text("main", "That token is wrong")
    page.enter("input", shop.token)
    page.expect_text(".view", "PriceCache")
    assert only_failed_requests(page)


def test_a_mangled_link_still_opens(page, shop):
    page.open(shop, service="shop", view="gone", from_="soon", to=1, zone="Mars/Base", node="0")
    page.expect_text(".status-line", "1,800 samples")


def test_loading_and_a_daemon_that_goes_and_returns(page, serve, spawn, shop_store):
    server = serve(of=shop_store)
    page.open(server, service="shop", from_=START, to=END)
    page.expect_text(".status-line", "1,800 samples")

    with page.holding("locks"):
        page.click("Locks")
        page.expect_text(".view", "Loading…")
    page.expect_text(".view", "PriceCache")

    assert server.stop() == 0
    page.expect_text(".alarm", "The daemon does not answer")
    assert "PriceCache" in page.text(".view")
    page.click("Call tree")
    page.expect_text(".state-failed", "does not answer")

    address = ["--listen", server.url.removeprefix("http://"), "--token-file", server.token_file]
    spawn([JSTRATA, "serve", "--db", shop_store.path, *address])
    page.expect_text(".status-line", "1,800 samples")
    assert page.texts(".alarm") == []

    page.driver.delete_all_cookies()
    page.expect_text("main", "jstrata url")
    assert only_failed_requests(page)
