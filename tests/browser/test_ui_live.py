"""The UI beside running JVMs: following them, their facts, their memory, and captures."""

import gzip
import re
import signal

from selenium.webdriver.common.keys import Keys

from harness.product import Store
from harness.sampling import NO_REST

ALLOW_ALL = f"[daemon]\nallow = histogram, heap-dump, capture\n{NO_REST}"
SHOP = {"JSTRATA_SERVICE": "shop"}


def dumps_shown(page):
    found = re.search(r"in (\d+) dumps", page.text(".status-line"))
    return int(found[1]) if found else 0


def run_operation(page, button):
    page.click(button)
    page.until(lambda: page.text(".cost"))
    page.click("Start")
    page.expect_text("dialog", "Done.")


def test_following_a_jvm_and_its_restart(page, java, sample, store):
    first = java("Idle", env=SHOP, flags=["-Xmx32m", "-XX:+UseG1GC"])
    earlier = sample(first)
    store.wait_for("SELECT count(*) FROM dumps")
    earlier.stop()
    first.stop()
    second = java("Idle", env=SHOP, flags=["-Xmx48m", "-XX:+UseSerialGC"])
    template = "source-url = https://example.com/{package}/{file}#L{line}\n"
    daemon = sample(second, config=NO_REST + template)
    store.wait_for("SELECT count(DISTINCT jvm_id) = 2 FROM dumps")
    store.run("mark", "--service", "shop", "deploy <b>1.42</b>")

    page.open(daemon, service="shop", activity="all", search="Idle.main")
    seen = page.until(lambda: dumps_shown(page))
    page.until(lambda: dumps_shown(page) > seen)
    page.expect_text(".timeline-notes", "last seen", "deploy <b>1.42</b>")
    assert page.find(".details a").get_attribute("href") == "https://example.com//Idle.java#L5"
    page.click("Live")
    page.until(lambda: "to" in page.state)

    page.click("JVM", ".tabs")
    page.expect_text(
        ".side", f"pid {second.pid}", "Flags -Xmx32m -XX:+UseG1GC -Xmx48m", "Collector G1 Serial"
    )
    page.expect_text(".side", "Ended between", "while jstrata was not running")
    page.expect_text(".charts", "Heap", "CPU", "safepoints", "dump pause")
    page.check_accessibility()

    page.click("Memory")
    page.click("Take a histogram")
    page.expect_text("dialog .note-warning", "key allow", "jstrata.conf")
    assert not page.find("dialog .primary").is_enabled()
    page.press(Keys.ESCAPE)

    page.click("jstrata")
    page.expect_text(".table", "2 JVMs", "sampling", "MiB of", "%")

    # Such a long range is asked for again only every two minutes.
    page.open(daemon, service="shop", from_="-24h", activity="all")
    page.until(page.tree)
    second.signal(signal.SIGKILL)
    page.until(lambda: "JVM died" in page.text(".findings-strip"), timeout=20)
    page.click("JVM died", ".findings-strip")
    page.click("Threads in its last dump")
    page.expect_text(".side", f"The whole dump of pid {second.pid}")
    page.expect_text("[role=tree]", "main")


def test_the_memory_view_finds_a_leak(page, java, sample, store, tmp_path):
    jvm = java("Leaky", flags=["-Xmx96m"])
    daemon = sample(jvm, interval="1s", config=ALLOW_ALL)
    store.wait_for("SELECT count(*) FROM dumps")
    page.open(daemon, service="Leaky", view="memory")
    for step in range(5):
        jvm.send("grow")
        jvm.wait_for_output(f"step {step}")
        if step < 4:
            daemon.api("heap/histogram", {"jvm_id": store.value("SELECT jvm_id FROM jvms")})
    run_operation(page, "Take a histogram")
    page.check_accessibility()
    page.press(Keys.ESCAPE)

    session = "Leaky$Session"
    page.expect_row(lambda: page.grid("Classes"), ["469 KiB", "10,000", session])
    assert page.grid("Growing classes")[0] == ["+375 KiB", "4 of 4", session]
    page.find("[aria-label^=Earlier] option:nth-child(2)").click()
    page.expect_row(
        lambda: page.grid("Classes"), ["+375 KiB", "+8,000", "469 KiB", "10,000", session]
    )
    page.expect_text(".chart .legend", "after GC", "MiB")
    page.check_accessibility()

    page.save_downloads_in(tmp_path)
    run_operation(page, "Take a heap dump")
    page.press(Keys.ESCAPE)
    page.click("Call tree")
    page.driver.refresh()
    page.click("Download the heap dump")
    page.expect(lambda: page.texts(".job"), [])
    path = page.downloaded(tmp_path, "*.hprof.gz")
    assert gzip.decompress(path.read_bytes()).startswith(b"JAVA PROFILE")


