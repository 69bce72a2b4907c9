"""What the store keeps of an analysed heap dump."""

import json

from harness.hprof import analyze, sample
from harness.product import Store, jstrata

NOON_MS = 1_700_000_000_000


def add(store, folder, names, time_ms, service="shop"):
    path = folder / "heap.hprof"
    path.write_bytes(sample(names, time_ms))
    report = analyze(path, "--service", service, "--db", store.path)
    path.unlink()
    return report


def test_a_summary_outlives_its_file_and_is_the_next_ones_baseline(store, tmp_path):
    assert "growth" not in add(store, tmp_path, 30, NOON_MS)
    add(store, tmp_path, 90, NOON_MS + 1, service="other")
    report = add(store, tmp_path, 130, NOON_MS + 2)
    assert report["growth"]["baseline_time_ms"] == NOON_MS
    grown = report["growth"]["rows"][0]
    assert grown["where"].startswith("Shop.NAMES") and grown["count_change"] == 100

    rows = store.json("sql", f"SELECT * FROM heap_suspects WHERE time_ms = {NOON_MS + 2}")
    assert len(rows) == len(report["suspects"]) and rows[0]["field"] == "Shop.NAMES"
    for row, suspect in zip(rows, report["suspects"]):
        assert json.loads(row["path"]) == suspect["path"]
        assert all(row[key] == suspect[key] for key in ("summary", "retained_bytes", "kind"))


def test_the_same_dump_is_stored_once(store, tmp_path):
    first, _ = (add(store, tmp_path, 30, NOON_MS) for _ in range(2))
    assert store.rows("SELECT bytes FROM heap_summaries") == [{"bytes": first["bytes"]}]
    assert store.value("SELECT count(*) FROM heap_suspects") == len(first["suspects"])


def test_contents_never_reach_the_store(store, tmp_path):
    add(store, tmp_path, 30, NOON_MS)
    assert b"Shop.NAMES" in store.path.read_bytes() and b"hunter2" not in store.path.read_bytes()
    flags = ["--service", "shop", "--show-contents"]
    assert "never stored" in jstrata("heap", "analyze", "-", *flags, status=2).stderr


def test_a_snapshot_has_the_summaries_of_its_selection(store, tmp_path):
    add(store, tmp_path, 30, NOON_MS)
    add(store, tmp_path, 30, NOON_MS, service="other")
    copy = Store(tmp_path / "copy.db")
    store.run("export", "--format", "snapshot", "--service", "shop", "-o", copy.path)
    query = "SELECT service, summary FROM heap_suspects WHERE service = 'shop'"
    assert copy.rows(query) == store.rows(query) != []
    assert copy.value("SELECT count(*) FROM heap_summaries") == 1
