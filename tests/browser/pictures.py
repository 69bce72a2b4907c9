"""Takes the manual's pictures from the demo's incident: `make pictures`."""

import re
import tempfile
from pathlib import Path

from harness.paths import SOURCE
from harness.process import Process
from harness.product import Store
from page import Page, start_chromium

PICTURES = SOURCE / "man/pictures"


def save(page, name):
    page.until(lambda: page.script("return !document.querySelector('.state-loading')"))
    page.driver.save_screenshot(str(PICTURES / f"{name}.png"))


def take_pictures(page, url, store):
    """It takes the walkthrough's steps."""
    first_ms, last_ms = store.rows("SELECT min(time_ms), max(time_ms) FROM dumps")[0].values()
    page.resize(1200, 800)
    page.driver.get(f"{url}#service=storefront&from={first_ms}&to={last_ms}")
    page.click("Pool exhausted", ".findings-strip")
    page.expect_text(".root", "PriceCache.java")
    save(page, "service")

    page.resize(1200, 1080)
    page.click("Show the finding that caused this")
    page.expect_text(".evidence-groups", "PriceCache.java")
    save(page, "evidence")

    page.resize(1200, 800)
    page.click("Call tree", ".tabs")
    page.until(page.tree)
    save(page, "tree")

    page.resize(1200, 640)
    page.click("Map", ".tabs")
    page.expect_text(".map", "storefront")
    save(page, "map")


def main(scratch):
    demo = Process([SOURCE / "bootstrap", "demo"], scratch / "demo")
    driver = None
    try:
        demo.wait_for_output("Ctrl-C", timeout=600)
        store = Store(re.search(r"--db (\S+)", demo.stdout)[1])
        recovered = "SELECT max(time_ms) > (SELECT min(ended_ms) + 15000 FROM findings) FROM dumps"
        store.wait_for(recovered, timeout=180)
        print(store.run("findings").stdout)
        driver = start_chromium()
        take_pictures(Page(driver), re.search(r"http://127\S+", demo.stdout)[0], store)
    finally:
        if driver:
            driver.quit()
        demo.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
