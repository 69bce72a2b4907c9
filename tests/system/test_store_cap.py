"""max-size, with real JVMs. tests/unit/eviction_test.c has the order of evictions."""

import os

import pytest

from harness import call_graph
from harness.findings import begin
from harness.waiting import wait_for

CAP = 2 << 20


@pytest.mark.unsanitized
def test_a_jvm_with_ever_new_stacks_costs_the_others_nothing(java, spawn, sample, store, tmp_path):
    deadlocked = java("incidents.Locks", "monitorDeadlock")
    begin(deadlocked)
    daemon = sample(deadlocked)
    store.wait_for("SELECT count(*) FROM findings")
    daemon.stop()
    quiet = store.value("SELECT service FROM jvms")
    before = store.json("tree", "--service", quiet), store.json("findings", "--service", quiet)

    noisy = call_graph.start(spawn, tmp_path, threads=100, rest_ms=50)
    daemon = sample(noisy, interval="50ms", config=f"[store]\nmax-size = {CAP}\n")

    def has_evicted_often():
        assert sum(os.path.getsize(f"{store.path}{end}") for end in ["", "-wal"]) <= CAP
        return store.value("SELECT max(evictions) > 2 FROM service_usage")

    wait_for(has_evicted_often, "several evictions", 120)
    losses = {row["service"]: row["evictions"] for row in daemon.api("status")["store"]["services"]}
    assert losses[quiet] == 0 and losses["CallGraph"] > 2
    assert b'jstrata_store_evictions_total{service="CallGraph"}' in daemon.request("/metrics")[2]
    daemon.stop()

    assert "To stay within max-size" in store.run("status", status=None).stdout
    assert store.json("tree", "--service", quiet) == before[0]
    assert store.json("findings", "--service", quiet)[0]["summary"] == before[1][0]["summary"]
    tree = store.run("tree", "--service", "CallGraph")
    assert "Rare stacks are folded" in tree.stderr
    assert "The store did not keep" in tree.stderr and "shorter range" not in tree.stderr
    assert store.total_ms("--service", "CallGraph") == store.value(
        "SELECT sum(weight_ms) FROM samples WHERE service = 'CallGraph' AND stack_id"
    )
