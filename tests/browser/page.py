"""The UI as a user sees and drives it."""

import os
import urllib.parse
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from answers import HOLD, RELEASE, watch_answers
from harness.needs import need_file, need_program
from harness.paths import SOURCE
from harness.waiting import wait_for

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server""".split()
# Each of these would start another process for every page that is loaded.
FLAGS += [
    "--disable-site-isolation-trials",
    "--disable-back-forward-cache",
    "--disable-features=SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance",
]

TEXTS = """return [...document.querySelectorAll(arguments[0])]
    .map(element => element.innerText.replace(/\\s+/g, " ").trim())"""

CELLS = """return [...document.querySelectorAll(arguments[0])].map(row => [...row.children].map(
    cell => (cell.querySelector(".frame-name") ?? cell).textContent.trim()).filter(Boolean))"""

CONTROL = """const [label, within] = arguments;
    return [...document.querySelectorAll(`${within} :is(a, button, summary)`)]
    .find(control => !control.disabled && control.checkVisibility()
        && (control.ariaLabel ?? control.innerText).trim().startsWith(label))"""

# Lets the next click through only if it is on this element. `missed` stays true otherwise.
AIM = """const [element] = arguments;
    window.missed = true;
    window.aim?.abort();
    window.aim = new AbortController();
    addEventListener("click", event => {
        window.missed = !element.contains(event.target);
        if (window.missed) { event.preventDefault(); event.stopPropagation(); }
    }, {capture: true, once: true, signal: window.aim.signal})"""

OPTION = """const [label, text] = arguments;
    return [...document.querySelectorAll(`select[aria-label^="${label}"] option`)]
    .find(option => option.text.startsWith(text))"""

# It runs only the rules whose violations fail a test.
AXE = """const isSerious = ({impact}) => impact == "serious" || impact == "critical";
    const rules = Object.fromEntries(axe._audit.rules
        .filter(rule => rule.impact && !isSerious(rule)).map(({id}) => [id, {enabled: false}]));
    axe.run({exclude: "option"}, {rules, resultTypes: ["violations"], preload: false})
    .then(({violations}) => arguments[0](violations.filter(isSerious)
    .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)))"""


def start_chromium(late_ms=0):
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.accept_insecure_certs = True  # the tests sign their own
    options.page_load_strategy = "eager"
    driver = webdriver.Chrome(service=Service(need_program("chromedriver")), options=options)
    driver.set_script_timeout(120)
    driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "UTC"})
    watch_answers(driver, late_ms)
    return driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.resize(1280, 900)
        self.use_theme("light")

    def resize(self, width, height):
        size = dict(width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def use_theme(self, theme):
        # An animation would have the browser paint 60 frames a second.
        preferences = {"prefers-color-scheme": theme, "prefers-reduced-motion": "reduce"}
        features = [{"name": name, "value": value} for name, value in preferences.items()]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def save_downloads_in(self, folder):
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)

    def open(self, server, **state):
        """Loads the UI afresh. Write `jvm_id` for jvm-id, and `from_` for from."""
        names = {name.rstrip("_").replace("_", "-"): value for name, value in state.items()}
        fragment = f"#{urllib.parse.urlencode(names, doseq=True)}" if state else ""
        self.driver.get(f"{server.url}/?token={server.token}{fragment}")

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    @property
    def state(self):
        fragment = urllib.parse.urlsplit(self.driver.current_url).fragment
        return dict(urllib.parse.parse_qsl(fragment))

    def texts(self, selector):
        return self.script(TEXTS, selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def cells(self, selector):
        """For each row, the texts of its cells that are not empty."""
        return self.script(CELLS, selector)

    def grid(self, label):
        return self.cells(f"[role=grid][aria-label='{label}'] .virtual-rows > .row")

    def tree(self):
        return self.cells("[role=treeitem]")

    def chosen_row(self):
        return next(iter(self.cells("[role=treeitem][aria-selected=true]")), None)

    def until(self, read, holds=bool, timeout=40):
        """Waits until what `read` gives passes `holds`, and returns it.

        It reads only a settled page, because each answer that comes can move what is there.
        """
        seen = ["only a page that waits for answers"]

        def passes():
            if self.script("return window.unsettled"):
                return False
            seen[0] = read()
            return holds(seen[0])

        try:
            wait_for(passes, "the page", timeout)
        except AssertionError:
            raise AssertionError(f"last saw {seen[0]!r} in:\n{self.text('main')[:3000]}") from None
        return seen[0]

    def settle(self):
        self.until(lambda: True)

    @contextmanager
    def holding(self, route):
        """Keeps the page waiting for that route's answers."""
        self.script(HOLD, route)
        yield
        self.script(RELEASE)

    def expect(self, read, expected):
        self.until(read, lambda seen: seen == expected)

    def expect_text(self, selector, *parts):
        return self.until(lambda: self.text(selector), lambda text: all(p in text for p in parts))

    def expect_row(self, read, *rows):
        return self.until(read, lambda seen: all(row in seen for row in rows))

    def find(self, selector):
        return self.until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def control(self, label, within="body"):
        """The first enabled link or button whose name starts with `label`."""
        return self.until(lambda: self.script(CONTROL, label, within))

    def _click(self, locate):
        """An answer that arrives can move or replace the element after the driver has aimed."""

        def hits():
            try:
                element = locate()
                self.script(AIM, element)
                element.click()
            except (StaleElementReferenceException, ElementClickInterceptedException):
                return False
            return not self.script("return window.missed")

        self.until(hits)

    def click(self, label, within="body"):
        self._click(lambda: self.control(label, within))

    def click_on(self, selector):
        self._click(lambda: self.find(selector))

    def choose(self, label, option):
        self.until(lambda: self.script(OPTION, label, option)).click()

    def enter(self, selector, text):
        """Pastes over a field's text, which is far quicker than typing, and presses Enter."""
        self.script("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        self.press(Keys.ENTER)

    def press(self, *keys):
        self.settle()
        ActionChains(self.driver).send_keys(*keys).perform()

    def _pointer_at(self, actions, element, across, down):
        box = self.script("return arguments[0].getBoundingClientRect()", element)
        x, y = box["x"] + across * box["width"], box["y"] + down
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        return actions

    def point(self, selector, across, down=8):
        """Actions that start at a share of an element's width, `down` pixels from its top."""
        actions = ActionChains(self.driver, duration=0)
        return self._pointer_at(actions, self.find(selector), across, down)

    def drag(self, selector, start, end):
        actions = self.point(selector, start, 30).click_and_hold()
        self._pointer_at(actions, self.find(selector), end, 30).release().perform()

    def downloaded(self, folder, pattern, timeout=40):
        """The browser reserves a file's name with an empty file, and then replaces that."""
        (path,) = self.until(
            lambda: [path for path in folder.glob(pattern) if path.stat().st_size], timeout=timeout
        )
        return path

    def console_errors(self):
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

    def check_accessibility(self):
        self.until(lambda: self.script("return !document.querySelector('.state-loading')"))
        if not self.script("return 'axe' in window"):
            self.script(need_file(SOURCE / "web/node_modules/axe-core/axe.min.js").read_text())
        assert self.driver.execute_async_script(AXE) == []
