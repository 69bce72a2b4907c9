"""The timeline, times, filters and findings, on the history of shop_dumps.py."""

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.keys import Keys

from shop_dumps import END, HANG, RECOVERY, START, dump_text, shop_threads

WHOLE = dict(service="shop", from_=START, to=END)
PLOT = ".timeline-plot"


def shown_range(page):
    return page.find(".time-field").get_attribute("value")


def times(page, *names):
    return [int(page.state.get(name, 0)) for name in names]


def near(*moments):
    return pytest.approx(list(moments), abs=500)


def tooltip_at(page, across):
    page.point(PLOT, across, 40).perform()
    return page.text(".tooltip")


def test_from_a_time_to_the_line_of_code(page, shop):
    page.open(shop)
    page.click("shop", ".table")
    page.enter(".time-field", "03:12")
    page.expect(lambda: shown_range(page), "2025-03-04 03:07:00 – 03:17:00")
    page.expect_text(".findings-strip", "PriceCache lock held by refresh-1")
    page.click("Lock convoy", ".findings-strip")
    page.expect_text(".culprit", "PriceCache.reload", "PriceCache.java:88", "refresh-1")
    page.expect_text(".evidence-groups", "Holder: 1 thread", "Waiter: 10 threads")
    page.check_accessibility()
    page.click("Threads at that moment")
    page.expect_text(".chosen-thread", "refresh-1", "holds PriceCache, 10 waiting")


def test_the_finding_and_the_dump_follow_a_typed_time(page, serve, store):
    later = 20 * 60_000
    times = [start + offset for start in (0, later) for offset in range(-10_000, 20_000, 1000)]
    text = "".join(dump_text(HANG + time, shop_threads(HANG + time % later)) for time in times)
    store.run("import", "--service", "shop", "--timezone", "UTC", "-", input=text)
    first = store.value("SELECT finding_id FROM findings ORDER BY started_ms")
    page.open(serve(), service="shop", finding=first, view="threads", instant=HANG)
    page.expect_text(".evidence-title", "03:12:00")
    page.click("Share")
    page.press(Keys.ESCAPE, "?")
    page.expect_text("dialog", "Type a time")
    page.press(Keys.ESCAPE)
    page.expect(lambda: page.texts("dialog"), [])
    assert "03:12:00" in page.text(".evidence-title")

    page.enter(".time-field", "03:32")
    page.expect_text(".evidence-title", "03:32:00")
    page.enter(".time-field", "03:11:50 - 03:11:54")
    page.expect_text(".side h2", "03:11:52")


def test_a_mark_leads_to_the_comparison_across_it(page, serve, store):
    times = range(HANG - 30_000, HANG + 30_000, 1000)
    text = "".join(dump_text(time, shop_threads(time)) for time in times)
    store.run("import", "--service", "shop", "--timezone", "UTC", "-", input=text)
    for number in range(5):
        store.run("mark", "--at", HANG + number, f"deploy {number}")
    page.open(serve(), service="shop")
    page.expect_text(".timeline-notes", "deploy 0", "deploy 1", "deploy 2 +2")
    page.click("deploy 0")
    page.expect_text(".details h2", "PriceCache.get")


def test_an_alert_fits_a_phone(page, shop):
    def fits(*selectors):
        script = """return [...document.querySelectorAll(arguments[0])].every(part =>
            part.scrollWidth <= part.clientWidth && part.getBoundingClientRect().right <= 390)"""
        return page.script(script, ", ".join(["html", *selectors]))

    page.resize(390, 750)
    page.open(shop, service="shop", from_=HANG - 60_000, to=RECOVERY + 60_000)
    page.expect_row(page.tree, ["41.7%", "com.acme.PriceCache.get"])
    assert fits(".finding-summary", "[aria-selected=true] .frame-name")
    page.click("Lock convoy", ".findings-strip")
    page.expect_text(".culprit", "PriceCache.java:88")
    assert fits(".evidence", ".culprit", ".card")


def test_the_overview_leads_with_findings(page, shop):
    page.resize(1024, 700)
    page.open(shop)
    page.expect_text(".overview > :first-child", "shop", "Lock convoy", "2025-03-04 03:12:00")
    overflowing = """return [...document.querySelectorAll('.finding > *, .overview')]
        .filter(part => part.scrollWidth > part.clientWidth).map(part => part.className)"""
    assert page.script(overflowing) == []
    billing, shop = page.texts(".table tbody tr")
    assert "billing 2 JVMs" in billing and "up to 2" in billing
    assert "imported, up to 2025-03-04 03:13:59" in shop and "up to 12" in shop
    page.check_accessibility()
    page.click_on(".critical > .finding")
    page.expect_text(".culprit", "PriceCache.java:88")
    assert times(page, "from") == [HANG]


