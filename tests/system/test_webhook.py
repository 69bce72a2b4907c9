"""Alerts reach a webhook, and a bad one delays nothing."""

import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.findings import SMALL, begin, patience, wait_for_dumps, wait_for_finding
from harness.product import jstrata
from harness.waiting import wait_for


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses`, and then with 204. For None it does not answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"
        self.messages, self.arrivals = [], []
        self.statuses = defaultdict(list)  # the next answers, by the kind of finding
        self.closing = threading.Event()

    def about(self, kind):
        return [message for message in self.messages if message["kind"] == kind]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.arrivals.append(time.monotonic())
        self.server.messages.append(message)
        self.server.last_headers = self.headers
        statuses = self.server.statuses[message.get("kind")]
        status = statuses.pop(0) if statuses else 204
        if status is None:
            self.server.closing.wait()
        else:
            self.send_response(status)
            self.end_headers()


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.closing.set()
        server.shutdown()


def alerts(receiver):
    return patience("2s", f"[alerts]\nwebhook-url = {receiver.url}\n")


@pytest.mark.threads
def test_a_finding_is_posted_when_it_opens_and_closes(java, sample, store, receiver):
    receiver.statuses["lock_convoy"] = [503]
    jvm = java("incidents.Locks", "wholePoolConvoy", flags=SMALL, env={"JSTRATA_SERVICE": "a&b"})
    begin(jvm)
    daemon = sample(jvm, config=alerts(receiver))
    assert wait_for_finding(store, jvm, "pool_exhausted")["cause_id"]
    jvm.send("end")
    finding = wait_for_finding(store, jvm, "lock_convoy", ended=True)
    wait_for(lambda: receiver.about("lock_convoy")[-1]["ended_ms"], "the closing message")

    refused, opened, *escalated, closed = receiver.about("lock_convoy")
    assert len(escalated) == (opened["severity"] != closed["severity"])
    assert refused == opened
    assert (opened["event"], opened["ended_ms"], opened["pid"]) == ("opened", None, jvm.pid)
    assert (closed["event"], closed["id"], closed["unresolved"]) == ("closed", opened["id"], False)
    assert (closed["summary"], closed["ended_ms"]) == (finding["summary"], finding["ended_ms"])
    assert closed["culprit"]["thread_name"] == "refresh-1"
    assert closed["text"].startswith("Ended: lock_convoy in a&amp;b on ")
    assert receiver.about("pool_exhausted") == []

    assert closed["link"].startswith(f"{daemon.url}/#")
    place = parse_qs(urlsplit(closed["link"]).fragment)
    assert place["service"] == ["a&b"]
    assert int(place["from"][0]) < finding["started_ms"] < finding["ended_ms"] < int(place["to"][0])


def test_a_flood_is_slowed_after_ten(java, sample, receiver):
    jvm = java("incidents.Locks", "elevenDeadlocks", flags=SMALL)
    begin(jvm)
    started = time.monotonic()
    sample(jvm, config=alerts(receiver))
    wait_for(lambda: len({message["id"] for message in receiver.messages}) >= 11, "every alert")
    assert receiver.arrivals[10] - started >= 6


def test_a_silent_webhook_holds_up_nothing(java, sample, store, receiver):
    receiver.statuses["deadlock"] = [None] * 10
    jvm = java("incidents.Locks", "monitorDeadlock", flags=SMALL)
    begin(jvm)
    daemon = sample(jvm, config=alerts(receiver))
    wait_for(lambda: len(receiver.about("deadlock")) >= 2, "a retry after the timeout")
    assert receiver.about("deadlock")[0] == receiver.about("deadlock")[1]
    wait_for_dumps(store, jvm)
    assert daemon.stop() == 0
    assert store.value("SELECT count(*) FROM dumps") > 10
    assert "did not reach the webhook" in daemon.stderr and "secret-path" not in daemon.stderr


def test_a_deadlock_that_outlasts_us_is_not_called_ended(java, sample, receiver):
    jvm = java("incidents.Locks", "monitorDeadlock", flags=SMALL)
    begin(jvm)
    daemon = sample(jvm, config=alerts(receiver))
    wait_for(lambda: receiver.about("deadlock"), "the opening message")
    daemon.stop()
    closed = receiver.about("deadlock")[1]
    assert closed["unresolved"] and closed["text"].startswith("No longer followed: deadlock")


def test_a_deadlock_ends_with_its_jvm(java, sample, receiver):
    jvm = java("incidents.Locks", "monitorDeadlock", flags=SMALL)
    begin(jvm)
    sample(jvm, config=alerts(receiver))
    wait_for(lambda: receiver.about("deadlock"), "the opening message")
    jvm.stop()
    (closed,) = wait_for(lambda: receiver.about("deadlock")[1:], "the closing message")
    assert not closed["unresolved"] and closed["text"].startswith("Ended: deadlock")


def send_test_alert(folder, settings, secrets, status=0):
    (folder / "secrets").write_bytes(secrets.encode())
    (folder / "conf").write_text(f"[alerts]\nwebhook-secret-file = secrets\n{settings}\n")
    return jstrata("alerts", "test", "--config", folder / "conf", status=status)


def test_the_secret_file_gives_the_url_a_header_and_the_key(receiver, tmp_path):
    secrets = f"\ufeff{receiver.url} \r\n\r\nAuthorization: Bearer a b\r\n{'k' * 32}"
    result = send_test_alert(tmp_path, "webhook-format = PagerDuty", secrets)
    assert result.stdout == "HTTP 204\n"
    assert receiver.last_headers["Authorization"] == "Bearer a b"
    (event,) = receiver.messages
    assert (event["routing_key"], event["event_action"]) == ("k" * 32, "trigger")


@pytest.mark.parametrize(
    "name, secrets, complaint",
    [
        ("slack", "hunter2", "secrets:1: write a URL"),
        ("slack", "\nfile:///hunter2", "secrets:2: write a URL"),
        ("slack", "X-Key: hunter2", "alerts have nowhere to go"),
        ("pagerduty", "{url}", "needs an integration key"),
        ("teams", "{url}", "HTTP 400"),
    ],
)
def test_a_test_alert_says_what_is_wrong(receiver, tmp_path, name, secrets, complaint):
    receiver.statuses[None] = [400]
    secrets = secrets.format(url=receiver.url)
    result = send_test_alert(tmp_path, f"webhook-format = {name}", secrets, status=1)
    output = result.stdout + result.stderr
    assert complaint in output and "hunter2" not in output and "secret-path" not in output
