"""Evidence that points past the innermost frame, into another service, or to a dead thread."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness.product import Store
from shop_dumps import CHECKOUT, DISCOUNTING, IDLE, QUERY, START, THREAD_RUN, dump_text

PARK = ["jdk.internal.misc.Unsafe.park(Native Method)"]
QUEUE = "java.util.concurrent.ArrayBlockingQueue"
JOURNAL = "WAITING (parking)", [
    *PARK,
    f"{QUEUE}.take(ArrayBlockingQueue.java:420)",
    "com.acme.Journal.run(Journal.java:14)",
    *THREAD_RUN,
]
PUTTING = "WAITING (parking)", [
    *PARK,
    f"{QUEUE}.put(ArrayBlockingQueue.java:370)",
    "com.acme.Orders.add(Orders.java:31)",
    *CHECKOUT,
]
SAVING = "RUNNABLE", [
    *QUERY,
    "com.acme.Db.query(Db.java:7)",
    "com.acme.Orders.save(Orders.java:55)",
    *CHECKOUT,
]


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """In "back" a thread dies. Saved dumps have no sockets, so the link from "front" is put in."""
    store = Store(tmp_path_factory.mktemp("chain") / "jstrata.db")
    calm = {"front": {"web-1": DISCOUNTING}, "back": {"api-1": IDLE, "journal": JOURNAL}}
    stuck = {"front": {f"web-{n}": SAVING for n in range(1, 9)}, "back": {"api-1": PUTTING}}
    for process, service in enumerate(calm, 1):
        dumps = [(calm if n < 3 else stuck)[service] for n in range(20)]
        text = "".join(dump_text(START + 5000 * n, each, process) for n, each in enumerate(dumps))
        store.run("import", "--service", service, "--timezone", "UTC", "-", input=text)
    with closing(sqlite3.connect(store.path)) as db, db:
        db.execute("UPDATE jvm SET pid = 70 + id")
        key, jvm, evidence = db.execute(
            "SELECT key, jvm_id, evidence FROM finding WHERE kind = 'thread_died'"
        ).fetchone()
        (waiter,) = json.loads(evidence)["groups"][1]["threads"]
        line = dict(method="com.acme.Orders.add", file="Orders.java", line=31)
        root = dict(waiter, service="back", pid=70 + jvm, app_frame=line)
        start = dict(method="com.acme.Orders.save", file="Orders.java", line=55)
        db.execute(
            """UPDATE finding SET cause_key = ?, cause_jvm_id = ?, evidence = json_set(evidence,
            '$.root', json(?), '$.culprit.app_frame', json(?)) WHERE jvm_id != ?""",
            (key, jvm, json.dumps(root), json.dumps(start), jvm),
        )
    return store


def test_a_finding_leads_to_its_root_and_its_cause_in_another_service(page, chain, serve):
    finding = chain.value("SELECT min(finding_id) FROM findings WHERE service = 'front'")
    page.open(serve(of=chain), service="front", finding=finding, jvm_id=1, pool="web-*")
    page.expect_text(".root", "leads to back, pid 72", "Orders.java:31", "in api-1")
    assert page.texts(".culprit")[1].startswith("In front, it starts at")
    page.expect_text(".findings-strip", "Show its cause")
    page.expect_text(".stack", "Db.query")
    assert page.texts(".stack-app .frame-name") == ["com.acme.Orders.save"]
    page.check_accessibility()
    page.click("Open back at that time")
    page.expect_text(".chosen-thread", "api-1", "Orders.java:31")

    page.driver.back()
    page.click("Show the finding that caused this")
    page.expect(lambda: (page.state["service"], page.state.get("pool")), ("back", None))
    page.expect_text(".evidence", "probable", "Before it ended: 1 thread, last seen at")
    page.click("Threads in its last dump")
    page.expect_text(".chosen-thread", "journal", "Journal.java:14")


def test_a_summary_says_when_its_moment_is_outside_the_selection(page, chain, serve):
    (finding, *_) = chain.json("findings", "--service", "front")
    worst = finding["worst_ms"]
    server = serve(of=chain)
    page.open(server, service="front", from_=worst, to=worst + 10_000)
    page.expect_row(lambda: page.texts(".finding-summary"), finding["summary"])
    page.open(server, service="front", from_=worst + 1000, to=worst + 10_000)
    page.expect_text(".findings-strip", f"outside the selection): {finding['summary']}")
    for start in worst, worst + 1000:
        printed = chain.run("findings", "--kind", finding["kind"], "--from", start).stdout
        assert ("outside the selection" in printed) == (start > worst)


def test_the_tabs_fit_a_small_laptop(page, chain, serve):
    page.resize(1000, 700)
    page.open(serve(of=chain), service="front")
    page.control("Share")
    assert page.script("return document.documentElement.scrollWidth") == 1000
