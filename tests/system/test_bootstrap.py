import os
import re
import signal
import urllib.request
from pathlib import Path

import pytest

from harness.namespaces import children
from harness.paths import BUILD, SOURCE
from harness.product import Store


@pytest.mark.unsanitized
def test_the_demo_shows_a_finding_and_leaves_nothing_running(spawn):
    if BUILD != SOURCE / "build":
        pytest.skip("needs the build that bootstrap makes")
    demo = spawn([SOURCE / "bootstrap", "demo"])
    demo.wait_for_output("Ctrl-C", timeout=120)
    url = re.search(r"http://127\S+", demo.stdout)[0]
    store = Store(re.search(r"--db (\S+)", demo.stdout)[1])
    handlers = [urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()]
    with urllib.request.build_opener(*handlers).open(url) as page:
        assert b"app.js" in page.read()

    incident = "SELECT count(*) FROM findings WHERE kind = 'lock_convoy' AND service = 'shop'"
    store.wait_for(incident, timeout=90)
    store.wait_for(f"{incident} AND summary LIKE '%`SELECT cents FROM prices WHERE shop = ?`%'")
    store.wait_for(
        "SELECT count(DISTINCT service) = 2 FROM samples WHERE request = 'GET /cart/{id}'"
    )
    assert "shop." in store.run("tree").stdout

    started = children(demo.pid)
    for pid in started:
        started += children(pid)
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait() == 0
    assert len(started) >= 3 and not store.path.parent.exists()
    for pid in started:
        status = Path(f"/proc/{pid}/status")
        assert not status.exists() or "zombie" in status.read_text()
