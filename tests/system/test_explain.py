"""`explain`, and the summary that stands in for a bare "no findings"."""

import subprocess

from harness import history
from harness.findings import SMALL
from harness.history import IDLE, ROOT, Thread, frame
from harness.java import jdk_tool
from harness.product import jstrata


def test_each_printed_rule_changes_its_thread(java, store, tmp_path):
    jvm = java("Menagerie", flags=SMALL)
    dump, rules, config = (tmp_path / name for name in ("dump.txt", "rules", "jstrata.conf"))
    dump.write_bytes(subprocess.check_output([jdk_tool(17, "jstack"), str(jvm.pid)]))
    store.run("import", dump)
    config.write_text(f"[daemon]\nrules-file = {rules}\n")
    rows = store.json("explain")
    assert {row["activity"] for row in rows if row["rule"]} >= {"idle", "waiting"}
    assert {row["activity"] for row in rows if not row["rule"]} == {"blocked"}
    assert all(row["activity"] == row["stored_activity"] for row in rows)

    for row in filter(lambda row: row["rule"], rows):
        rules.write_text(row["rule"])
        again = store.json("explain", "--config", config)
        [changed] = [each for each in again if each["thread_name"] == row["thread_name"]]
        assert (changed["activity"] == "idle") != (row["activity"] == "idle"), row
        assert "Your rule matches" in changed["reason"]


def test_one_dump_gets_a_summary_wherever_it_is_shown(store, serve, tmp_path):
    read = [*history.ENDINGS[4][1], frame("shop.Stock.load", 7), ROOT]
    threads = [
        Thread(1, "load\x1b[2J", read, holds_lock=True),
        *(Thread(n, f"web-{n}", [frame("shop.Stock.get", 3), ROOT], "BLOCKED") for n in (2, 3)),
        *(Thread(n, f"web-{n}", [*IDLE, ROOT], "WAITING") for n in (4, 5, 6)),
    ]
    dump = tmp_path / "dump.txt"
    dump.write_text(history.dump_text(history.MIDNIGHT_MS, threads))
    imported, findings = store.run("import", dump).stdout, store.run("findings")
    opened = jstrata("open", "--listen", "none", dump)
    [summary] = serve().api("summary")

    assert findings.stdout == ""
    served = "\n".join(summary["shows"] + summary["limits"])
    instant = store.run("tree", "--instant").stdout.partition("\n\n")[0]
    for text in imported, findings.stderr, opened.stderr, served, instant:
        assert "3 busy and 3 idle" in text and "\x1b" not in text
        assert "web-*: 2 of 5 threads busy" in text
        assert "holds a lock (shop.stock.Stock) that 2 threads wait for" in text
        assert "network (JDBC PostgreSQL) in shop.Stock.load(Stock.java:7)" in text
        assert text is instant or "One dump cannot tell" in text and "three dumps" in text
