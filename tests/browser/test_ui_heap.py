"""The page of an analysed heap dump."""

from selenium.webdriver.common.keys import Keys

from harness.hprof import sample as sample_dump, soft_cache, start_and_hold
from harness.paths import JSTRATA
from harness.product import Server, jstrata


def test_open_leads_to_the_suspects_and_to_every_object(page, spawn, tmp_path):
    paths = [tmp_path / "shop.hprof", tmp_path / "later.hprof"]
    paths[0].write_bytes(sample_dump(50, time_ms=1000))
    paths[1].write_bytes(sample_dump(150, time_ms=2000))
    page.open(spawn([JSTRATA, "open", *paths], kind=Server))
    page.expect_text(".heap-suspect", "Shop.NAMES, an ArrayList of 150 String", "GC root")
    page.check_accessibility()

    page.until(lambda: page.texts(".heap-path a"))
    page.click(page.texts(".heap-path a")[1])
    page.until(page.tree, lambda rows: len(rows) == 1 and "elementData" in rows[0][-1])
    page.press(Keys.DOWN, Keys.RIGHT)
    page.expect_text(".side", "Shop.NAMES", "ArrayList.elementData")
    page.press(Keys.END)
    page.until(page.chosen_row, lambda row: row and row[-1] == "50 other objects")
    page.check_accessibility()
    page.press(Keys.ENTER)
    page.until(lambda: page.text("[role=tree]"), lambda text: "other objects" not in text)

    page.click("Flame graph")
    page.click("ArrayList")
    page.expect_text(".status-line", "Shop.NAMES", "1 object")
    assert page.state["zoom"] == "0.0" and "Shop.CHAIN" not in page.text(".heap-flame")
    page.check_accessibility()

    page.click("Classes")
    page.enter("input[aria-label='Another class']", "Link")
    page.expect_text(".heap-suspect", "Shop.CHAIN")
    page.click("Growth")
    page.until(lambda: page.grid("Growth"), lambda rows: rows and "Shop.NAMES" in rows[0][-1])
    page.click("Waste")
    page.until(lambda: page.grid("Duplicate strings"), lambda rows: rows and rows[0][1] == "166")
    assert "hunter2" not in page.text("body")


def test_a_soft_cache_comes_first_and_a_truncated_baseline_is_named(page, store, serve, tmp_path):
    (tmp_path / "cut").write_bytes(sample_dump()[:-9])
    for path in (tmp_path / "cut", soft_cache(tmp_path / "soft")):
        jstrata("heap", "analyze", path, "--service", "shop", "--db", store.path)
    page.open(serve(), service="shop", heap_summary=2, baseline_heap_summary=1)
    cards = page.until(lambda: page.texts(".heap-suspect"))
    assert cards[0].startswith("100 soft references, reached through Images.CACHE")
    page.click("Growth")
    page.expect_text(".view", "The other dump was truncated")


def test_a_stored_summary_needs_no_dump(page, store, serve, tmp_path):
    (tmp_path / "heap").write_bytes(sample_dump())
    jstrata("heap", "analyze", tmp_path / "heap", "--service", "shop", "--db", store.path)
    page.open(serve(), service="shop", view="memory")
    page.click_on("[aria-label='Analysed heap dumps'] .choosable")
    page.click("Dominator tree")
    page.expect_text(".view", "Shop.NAMES", "Only the summary of this dump is left")
    page.click("‹ Memory")
    page.until(lambda: page.grid("Analysed heap dumps"))


def test_analyse_beside_a_heap_dump(page, java, sample, store):
    jvm = java("Holders", "cache=20000")
    daemon = sample(jvm, config="[daemon]\nallow = heap-dump\n", interval="1s")
    store.wait_for("SELECT count(*) FROM dumps")
    page.open(daemon, service="Holders", view="memory")
    page.expect_text(".view", "No class histogram")
    page.click("Take a heap dump")
    page.expect_text(".cost", "heap")
    page.click("Start")
    page.click("Analyse", within="dialog")
    # The analysis has the lowest priority, so the other tests can keep it waiting.
    page.until(lambda: page.texts(".heap-suspect"), timeout=120)
    page.expect_text(".heap-suspect", "Holders.CACHE, a HashMap of 20,000")

    url = daemon.api("heap/waiting")[0]["url"]
    start_and_hold(daemon, {"dump_id": url.split("id=")[1]})
    page.open(daemon, service="Holders", heap_summary="latest")
    page.expect_text("main", "Analysing the heap dump of Holders")
    page.click("Cancel")
    page.expect_text("main", "The analysis was cancelled")
