"""Percentiles, threads, locks, external calls, SQL and exports, on the history of shop_dumps.py."""

import gzip
import json

from selenium.webdriver.common.keys import Keys

from shop_dumps import BLOCKED, END, HANG, IDLE, MARKUP, QUERY, RELOADING, START, dump_text

WHOLE = dict(service="shop", from_=START, to=END)


def test_percentiles_lead_to_a_moment(page, shop):
    page.open(shop, view="percentiles", method="com.acme.Checkout.handle", **WHOLE)
    page.expect_text(".tiles", "p50 5 p90 10 p99 10 max 10 dumps 240")
    bins = page.script("return [...document.querySelectorAll('.histogram > *')].map(b => b.title)")
    assert "5: 75.0%, 180 dumps" in bins and "10: 25.0%, 60 dumps" in bins
    page.expect_row(
        lambda: page.grid("Longest dwells"), ["≥ 4 min", "240", "2025-03-04 03:10:00", "worker-1"]
    )
    page.point(".u-over", 0.2).perform()
    page.expect_text(".chart .legend", "max 5 p99 5 p90 5 p50 5")
    page.check_accessibility()
    page.point(".u-over", 0.61).click().perform()
    page.expect_text(".side", "2025-03-04 03:12:2", "10 blocked PriceCache.get")

    page.driver.back()
    page.click("Dwell", ".segments")
    page.expect_text(".tiles", "max 4 min dwells 10")


def test_lanes_lead_to_a_stack_and_the_whole_dump(page, shop):
    page.open(shop, view="threads", **WHOLE)
    page.expect_row(page.tree, ["worker-* (10)", "–", "62.5%"], ["worker-6", "–", "25.0%"])
    lane = "[role=treeitem]:nth-child(7) .track"
    assert page.find(f"{lane} [data-activity=blocked]").get_attribute("d") == "M120 0h60v1H120z"
    pool = page.find(".pool [data-activity=running]").get_attribute("d")
    assert pool.startswith("M0 0.6h1v0.4h-1z")
    page.point(lane, 0.6).click().perform()
    page.expect_text(".chosen-thread", "worker-6", "Waits for PriceCache, held by refresh-1")
    page.expect_text(".side", "03:12:24", "13 threads in 4 groups")
    page.click("Next dump")
    page.expect_text(".side h2", "03:12:25")
    page.click_on(".thread-group > summary")
    page.click("and 7 more")
    page.expect(lambda: len(page.texts(".names > a")), 10)
    page.click("refresh-1", ".chosen-thread")
    page.expect_text(".chosen-thread", "PriceCache.java:88", "holds PriceCache, 10 waiting")
    page.check_accessibility()

    page.open(shop, view="threads", service="shop", from_=START, to=END + 3_600_000)
    page.click("the last dump")
    page.expect_text(".side", "03:13:59", "the last one before")
    page.choose("Service", "billing")
    page.enter(".time-field", "03:10")
    page.until(lambda: len({name for name in page.texts(".tree-name") if "bill-1" in name}) == 2)


def test_markup_in_names_stays_text(page, store, serve):
    """A thread with such a name holds a lock, deep in a library, in a service with such a name."""
    state, frames = RELOADING
    threads = {f"{MARKUP}-{number}": BLOCKED for number in range(10)}
    threads[f"z{MARKUP}"] = state, QUERY * 3 + frames
    text = "".join(dump_text(START + 1000 * second, threads) for second in range(20))
    text += dump_text(START + 20_000, threads | {f"{MARKUP}-0": IDLE})
    store.run("import", "--service", "<img src=s>", "--timezone", "UTC", "-", input=text)
    store.run("mark", "--at", START + 5000, MARKUP)

    def shows(selector, *parts):
        page.expect_text(selector, *parts)
        assert page.script("return document.querySelectorAll('main :is(img, script)').length") == 0

    def first_lane():
        return [row[0] for row in page.tree()][1:2]

    page.open(serve(), view="overview")
    shows(".findings", "<img src=s>", "held by z<img src=x")
    page.click_on(".critical > .finding")
    shows(".culprit", MARKUP)
    shows(".timeline-notes", MARKUP, "Lock convoy")
    page.click("Locks", ".tabs")
    shows("[aria-label=Holders]", MARKUP, "Socket.java:966 16 more frames")
    page.click("16 more frames")
    page.expect(lambda: len(page.texts("[aria-label=Holders] .stack .frame-line")), 24)
    page.click("Percentiles")
    shows("[aria-label='Longest dwells']", f"{MARKUP}-9")
    page.click("Threads", ".tabs")
    page.expect(first_lane, [f"{MARKUP}-1"])
    page.click("Thread", "[aria-label='Sort by']")
    page.expect(first_lane, [f"{MARKUP}-0"])
    page.find("[role=tree]").send_keys(Keys.DOWN * 3)
    shows(".chosen-thread", f"{MARKUP}-1", f"held by z{MARKUP}")
    page.click("SQL")
    page.enter("textarea", "SELECT min(thread_name) AS [<img src=y>] FROM samples")
    page.click("Run")
    shows("[aria-label=Result]", "<img src=y>", MARKUP)


def test_locks_show_waiters_and_holder(page, shop):
    page.open(shop, view="locks", **WHOLE)
    row = ["600 s", "10", "600", "monitor", "com.acme.PriceCache", "com.acme.PriceCache.get"]
    page.expect(lambda: page.grid("Contended locks"), [[*row, "refresh-1 100.0%"]])
    page.expect_text("[aria-label=Holders]", "refresh-1", "PriceCache.java:88 took the lock")
    page.expect_text("[aria-label=Waiters]", "100.0% blocked", "PriceCache.java:40")
    page.check_accessibility()
    page.open(shop, view="locks", service="shop", from_=START, to=HANG)
    page.expect_text(".state", "No thread was seen waiting for a lock")


