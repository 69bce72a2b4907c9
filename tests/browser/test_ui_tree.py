"""The call tree, the flame graph, hot spots and comparisons, on the history of shop_dumps.py."""

from selenium.webdriver.common.keys import Keys

from shop_dumps import END, HANG, RECOVERY, START

WHOLE = dict(service="shop", from_=START, to=END)
CALM = dict(service="shop", from_=START, to=HANG)

HANDLE = "com.acme.Checkout.handle"
APPLY = "com.acme.Discounts.apply"
TOTAL = "com.acme.Cart.total"
SAVE = "com.acme.Orders.save"
GET = "com.acme.PriceCache.get"


def names(page):
    return [row[-1] for row in page.tree()]


def test_the_tree_opens_along_the_heavy_path(page, shop):
    page.open(shop, **WHOLE)
    page.expect_row(
        page.tree,
        ["1,800 s", "–", "100.0%", "1,800", "java.lang.Thread.run"],
        ["1,500 s", "–", "83.3%", "1,500", HANDLE],
        ["540 s", "540 s", "30.0%", "540", APPLY],
        ["180 s", "–", "10.0%", "180", SAVE],
    )
    assert page.chosen_row() == ["600 s", "600 s", "33.3%", "600", GET]
    assert page.text(".status-line") == "1,800 s of thread time, from 1,800 samples in 240 dumps"
    page.expect_text(".details", "PriceCache.java:40", "blocked 600 s")
    page.check_accessibility()
    page.use_theme("dark")
    page.find("[data-theme=dark]")
    page.check_accessibility()


def test_the_tree_works_from_the_keyboard(page, shop):
    page.open(shop, **CALM)
    page.until(page.chosen_row)
    page.press(Keys.DOWN, Keys.DOWN)
    page.expect(lambda: page.chosen_row()[-1], SAVE)
    page.press(Keys.RIGHT, Keys.RIGHT)
    page.expect(lambda: page.chosen_row()[-1], "org.postgresql.jdbc.PgStatement.execute")
    page.press(Keys.LEFT, Keys.LEFT)
    page.until(lambda: "org.postgresql.jdbc.PgStatement.execute" not in names(page))
    page.press("*")
    page.until(lambda: "sun.nio.ch.SocketDispatcher.read0" in names(page))
    page.press(Keys.HOME, Keys.ENTER)
    page.expect(lambda: names(page), ["java.lang.Thread.run"])
    assert page.find("[role=treeitem]").get_attribute("aria-expanded") == "false"
    page.press("i")
    page.expect(lambda: page.tree()[0], ["360 s", "360 s", "50.0%", "360", APPLY])


def test_transforms_are_breadcrumbs_that_back_undoes(page, shop):
    page.open(shop, **CALM)
    page.click_on(".status-line")
    page.press("d")
    page.expect_text(".status-line", "360 s of thread time", "50.0% of the 720 s")
    assert APPLY not in names(page)
    page.click_on("[role=treeitem][aria-level='4']")
    page.expect(lambda: page.chosen_row()[-1], HANDLE)
    page.press("f")
    page.expect(lambda: page.tree()[0], ["240 s", "–", "100.0%", "240", HANDLE])
    assert page.texts(".crumb > :first-child") == ["Drop Discounts.apply", "Focus Checkout.handle"]

    page.click("Undo: Drop")
    page.expect(lambda: page.tree()[0][0], "600 s")
    page.click("Merge into its callers")
    page.expect(lambda: page.tree()[0], ["600 s", "360 s", "100.0%", "600", HANDLE])
    page.driver.back()
    page.driver.back()
    page.expect(lambda: page.tree()[0][0], "240 s")
    page.driver.refresh()
    page.expect_text(".breadcrumbs", "Drop Discounts.apply", "Focus Checkout.handle")
    page.click("Everything")
    page.expect_text(".status-line", "720 s of thread time")


