"""Stores as released builds wrote them, each beside a digest of what its views gave then.

To add this build's: PYTHONPATH=tests /usr/bin/python3 -m harness.released
"""

import gzip
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness.java import jdk_tool
from harness.paths import FIXTURES, JSTRATA
from harness.process import Process
from harness.product import Store, jstrata

STORES = FIXTURES / "stores"
# These follow from the rules, which may improve.
JUDGED = {"activity", "category", "app_method"}


def unpack(version, store):
    """Puts that version in the store's place, and gives what its views held."""
    stem = STORES / f"version-{version}"
    store.path.write_bytes(gzip.decompress(stem.with_suffix(".db.gz").read_bytes()))
    return json.loads(stem.with_suffix(".json").read_text())


def digest(store, view, columns):
    rows = store.rows(f"SELECT {', '.join(columns)} FROM {view}")
    lines = sorted(json.dumps(list(row.values())) for row in rows)
    return {"rows": len(rows), "sha256": hashlib.sha256("\n".join(lines).encode()).hexdigest()}


def describe(store):
    for view in store.rows("SELECT name FROM sqlite_schema WHERE type = 'view'"):
        name = view["name"]
        columns = [row["name"] for row in store.rows(f"PRAGMA table_info({name})")]
        facts = [column for column in columns if column not in JUDGED]
        yield name, {"columns": " ".join(columns), **digest(store, name, facts)}


def fill(store, folder):
    """The demo through its incident, and one of everything else."""
    sources = (FIXTURES / "demo").rglob("*.java")
    subprocess.run([jdk_tool(17, "javac"), "-g", "-d", folder, *sources], check=True)
    (folder / "jstrata.conf").write_text(
        f"[daemon]\nhost-name = example\nrules-file = {FIXTURES / 'demo/rules.conf'}\n"
        "[defaults]\nread-requests = true\n"
    )
    java = ["env", "-i", f"PATH={jdk_tool(17, 'java').parent}", "java", "-Xmx256m", "shop.Shop"]
    shop = Process(java, folder / "shop", cwd=folder)
    flags = ["--pid", shop.pid, "--listen", "none", "--config", folder / "jstrata.conf"]
    daemon = Process([JSTRATA, "run", "--db", store.path, *flags], folder / "daemon")
    try:
        store.wait_for("SELECT count(ended_ms) FROM findings", timeout=120)
        jstrata("heap", "histogram", shop.pid, "--db", store.path)
        store.run("capture", shop.pid, "--duration", "1s")
        store.run("mark", "deploy 1.42")
        store.run("import", "--service", "saved", FIXTURES / "dumps/hotspot.txt")
        heap_dump = FIXTURES / "hprof/sample.hprof"
        jstrata("heap", "analyze", heap_dump, "--service", "saved", "--db", store.path)
        daemon.stop()
    finally:
        daemon.kill()
        shop.kill()


def record():
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "jstrata.db"))
        fill(store, Path(scratch))
        assert not os.path.getsize(f"{store.path}-wal"), "the file alone would not be whole"
        stem = STORES / f"version-{store.value('PRAGMA user_version')}"
        stem.with_suffix(".json").write_text(json.dumps(dict(describe(store)), indent=2) + "\n")
        stem.with_suffix(".db.gz").write_bytes(gzip.compress(store.path.read_bytes(), mtime=0))


if __name__ == "__main__":
    record()
