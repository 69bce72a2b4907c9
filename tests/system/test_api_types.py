"""The UI's TypeScript types describe what the server really sends."""

import json
import subprocess

import pytest

from harness import history, private_tables
from harness.needs import need_file, need_program
from harness.paths import FIXTURES, SOURCE
from harness.product import Store
from harness.product import jstrata

METHOD = "shop.cart.Cart.total"
COMPARISON = dict(from_=history.MIDNIGHT_MS + 20_000, baseline_from=history.MIDNIGHT_MS)


def differences(replies):
    need_file(SOURCE / "web/node_modules/typescript")
    command = [need_program("node"), SOURCE / "web/test/check-replies.js"]
    result = subprocess.run(command, input=json.dumps(replies), capture_output=True, text=True)
    assert not result.stderr
    return result.stdout.splitlines()


def import_lock_convoy(store):
    def thread(number, **how):
        frames = [history.frame(METHOD), history.frame("shop.web.Front.handle"), history.ROOT]
        if how.get("holds_lock"):
            frames = history.ENDINGS[4][1] + frames
        return history.Thread(number, f"web-{number}", frames, **how)

    threads = [thread(1, holds_lock=True), *(thread(n, state="BLOCKED") for n in range(2, 12))]
    history.import_dumps(store, [(history.MIDNIGHT_MS + 1000 * n, threads) for n in range(40)])


def replies_about_calls(serve, folder):
    past = history.build(Store(folder / "calls.db"), seed=6)
    private_tables.add_calls(past)
    server = serve(of=past)
    requests = [(route, {}) for route in ["pools", "dependencies", "locks"]]
    requests += [("categories", {"by": by}) for by in ["peer", "path", "statement", "request"]]
    return [["Replies", route, server.api(route, **query)] for route, query in requests]


def operate(server, jvm, jvm_id):
    """Three histograms of a growing heap, a heap dump and a capture."""
    for step in range(3):
        jvm.send("grow")
        jvm.wait_for_output(f"step {step}")
        yield "heap/histogram", server.api("heap/histogram", {"jvm_id": jvm_id})
    yield "heap/dump", server.api("heap/dump", {"jvm_id": jvm_id})
    yield "captures", server.api("captures", {"jvm_id": jvm_id, "duration": "1s"})


@pytest.mark.unsanitized
def test_real_replies_have_the_types_that_the_ui_expects(java, sample, serve, store, tmp_path):
    import_lock_convoy(store)
    store.run("import", "--service", "recorded", FIXTURES / "jfr/jdk25.jfr")
    jvm = java("Leaky", flags=["-Xmx96m"])
    server = sample(jvm, config="[daemon]\nallow = histogram, heap-dump, capture\n")
    jvm_id = store.wait_for("SELECT jvm_id FROM dumps WHERE source = 'attach'")
    replies = [["OperationResults", *result] for result in operate(server, jvm, jvm_id)]
    store.wait_for("SELECT count(*) FROM metrics")

    requests = [
        (route, {})
        for route in ["heap/waiting", "status", "jvms", "overview", "schema", "findings"]
    ]
    for service in ["shop", "Leaky", "recorded"]:
        routes = "timeline tree hotspots threads locks categories metrics memory captures summary"
        requests += [(route, {"service": service}) for route in routes.split()]
    for route in ["percentiles", "histogram", "dwells", "hotspots"]:
        requests += [(route, dict(service="shop", method=METHOD))]
    requests += [("tree", dict(service="shop", search="Cart", **COMPARISON))]
    jstrata(
        "heap", "analyze", FIXTURES / "hprof/sample.hprof", "--service", "Leaky", "--db", store.path
    )
    requests += [("heap/summaries", {}), ("heap/analysis", {})]
    requests += [("heap/summary", dict(id=1, baseline=1))]
    requests += [("instant", dict(service="shop"))]
    replies += [["Replies", route, server.api(route, **query)] for route, query in requests]
    replies += [
        ["DryRun", None, server.api("heap/dump", {"jvm_id": number, "dry_run": True})]
        for number in (jvm_id, 999)
    ]
    replies += replies_about_calls(serve, tmp_path)
    query = {"query": "SELECT 1, 'a', NULL", "format": "columns"}
    replies += [["SqlResult", None, server.api("sql", query)]]

    # One reply is wrong on purpose, to show that the check can fail.
    replies += [["DryRun", None, {"allowed": True, "cost": 1}]]
    assert differences(replies) == ["DryRun.reason is missing", "DryRun.cost is 1, not string"]