def test_a_capture_fills_the_same_views(page, java, sample, store):
    jvm = java("Recorded", jdk=25, flags=["-Xmx96m"])
    daemon = sample(jvm, config=ALLOW_ALL)
    store.wait_for("SELECT count(*) FROM dumps")
    page.open(daemon, service="Recorded", view="captures")
    page.click("Take a capture")
    page.choose("Duration", "for 5s")
    page.enter("dialog input", "Recorded::price")
    page.expect_text(".cost", "for 5 s", "named methods")
    with page.holding("captures"):
        page.click("Start")
        page.click("Run in the background")
        page.expect_text(".job", "Taking a capture of Recorded")
        page.click("Locks")
    page.expect_text(".job", "is ready")
    assert page.state["view"] == "locks" and "from" not in page.state
    page.click("Show it")

    def events(kind, detail="%"):
        query = "SELECT count(*) FROM capture_events WHERE kind = ? AND ifnull(detail, '') LIKE ?"
        return f"{store.value(query, kind, detail):,}"

    page.expect_text(".view", f"CPU samples ({events('cpu')})", "Dumps of the same seconds")
    page.expect_text(".timeline-notes", "Capture")
    page.check_accessibility()
    page.enter(".filters input", "no-such-thread")
    page.expect_text(".view", "I/O (0)")
    page.click("Clear filters")
    page.click("I/O")
    read = page.until(lambda: [row for row in page.grid("Captured events") if "127.0" in row[-1]])[
        0
    ]
    assert read[2] == events("io", read[-1]) and read[3].endswith(" ms")
    page.click("Traced methods")
    page.expect_text("[aria-label='Method timings']", "Recorded.price")

    page.click("Exceptions")
    page.click_on("[role=gridcell][title$=OutOfStock]")
    thrown = events("exception", "Recorded$OutOfStock")
    page.expect_text(".status-line", f"{thrown} captured events")
    assert "Recorded.reserve" in [row[-1] for row in page.tree()]
    page.choose("Measure", "Capture: Allocations")
    page.click("Flame graph")
    page.expect_text(".details", "Recorded.allocate", "Recorded.java:", "iB")


def test_the_source_of_samples_is_told(page, java, sample, store, tmp_path):
    jvm = java("CountedLoop", env=SHOP, flags=["-Xmx32m", "-XX:+UseSerialGC"])
    dumped = Store(tmp_path / "dumped.db")
    dumper = sample(jvm, flags=["--source", "dump"], into=dumped)
    dumped.wait_for("SELECT count(*) FROM samples WHERE activity = 'running'")
    page.open(dumper, service="shop", activity="running")
    page.expect_text(".note-warning", "Safepoint bias is severe", "Serial")

    daemon = sample(jvm, flags=["--source", "memory"])
    began = store.wait_for("SELECT min(time_ms) FROM dumps WHERE taken_by = 'memory'")
    last = store.wait_for(
        "SELECT max(time_ms) FROM samples WHERE native_frames NOT NULL AND thread_name = 'main'"
    )
    page.open(daemon, service="shop", activity="running", from_=began)
    page.expect_text(".note", "read from memory, without safepoint bias", "DebugNonSafepoints")
    page.click("JVM", ".tabs")
    page.expect_text(".side", "Samples from memory: source = memory is set")
    page.open(daemon, service="shop", view="threads", instant=last, thread_id=1)
    page.expect_text(".side", "Read from memory", "read (libc.so.6) native")
