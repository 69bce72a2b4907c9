"""Heap dumps that the daemon analyses, and those that `open` serves."""

import gzip
import os
import signal
from pathlib import Path

from harness.hprof import analyzers, sample as sample_dump, start_and_hold
from harness.needs import need_program, need_root
from harness.paths import FIXTURES, JSTRATA
from harness.product import Server, jstrata
from harness.waiting import wait_for

ALLOW = "[daemon]\nallow = heap-dump\n"
QUICK = ["-XX:TieredStopAtLevel=1"]


def take_dump(daemon, store):
    url = daemon.api("heap/dump", {"jvm_id": store.wait_for("SELECT jvm_id FROM dumps")})["url"]
    return url, {"dump_id": url.split("id=")[1]}


def outcome(daemon):
    def ended():
        latest = daemon.api("heap/analysis")["latest"]
        return latest["state"] != "running" and latest

    return wait_for(ended, "the end of the analysis")


def test_the_daemon_analyses_stores_and_compares(java, sample, store, serve):
    jvm = java("Holders", "cache=8000", flags=QUICK)
    daemon = sample(jvm, config=ALLOW, interval="1s")
    assert daemon.api("heap/analysis") == {"latest": None, "open_summary_ids": []}
    url, body = take_dump(daemon, store)
    daemon.api("heap/analysis", body)
    first = outcome(daemon)["summary_id"]
    assert gzip.decompress(daemon.request(url)[2]).startswith(b"JAVA PROFILE")
    daemon.api("heap/analysis", body, status=404)

    (pid,) = analyzers(daemon)
    status = Path(f"/proc/{pid}/status").read_text()
    assert "CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
    assert os.getpriority(os.PRIO_PROCESS, pid) == 19
    assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"

    summary = daemon.api("heap/summary", id=first)
    cache = summary["suspects"][0]
    assert (cache["field"], summary["pid"], summary["growth"]) == ("Holders.CACHE", jvm.pid, None)
    assert daemon.api("heap/object", id=first, object=cache["id"])["path"] == cache["path"]
    assert daemon.api("heap/paths", id=first, **{"class": "Holders$Order"})[0]["count"] == 8000
    assert len(daemon.api("heap/object", id=first, limit=7)["children"]) == 7
    daemon.api("heap/object", id=first, object="0x8", status=404)

    jvm.send("cache=2000")
    jvm.wait_for_output("added")
    daemon.api("heap/analysis", take_dump(daemon, store)[1])
    second = outcome(daemon)["summary_id"]
    assert daemon.api("heap/analysis")["open_summary_ids"] == [second]
    assert "only its summary" in daemon.api("heap/object", id=first, status=404)["error"]
    (pid,) = analyzers(daemon)
    daemon.stop()
    assert not Path(f"/proc/{pid}").exists() and b"hunter2" not in store.path.read_bytes()

    server = serve()
    assert [row["summary_id"] for row in server.api("heap/summaries")] == [second, first]
    grown = server.api("heap/summary", id=second)["growth"]["rows"][0]
    assert grown["where"].startswith("Holders.CACHE") and grown["count_change"] == 2000


def test_an_analysis_can_be_cancelled_or_killed(java, sample, store):
    daemon = sample(java("Holders", "cache=30000", flags=QUICK), config=ALLOW, interval="1s")
    _, body = take_dump(daemon, store)

    pid = start_and_hold(daemon, body)
    assert "is being analysed" in daemon.api("heap/analysis", body, status=409)["error"]
    assert daemon.api("heap/analysis/cancel", {})["latest"]["state"] == "cancelled"
    wait_for(lambda: not Path(f"/proc/{pid}").exists(), "the end of its process")

    os.kill(start_and_hold(daemon, body), signal.SIGKILL)
    assert "probably because memory ran out" in outcome(daemon)["error"]
    start_and_hold(daemon, body)
    assert daemon.stop() == 0


def test_an_analysis_gives_way_when_memory_is_short(spawn, tmp_path):
    """The host's free memory is a file here, in a mount namespace of the test's own."""
    need_root()
    meminfo = tmp_path / "meminfo"
    script = f'mount --bind {meminfo} /proc/meminfo && exec "$@"'
    analyze = [need_program("unshare"), "--mount", "sh", "-c", script, "sh"]
    analyze += [JSTRATA, "heap", "analyze"]

    meminfo.write_text("MemAvailable: 10000 kB\n")
    refused = spawn([*analyze, FIXTURES / "hprof/sample.hprof"])
    assert refused.wait() == 1 and "more than half of what is free" in refused.stderr

    meminfo.write_text("MemAvailable: 400000 kB\n")
    waiting = spawn([*analyze, "-"])
    wait_for(lambda: len(os.listdir(f"/proc/{waiting.pid}/task")) > 1, "the guard")
    meminfo.write_text("MemAvailable: 10000 kB\n")
    assert waiting.wait() == 1 and "of memory was left" in waiting.stderr


def test_open_serves_heap_dumps_beside_thread_dumps(spawn, tmp_path):
    early, late = tmp_path / "shop.hprof", tmp_path / "later.gz"
    early.write_bytes(sample_dump(30, time_ms=1000))
    late.write_bytes(gzip.compress(sample_dump(50, time_ms=2000)))
    paths = [early, FIXTURES / "dumps/hotspot.txt", late]
    server = spawn([JSTRATA, "open", *paths, "--listen", "127.0.0.1:0"], kind=Server)
    assert server.url and "Shop.NAMES, an ArrayList of 50 String" in server.stdout
    second, first = (row["summary_id"] for row in server.api("heap/summaries", service="shop"))
    assert server.api("heap/summary", id=second)["baseline_id"] == first
    for summary_id, count in [(first, 30), (second, 50)]:
        rows = server.api("heap/paths", id=summary_id, **{"class": "String"})
        assert rows[0]["count"] == count + 16 and "hunter2" not in str(rows)
    assert server.api("tree")["samples"] > 0
    pids = analyzers(server)
    assert len(pids) == 2
    assert all("Uid:\t0\t" not in Path(f"/proc/{pid}/status").read_text() for pid in pids)
    server.stop()
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


def test_open_says_what_is_wrong_with_a_heap_dump(tmp_path):
    (tmp_path / "bad.hprof").write_bytes(sample_dump() + b"trailing text")
    result = jstrata("open", tmp_path / "bad.hprof", "--listen", "none", status=1)
    assert "bad.hprof: it is damaged at byte" in result.stderr
