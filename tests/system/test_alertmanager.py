"""A real Alertmanager takes our alerts, keeps them open, and resolves them."""

import json
import os
import signal
import urllib.request
from contextlib import suppress

from harness.findings import SMALL, patience
from harness.needs import need_program
from harness.product import jstrata
from harness.waiting import free_port, wait_for


class Alertmanager:
    def __init__(self, spawn, folder, port):
        (folder / "routes.yml").write_text("{route: {receiver: a}, receivers: [{name: a}]}")
        self.url = f"http://127.0.0.1:{port}/api/v2/alerts"
        self.process = spawn(
            [
                need_program("prometheus-alertmanager"),
                f"--config.file={folder}/routes.yml",
                f"--storage.path={folder}/alertmanager",
                f"--web.listen-address=127.0.0.1:{port}",
                "--cluster.listen-address=",
            ]
        )
        wait_for(lambda: self.firing("") is not None, "Alertmanager")

    def firing(self, name):
        """The severities of the alerts of that name."""
        with suppress(OSError), urllib.request.urlopen(self.url) as answer:
            labels = [alert["labels"] for alert in json.load(answer)]
            return [each["severity"] for each in labels if each["alertname"] == name]


def test_an_alert_fires_escalates_is_repeated_and_ends(java, sample, spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = free_port()
    server = Alertmanager(spawn, tmp_path, port)
    alerts = f"[alerts]\nwebhook-url = {server.url}\nwebhook-format = alertmanager\n"
    (tmp_path / "test.conf").write_text(alerts)
    assert jstrata("alerts", "test", "--config", tmp_path / "test.conf").stdout == "HTTP 200\n"
    assert server.firing("test") == ["warning"]

    jvm = java("GrowingConvoy", flags=SMALL)
    daemon = sample(jvm, config=patience("2s", alerts))
    wait_for(lambda: server.firing("lock_convoy") == ["warning"], "a warning")
    jvm.send("grow")
    wait_for(lambda: server.firing("lock_convoy") == ["critical"], "only a critical alert")

    # Alertmanager keeps no alert across a restart. A reload brings the reminder forward.
    server.process.kill()
    server = Alertmanager(spawn, tmp_path, port)
    os.kill(daemon.pid, signal.SIGHUP)
    wait_for(lambda: server.firing("lock_convoy") == ["critical"], "the reminder")

    jvm.send("end")
    wait_for(lambda: server.firing("lock_convoy") == [], "the end")
