"""Histograms, heap dumps and captures by the daemon: on request, on schedule and on a finding."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.findings import begin
from harness.paths import JSTRATA
from harness.product import jstrata
from harness.recordings import run_tool
from harness.sampling import status_of, wait_for_dumps
from harness.waiting import wait_for

SMALL = ["-Xmx160m", "-XX:TieredStopAtLevel=1"]
ROUTES = ["heap/histogram", "heap/dump", "captures"]
OPERATIONS = "SELECT kind, text FROM events WHERE kind IN ('histogram', 'heap_dump', 'capture')"


def sampled_id(store):
    return store.wait_for("SELECT jvm_id FROM dumps")


def test_the_token_alone_is_not_enough(java, sample, store):
    jvm = java("Leaky", flags=SMALL)
    daemon = sample(jvm, config="[daemon]\nallow = histogram\n")
    body = {"jvm_id": sampled_id(store)}
    for route in ROUTES[1:]:
        error = daemon.api(route, body, status=403)["error"]
        assert "key allow" in error and str(store.path.with_suffix(".conf")) in error
        assert daemon.api(route, body | {"dry_run": True})["allowed"] is False
    daemon.api("heap/dump", status=403, id="x")
    assert "will stop" in daemon.api("heap/histogram", body | {"dry_run": True})["cost"]
    daemon.api("heap/histogram", body | {"al": True}, status=400)
    daemon.api("heap/histogram", {"jvm_id": 99}, status=404)
    assert store.rows(OPERATIONS) == []

    # The JVM's owner needs no permission, and stores through the daemon.
    jstrata("heap", "histogram", "--db", store.path, jvm.pid)
    assert store.rows("SELECT DISTINCT jvm_id FROM class_counts") == [body]


@pytest.mark.parametrize("route", ROUTES)
def test_a_store_that_is_only_served_reaches_no_jvm(store, serve, route):
    store.run(
        "import", "-", input='"main" #1 prio=5 tid=0x1 nid=0x1 runnable\n\tat A.b(A.java:1)\n'
    )
    serve().api(route, {"jvm_id": 1}, status=403)


def test_what_is_allowed_can_be_asked_for(java, sample, store):
    jvm = java("Recorded", flags=SMALL)
    config = "[daemon]\nallow = histogram heap-dump capture\n"
    daemon = sample(jvm, config=config, budget="50%")
    body = {"jvm_id": sampled_id(store)}

    first, second = (daemon.api("heap/histogram", body) for _ in range(2))
    memory = daemon.api("memory", baseline=first["histogram_id"], limit=3)
    assert memory["histogram_id"] == second["histogram_id"] and second["pause_us"] > 0
    assert len(memory["histograms"]) == 2 and len(memory["classes"]) == 3
    assert memory["classes"][0]["bytes_change"] is not None

    dump = daemon.api("heap/dump", body)
    assert [waiting["url"] for waiting in daemon.api("heap/waiting")] == [dump["url"]]
    status, headers, content = daemon.request(dump["url"])
    assert status == 200 and ".hprof.gz" in headers["Content-Disposition"]
    assert gzip.decompress(content).startswith(b"JAVA PROFILE")
    assert len(gzip.decompress(content)) == dump["size_bytes"]
    assert daemon.request(dump["url"])[0] == 404 and daemon.api("heap/waiting") == []

    taken = daemon.api("captures", body | {"duration": "2s"})
    assert taken["events"] == store.value("SELECT count(*) FROM capture_events") > 0
    report = daemon.api("captures", thread="^thrower$")
    assert any("shorter than 1 ms" in note for note in report["captures"][0]["notes"])
    kinds = {kind["kind"]: kind for kind in report["kinds"]}
    assert kinds["exception"]["events"] > 0 and kinds["lock"]["events"] == 0
    during = "SELECT count(*) FROM dumps WHERE time_ms BETWEEN ? AND ?"
    store.wait_for(during, taken["from_ms"], taken["to_ms"])

    events = store.rows(OPERATIONS + " ORDER BY time_ms")
    assert [row["kind"] for row in events] == ["histogram", "histogram", "heap_dump", "capture"]
    assert all("paused the JVM for" in row["text"] for row in events)
    assert daemon.stop() == 0


def test_growth_shows_in_a_mix_of_histograms(java, sample, store):
    jvm = java("Leaky", flags=SMALL)
    daemon = sample(jvm, config="[daemon]\nallow = histogram\n")
    for step in range(4):
        jvm.send("grow")
        jvm.wait_for_output(f"step {step}")
        daemon.api("heap/histogram", {"jvm_id": sampled_id(store), "all": step % 2 == 1})
    memory = daemon.api("memory")
    assert "Leaky$Session" in [row["class"] for row in memory["growing"]]
    assert not memory["growing_live"]
    assert [each["histograms"] for each in daemon.api("memory", to=1)["jvms"]] == [4]
    assert daemon.api("memory", histogram_jvm_id=memory["jvm_id"]) == memory
    assert daemon.api("memory", histogram_jvm_id=memory["jvm_id"] + 1)["classes"] == []


def test_what_is_asked_for_is_not_charged_to_the_budget(java, sample, store):
    jvm = java("Idle")
    daemon = sample(jvm, config="[daemon]\nallow = histogram\n")
    daemon.api("heap/histogram", {"jvm_id": sampled_id(store)})
    wait_for_dumps(daemon, jvm, 2)
    status = status_of(daemon, jvm)
    daemon.stop()
    dumps = store.rows("SELECT pause_us FROM dumps ORDER BY time_ms LIMIT ?", status["dumps"])
    assert status["total_pause_us"] == sum(dump["pause_us"] for dump in dumps)


def test_the_daemon_knows_that_a_command_is_what_holds_the_jvm(java, spawn, sample, store):
    jvm = java("Idle", flags=["-Xint"])  # so that the recorder is slow to start
    sample(jvm, budget="50%")
    sampled_id(store)
    capture = spawn([JSTRATA, "capture", "--db", store.path, jvm.pid, "--duration", "10m"])
    store.wait_for("SELECT count(*) FROM events WHERE kind = 'gap' AND text LIKE '%busy with%'")
    capture.kill()
    store.wait_for("SELECT count(*) FROM dumps WHERE time_ms > ?", time.time() * 1000)


def test_histograms_on_schedule(java, sample, store):
    config = "[daemon]\nallow = histogram\n[defaults]\nhistogram-every = 1s\n"
    daemon = sample(java("Leaky", flags=SMALL), config=config)
    store.wait_for("SELECT count(DISTINCT time_ms) >= 2 FROM class_counts")
    assert daemon.stop() == 0
    assert all("on schedule" in row["text"] for row in store.rows(OPERATIONS))


def test_a_finding_starts_one_capture(java, sample, store):
    config = "[daemon]\nallow = capture\n[defaults]\ncapture-on-finding = 1s\n"
    jvm = java("incidents.Locks", "monitorDeadlock", flags=SMALL)
    begin(jvm)
    sample(jvm, config=config)
    store.wait_for("SELECT count(*) FROM events WHERE kind = 'capture' AND ended_ms")
    (event,) = store.rows(OPERATIONS)
    assert " finding; its start paused the JVM" in event["text"]


def test_a_running_capture_excludes_others_but_does_not_delay_a_stop(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm, config="[daemon]\nallow = capture histogram\n")
    body = {"jvm_id": sampled_id(store)}
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.request, "/api/v1/captures", body | {"duration": "1m"})
        wait_for(lambda: "(running)" in run_tool(17, "jcmd", jvm.pid, "JFR.check"), "the capture")
        daemon.api("heap/histogram", body, status=409)
        assert daemon.stop() == 0
    assert "interrupted" in store.rows(OPERATIONS)[0]["text"]
    wait_for(lambda: "No available" in run_tool(17, "jcmd", jvm.pid, "JFR.check"), "its end")
