"""A store of format 1 is whole after an upgrade, wherever that is cut short."""

import itertools
import subprocess

import pytest

from harness.damage import leaf_pages, overwrite
from harness.needs import need_program
from harness.paths import JSTRATA
from harness.product import Store
from harness.released import JUDGED, digest, unpack


@pytest.fixture
def views(store):
    return unpack(1, store)


def assert_whole(store, views):
    assert store.value("PRAGMA integrity_check") == "ok"
    for view, then in views.items():
        columns = [name for name in then["columns"].split() if name not in JUDGED]
        assert digest(store, view, columns)["sha256"] == then["sha256"], view


def test_reading_changes_nothing_and_gives_the_same_answers(store, views, tmp_path):
    def answers():
        yield store.run("export", "--format", "collapsed", "--activity", "all").stdout
        yield store.run("export", "--format", "jstack").stdout
        yield store.json("percentiles", "--series", "threads")
        yield store.json("findings")

    file = store.path.read_bytes()
    before = list(answers())
    store.run("status", status=None)
    store.run("check")
    store.run("backup", tmp_path / "backup.db")
    store.run("export", "--format", "snapshot", "--from", "2000-01-01", "-o", tmp_path / "part.db")
    assert store.path.read_bytes() == file
    for copy in ["backup.db", "part.db"]:
        assert_whole(Store(tmp_path / copy), {"samples": views["samples"]})
    assert "upgrading" in store.run("resume").stderr
    assert store.value("PRAGMA user_version") == 2 and list(answers()) == before


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "call, fault, step",
    [
        ("pwrite64", "signal=KILL", 29),
        ("pwrite64", "error=ENOSPC", 29),
        *[(call, "signal=KILL", 1) for call in ["fsync", "fdatasync", "unlink", "rename"]],
    ],
)
def test_a_fault_at_any_system_call(store, tmp_path, call, fault, step):
    formats = []
    for number in itertools.count(1, step):
        for path in tmp_path.glob(f"{store.path.name}*"):
            path.unlink()
        views, log = unpack(1, store), tmp_path / "strace.log"
        strace = [need_program("strace"), "-f", "-o", log, "-e", f"trace={call}"]
        inject = f"inject={call}:{fault}:when={number}+"
        command = [*strace, "-e", inject, JSTRATA, "resume", "--db", store.path]
        subprocess.run(command, capture_output=True, timeout=60)
        if "INJECTED" not in log.read_text() and "SIGKILL" not in log.read_text():
            break
        formats.append(store.value("PRAGMA user_version"))
        assert_whole(store, {"samples": views["samples"]})
        store.run("resume")
        assert_whole(store, {name: views[name] for name in ["samples", "stacks", "findings"]})
        assert not list(tmp_path.glob("*.upgrading"))
    assert formats and (1 in formats or call == "fdatasync")


def test_a_full_disk_leaves_the_old_store(small_disk):
    store = Store(small_disk / "jstrata.db")
    views = unpack(1, store)
    with open(small_disk / "filler", "wb", buffering=0) as filler:
        filler.truncate(filler.write(bytes(16 << 20)) - 150_000)
    message = store.run("resume", status=1).stderr
    assert "left as it was" in message and "full" in message
    assert store.value("PRAGMA user_version") == 1
    assert_whole(store, views)
    (small_disk / "filler").unlink()
    store.run("resume")
    assert_whole(store, views)


def test_a_damaged_store_is_upgraded_as_far_as_it_can_be_read(store, views):
    overwrite(store, *leaf_pages(store, "tick"))
    assert "Lost: some metrics." in store.run("resume").stderr
    assert store.value("PRAGMA user_version") == 2 and views.pop("metrics") and views.pop("events")
    assert_whole(store, views)
