"""The short part of `make accuracy`: two servers that no rule knows, at a tenth of the patience."""

import time

import pytest

from harness import verdict
from harness.findings import findings_under_load, patience, wait_for_dumps
from harness.servers import SERVERS
from harness.verdict import Phases
from harness.waiting import wait_for

PHASE_SECONDS = 5


@pytest.mark.parametrize("name", ["zookeeper", "derby"])
def test_a_server_is_quiet_until_it_hangs(spawn, sample, store, tmp_path, name):
    setup = SERVERS[name](spawn, tmp_path)
    (tmp_path / "rules").write_text(verdict.NO_LIBRARY_RULES)
    config = f"[daemon]\nrules-file = {tmp_path / 'rules'}\n" + patience("3s")
    setup.tell("load")
    sample(*setup.watched, interval="200ms", config=config)
    wait_for_dumps(store, *setup.watched, seconds=PHASE_SECONDS)
    assert setup.tell("idle") > 0
    idle_ms = round(time.time() * 1000)
    store.wait_for("SELECT max(time_ms) > ? FROM dumps", idle_ms + PHASE_SECONDS * 1000)
    phases = Phases(idle_ms, round(time.time() * 1000))
    setup.tell("hang")

    wait_for(lambda: verdict.finding_of_hang(store, phases, name), "the hang to be named")
    found = findings_under_load(store, setup.watched[0])
    assert [row["summary"] for row in found if row["started_ms"] < phases.hang_ms] == []
    for phase in "load", "idle":
        assert verdict.share_called_idle(verdict.idle_samples(store, phases, phase)) >= 0.95