def test_a_drag_selects_and_a_second_sets_the_baseline(page, shop):
    page.open(shop, **WHOLE)
    page.until(lambda: tooltip_at(page, 0.6), lambda text: "blocked 10 network 1" in text)
    page.drag(PLOT, 0.5, 0.75)
    page.expect(lambda: times(page, "from", "to"), near(HANG, RECOVERY))
    page.drag(PLOT, 0.25, 0.125)
    page.expect(
        lambda: times(page, "baseline-from", "baseline-to"), near(START + 30_000, START + 60_000)
    )
    assert page.text(".tabs [aria-current]") == "Compare"
    page.expect_text(".baseline-text", "Before: 2025-03-04 03:10:", "After: 2025-03-04 03:1")
    page.click("Swap")
    page.expect(lambda: times(page, "baseline-from", "from"), near(HANG, START + 30_000))
    page.expect_text(".baseline-text", "which is the later time")
    page.click("Swap")
    page.expect_text(".baseline-text", "Before")
    page.drag(PLOT, 0.75, 0.875)
    page.expect(lambda: times(page, "from", "to"), near(HANG, RECOVERY + 30_000))
    page.click("Zoom", ".marked")
    page.until(lambda: "axis-from" not in page.state)
    page.driver.back()
    page.click("Clear the selection")
    page.expect(lambda: shown_range(page), "2025-03-04 03:10:00 – 03:14:00")


def test_zooming_from_a_year_to_a_second(page, shop):
    year = 365 * 86_400_000
    page.open(shop, service="shop", from_=HANG - year // 2, to=HANG + year // 2)
    page.expect_text(".status-line", "1,800 samples")
    page.find("[role=tree]").send_keys("+" * 26)
    page.expect(lambda: times(page, "from", "to"), pytest.approx([HANG - 500, HANG + 500], abs=30))
    page.expect_text(".status-line", "12 samples in 1 dump")
    ActionChains(page.driver).scroll_from_origin(
        ScrollOrigin(page.find(PLOT), 0, 0), 0, 480
    ).perform()
    page.until(lambda: times(page, "from", "to"), lambda ends: ends[1] - ends[0] > 3000)


def test_typed_times_follow_the_zone(page, shop):
    page.open(shop, **WHOLE)
    page.choose("Time zone", "Asia/Tokyo")
    page.expect(lambda: shown_range(page), "2025-03-04 12:10:00 – 12:14:00")
    page.enter(".time-field", "12:12-12:13")
    page.expect(lambda: times(page, "from", "to"), [HANG, RECOVERY])
    page.enter(".time-field", "2025-03-04T03:10Z to 2025-03-04 04:14+01:00")
    page.expect(lambda: times(page, "from", "to"), [START, END])
    for wrong in ["25:00", "2025-02-30 10:00", "soon"]:
        page.enter(".time-field", wrong)
        assert "Type a time" in page.find(".time-field").get_attribute("validationMessage")
    assert times(page, "from", "to") == [START, END]

    page.open(shop, zone="America/New_York", **WHOLE)
    page.enter(".time-field", "2025-03-09 01:30 - 03:30")
    page.until(lambda: times(page, "from", "to"), lambda ends: ends[1] - ends[0] == 3_600_000)


def test_a_gap_is_a_gap(page, shop):
    page.open(shop, service="billing", from_=START - 90_000, to=START + 90_000)
    page.until(lambda: tooltip_at(page, 0.2), lambda text: "running 1" in text)
    page.until(lambda: tooltip_at(page, 0.42), lambda text: "No dumps" in text)
    page.drag(PLOT, 0.38, 0.46)
    page.expect_text(".state", "No dumps in this selection")
    page.click("Show all history")
    page.expect_text(".status-line", "540 samples in 300 dumps")

    # In a chart too, it must not look like zero. The gap is from 18% to 27% of the way.
    painted_pixels = """const canvas = document.querySelector('.chart canvas');
        const plot = document.querySelector('.u-over');
        const x = plot.offsetLeft + plot.offsetWidth * arguments[0];
        return canvas.getContext('2d').getImageData(x, plot.offsetTop + 10, 14, 1)
            .data.filter((value, at) => at % 4 == 3 && value).length"""
    page.click("Percentiles")
    page.find(".u-over")
    page.until(lambda: page.script(painted_pixels, 0.21) > 1)
    assert page.script(painted_pixels, 0.03) <= 1


def test_a_range_that_ends_between_two_dumps_has_no_gap(page, serve, store):
    text = "".join(dump_text(time, shop_threads(time)) for time in range(START, HANG, 5000))
    store.run("import", "--service", "shop", "--timezone", "UTC", "-", input=text)
    page.open(serve(), service="shop", from_=START, to=START + 64_000)
    page.until(lambda: tooltip_at(page, 0.995), lambda text: "running 4" in text)


def test_filters_apply_to_every_view(page, shop):
    page.open(shop, **WHOLE)
    page.choose("Pool", "worker-*")
    page.expect_text(".status-line", "1,500 samples")
    page.click("blocked", ".timeline")
    page.expect_text(".status-line", "900 samples")
    page.enter(".filters input", "worker-[12]$")
    page.expect_text(".status-line", "360 samples")
    page.press("5")
    page.expect(lambda: [row[0] for row in page.tree()], ["worker-* (2)", "worker-1", "worker-2"])
    page.click("Clear filters")
    page.expect_text(".status-line", "13 threads")
    page.press("?")
    page.expect_text("dialog", "Type a time")
    page.press(Keys.ESCAPE)
    page.expect(lambda: page.texts("dialog"), [])