def test_external_calls_name_their_callers(page, shop):
    page.open(shop, view="calls", **WHOLE)
    (category,) = page.until(lambda: page.grid("Categories"))
    assert category[:-1] == ["240 s", "240", "1", "1", "1", "1"]
    assert "postgresql" in category[-1].lower()
    assert page.grid("Callers") == [
        ["180 s", "180", "1", "1", "1", "1", "com.acme.Orders.save"],
        ["60 s", "60", "0", "1", "1", "1", "com.acme.PriceCache.reload"],
    ]
    page.expect_text(".chart .legend", f"{category[-1]} 1", "p99 1")
    page.check_accessibility()


def test_the_sql_console(page, shop, tmp_path):
    page.save_downloads_in(tmp_path)
    page.open(shop, view="sql", **WHOLE)
    page.click("Run")
    page.expect(lambda: page.grid("Result")[:1], [["worker-*", "running", "720"]])
    page.expect_text(".reference", "samples", "lock_waits")
    page.check_accessibility()

    query = "SELECT time_ms, count(*) AS waiters FROM lock_waits GROUP BY 1"
    page.enter("textarea", query)
    page.find("textarea").send_keys(Keys.CONTROL, Keys.ENTER)
    page.expect_text("[role=status]", "60 rows")
    page.click("Chart")
    page.expect_text(".chart .legend", "waiters 10")
    page.click("Download CSV")
    lines = page.downloaded(tmp_path, "*.csv").read_text().splitlines()
    assert lines[:2] == ["time_ms,waiters", f"{HANG},10"] and len(lines) == 61

    recipe = shop.api("schema")["recipes"][0]
    page.click(recipe["title"])
    page.expect(lambda: page.find("textarea").get_attribute("value"), recipe["query"])
    page.enter("textarea", "SELECT nonsense FROM jvms")
    page.click("Run")
    page.expect_text(".state-failed", "no such column: nonsense")
    assert all("400" in error for error in page.console_errors())


def test_a_query_can_be_stopped_and_a_draft_is_kept(page, shop):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    page.open(shop, view="sql", **WHOLE)
    page.enter("textarea", endless)
    # Keys are quicker than clicks, and Stop must come before the query's time limit.
    page.control("Run").send_keys(Keys.ENTER * 5)
    page.click("Stop")
    page.expect_text(".state", "stopped")
    page.enter("textarea", "SELECT 9007199254740993 AS n")
    page.click("Locks")
    page.click("SQL")
    page.click("Run")
    page.expect(lambda: page.grid("Result"), [["9007199254740993"]])


def test_a_failed_export_says_why(page, shop):
    page.open(shop, service="shop", from_=START - 9000, to=START - 1000)
    page.click("Share")
    page.click("Snapshot")
    page.expect_text(".alarm", "The export failed", "selection is empty")
    assert all("404" in error for error in page.console_errors())


def test_the_exported_dump_is_of_the_open_jvm(page, store, serve, tmp_path):
    for process, name in enumerate(["first", "second"], 1):
        text = dump_text(START, {name: BLOCKED}, process)
        store.run("import", "--service", "shop", "--timezone", "UTC", "-", input=text)
    page.save_downloads_in(tmp_path / "saved")
    page.open(serve(), view="threads", instant=START, instant_jvm_id=2, **WHOLE)
    page.click("Share")
    page.click("jstack text")
    text = page.downloaded(tmp_path / "saved", "*.txt").read_text()
    assert '"second"' in text and '"first"' not in text


def test_a_package_is_charted_and_back_closes_a_dialog(page, shop):
    page.open(shop, view="hotspots", by="package", spot="com.acme", **WHOLE)
    page.click("Percentiles", ".neighbours")
    page.expect_text(".view", "Threads in the package com.acme", "and idle threads", "p50 6 p90 12")
    page.click("Share")
    page.click("Source links")
    page.find("dialog[open]")
    page.driver.back()
    page.expect(lambda: page.texts("dialog"), [])


def test_every_export_is_one_click(page, shop, tmp_path):
    page.save_downloads_in(tmp_path)
    page.open(shop, transform="drop:com.acme.Discounts.apply", **WHOLE)

    def export(name):
        before = set(tmp_path.iterdir())
        page.click("Share")
        page.click(name)
        (path,) = page.until(
            lambda: set(tmp_path.iterdir()) - before,
            lambda new: new and all(p.name[0] != "." and p.suffix != ".crdownload" for p in new),
        )
        return path

    collapsed = export("Collapsed stacks").read_text()
    assert "com.acme.PriceCache.get" in collapsed and "Discounts" not in collapsed
    assert b"PriceCache" in gzip.decompress(export("pprof").read_bytes())
    assert json.loads(export("speedscope").read_text())["profiles"]
    assert '"refresh-1"' in export("jstack text").read_text()
    assert export("Snapshot").read_bytes().startswith(b"SQLite format 3")

    page.driver.get(export("HTML report").as_uri())
    page.expect_row(page.tree, ["600 s", "600 s", "47.6%", "600", "com.acme.PriceCache.get"])
    assert page.text(".conditions") == "Transforms Drop Discounts.apply"
    page.check_accessibility()
    page.click("Inverted")
    page.expect(lambda: page.tree()[0][-1], "com.acme.PriceCache.get")
    page.click("Flame graph")
    page.point(".flame canvas", 0.4).perform()
    page.expect_text(".tooltip", "com.acme.PriceCache.get", "47.6%")
    assert page.script("return performance.getEntriesByType('resource')") == []