def test_folding_grouping_and_search(page, shop):
    page.open(shop, **CALM)
    page.click_on("[role=treeitem][aria-level='2']")
    page.click("Fold java.util.concurrent")
    page.expect(lambda: names(page)[:3], ["java.lang.Thread.run", "java.util.concurrent.*", HANDLE])
    page.click("Everything")
    page.click("Fold libraries")
    page.expect(lambda: names(page)[:2], ["java.lang.Thread.run", HANDLE])
    page.choose("Grouping", "By line")
    page.expect_row(page.tree, ["360 s", "360 s", "50.0%", "360", f"{APPLY}:21"])
    page.choose("Grouping", "By package")
    page.expect_row(page.tree, ["720 s", "480 s", "100.0%", "720", "com.acme"])

    page.open(shop, **CALM)
    page.find("[role=tree]").send_keys("/")
    page.press("pgstream")
    page.expect_text(".status-line", "16.7% matches")
    page.expect(lambda: page.chosen_row()[-1], "org.postgresql.core.PGStream.receiveChar")
    page.enter("[type=search]", "<b>none")
    page.expect_text(".state", "No frame matches “<b>none”")


def test_focus_after_a_search_or_a_fold_keeps_its_samples(page, shop):
    page.open(shop, **CALM)
    page.enter("[type=search]", "\tat com.acme.Orders.save(Orders.java:55) ")
    page.expect_text(".status-line", "16.7% matches")
    page.press(Keys.RIGHT, Keys.RIGHT)
    page.expect_text(".details h2", "PgStatement.execute")
    page.press("f")
    page.expect(lambda: names(page)[:1], ["org.postgresql.jdbc.PgStatement.execute"])

    for key in "fF":
        page.open(shop, transform="fold:java.util.concurrent", **CALM)
        page.click_on("[role=treeitem][aria-level='2']")
        page.expect_text(".details h2", "java.util.concurrent.*")
        page.press(key)
        page.expect(lambda: names(page)[:2], ["java.util.concurrent.*", HANDLE])


def test_a_reload_keeps_the_open_branches(page, shop):
    page.open(shop, **CALM)
    page.until(page.chosen_row)
    page.press(Keys.HOME, "*")
    opened = page.until(lambda: names(page), lambda rows: "java.lang.Thread.sleep" in rows)
    page.driver.refresh()
    page.expect(lambda: names(page), opened)


def test_the_cpu_tree_and_small_selections_say_what_they_are(page, shop):
    page.open(shop, **CALM)
    page.choose("Measure", "CPU time")
    page.expect_row(page.tree, ["360 s", "360 s", "75.0%", "360", APPLY])
    page.expect_text(".note", "safepoints")
    page.click("External calls")
    page.until(lambda: page.grid("Categories"))
    page.open(shop, service="shop", from_=START, to=START + 3000)
    page.expect_text(".note-warning", "few dumps")


def test_the_flame_graph_draws_zooms_and_shares_the_transforms(page, shop):
    def name_at(across, depth):
        page.point(".flame canvas", across, 19 * depth + 9).perform()
        return page.text(".tooltip b")

    page.open(shop, view="flame", **CALM)
    # Half of the time is in Discounts.apply, which is the first of its siblings.
    page.expect(lambda: name_at(0.48, 4), APPLY)
    assert "Share 50.0%" in page.text(".tooltip")
    page.until(lambda: name_at(0.52, 4), lambda name: name in (TOTAL, SAVE))
    pixel = """const canvas = document.querySelector('.flame canvas');
        return [...canvas.getContext('2d').getImageData(canvas.width * 0.4, 79, 1, 1).data]"""
    red, green, blue, alpha = page.script(pixel)
    assert alpha and green > max(red, blue)
    page.check_accessibility()

    page.point(".flame canvas", 0.3, 85).double_click().perform()
    page.expect(lambda: name_at(0.95, 4), APPLY)
    page.press(Keys.ESCAPE, Keys.UP)
    page.expect_text(".details h2", "Checkout.handle")
    page.press("F")
    page.expect(lambda: name_at(0.95, 0), HANDLE)
    assert page.texts(".crumb > :first-child") == ["Subtree Checkout.handle"]


