"""What the page says in place of findings."""

from harness import history
from harness.history import IDLE, ROOT, Thread, frame


def test_one_dump_without_a_finding_is_summed_up(page, store, serve):
    read = [*history.ENDINGS[4][1], frame("shop.Stock.load", 7), ROOT]
    threads = [Thread(1, "<b>load</b>", read), Thread(2, "web-2", [*IDLE, ROOT], "WAITING")]
    history.import_dumps(store, [(history.MIDNIGHT_MS, threads)])
    page.open(serve(), service="shop")
    page.expect_text(
        ".dump-summary",
        "No findings in this range",
        "1 busy and 1 idle",
        "<b>load</b>: network (JDBC PostgreSQL) in shop.Stock.load",
        "One dump cannot tell",
    )
    page.check_accessibility()
    page.click_on(".dump-summary button")
    page.expect(lambda: page.texts(".dump-summary li"), [])