def test_hot_spots_sort_and_show_callers_and_callees(page, shop):
    page.open(shop, view="hotspots", **WHOLE)
    page.expect(lambda: page.grid("Hot spots")[:1], [["600 s", "600 s", "33.3%", "600", GET]])
    page.expect(lambda: page.grid("Callers"), [["600 s", "100.0%", HANDLE]])
    page.click_on("[aria-label=Callers] .virtual-rows > .row > .number")
    page.expect_row(
        lambda: page.grid("Callees"), ["600 s", "40.0%", GET], ["540 s", "36.0%", APPLY]
    )
    page.click("Total")
    page.expect(lambda: page.grid("Hot spots")[0][0], "1,800 s")
    page.check_accessibility()

    # A class is no method, so its name must not be taken for one that was never seen.
    page.choose("Grouping", "By class")
    page.click_on("[aria-label='Hot spots'] [title='com.acme.Discounts']")
    page.expect(lambda: page.grid("Callers"), [["540 s", "100.0%", "com.acme.Checkout"]])
    page.click("Percentiles", ".tabs")
    page.expect_text(".tiles", "p50 5 p90 10")
    page.driver.back()
    page.click("Percentiles", ".neighbours")
    page.expect_text(".view", "Threads in the class com.acme.Discounts", "p50 3")


def test_a_link_right_after_choosing_a_row_loses_neither(page, shop):
    def choose_and_then(script):
        page.open(shop, view="hotspots", **WHOLE)
        row = page.find(f"[aria-label='Hot spots'] [title='{APPLY}']")
        locks = page.control("Locks", ".tabs")
        page.script(f"const [row, link] = arguments; row.click(); {script}", row, locks)
        page.expect_text(".tabs [aria-current]", "Locks")

    choose_and_then("link.click()")
    page.driver.back()
    page.expect(lambda: (page.state["view"], page.state.get("spot")), ("hotspots", APPLY))

    # A busy browser can change the address, and tell the page of that only later.
    choose_and_then(
        """history.pushState(null, "", link.href);
        setTimeout(() => dispatchEvent(new Event("hashchange")), 300)"""
    )


def test_a_comparison_tells_change_from_noise(page, shop):
    baseline = dict(baseline_from=START, baseline_to=HANG)
    page.open(shop, service="shop", view="compare", from_=HANG, to=RECOVERY, **baseline)
    page.expect_row(
        page.tree,
        ["0.00", "10.00", "+10.00", "new", "0 → 600", GET],
        ["3.00", "0.00", "−3.00", "gone", "360 → 0", APPLY],
        ["1.00", "1.00", "0", "noise", "120 → 60", "com.acme.Mailer.send"],
    )
    assert page.grid("Largest changes")[0][-1] == GET
    page.check_accessibility()
    page.click("Flame graph", ".segments")
    page.expect_text(".flame-header", "Red grew")
    page.expect_text(".details", "PriceCache.get", "Change +10.00")


def test_comparing_with_the_previous_start_or_another_service(page, shop):
    page.open(shop, service="billing", view="compare", from_=START, to=HANG)
    page.click("The previous start")
    page.expect_row(page.tree, ["1.00", "2.00", "+1.00", "+100.0%", "60 → 240", APPLY])
    page.choose("Baseline service", "shop")
    page.expect_row(page.tree, ["3.00", "2.00", "−1.00", "−33.3%", "360 → 240", APPLY])
    page.choose("Service", "shop")
    page.click("The time just before")
    page.expect_text(".state", "one side has no data")


def test_frames_open_their_source(page, shop):
    page.open(shop, **WHOLE)
    page.click("PriceCache.java:40", ".details")
    page.enter("dialog input", "javascript://%0Aconsole.error(1)")
    page.expect_text("dialog", "starts with a scheme")
    page.check_accessibility()
    page.click("VS Code")
    page.expect_text("dialog", "Replace CHECKOUT")
    page.enter("dialog input", "vscode://file/shop/{path}:{line}")
    link = "vscode://file/shop/com/acme/PriceCache.java:40"
    assert page.find(".details a.location").get_attribute("href") == link
    assert "Thread.java:840" in page.texts("span.location")
    page.open(shop, service="billing")
    page.find(".details button.location")
