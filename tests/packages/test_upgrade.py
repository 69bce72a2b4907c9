"""From the package of version 1.0.0 to this one and back, by the commands of jstrata-upgrade(7)."""

import json
import re
import shlex
import shutil

import pytest

from harness.machine import booted, build_deb, start_java_service
from harness.paths import BUILD, SOURCE, VERSION
from harness.waiting import wait_for

CONFIGURATION = "/etc/jstrata/jstrata.conf"


def commands_in_the_manual():
    page = (SOURCE / "man/jstrata-upgrade.7.md").read_text()
    return [block.replace("sudo ", "") for block in re.findall(r"(?:^ {4,}sudo .*\n)+", page, re.M)]


@pytest.fixture
def machine(spawn, tmp_path):
    package, home = build_deb(), tmp_path / "root/root"
    with booted(spawn, tmp_path / "root") as machine:
        shutil.move(package, home)
        shutil.copy(BUILD / "released/jstrata_1.0.0.deb", home / "jstrata_1.0.0_any.deb")
        yield machine


def api(machine, url, route, body=None):
    post = f"--json {shlex.quote(json.dumps(body))}" if body else ""
    token = f"-H 'Authorization: Bearer {url.split('=')[1]}'"
    return json.loads(
        machine.run(f"curl -sS --fail-with-body {token} {post} 127.0.0.1:7470/api/v1/{route}")
    )


def analyse_a_heap_dump(machine, url):
    jvm_id = int(machine.sql("SELECT jvm_id FROM jvms WHERE service = 'billing'"))
    dump = api(machine, url, "heap/dump", {"jvm_id": jvm_id})
    api(machine, url, "heap/analysis", {"dump_id": dump["url"].split("id=")[1]})

    def ended():
        latest = api(machine, url, "heap/analysis")["latest"]
        return latest["state"] != "running" and latest

    latest = wait_for(ended, "the end of the analysis")
    assert latest["state"] == "done", latest
    assert api(machine, url, f"heap/summary?id={latest['summary_id']}")["objects"] > 1000
    assert api(machine, url, f"heap/object?id={latest['summary_id']}")


@pytest.mark.timeout(1800)
def test_upgrade_and_go_back(machine):
    keep_a_copy, upgrade, go_back = commands_in_the_manual()
    machine.run("mkfifo -m 666 /run/input")
    start_java_service(machine, "billing", "PrivateTmp=yes")
    start_java_service(machine, "search")
    machine.run("dpkg -i /root/jstrata_1.0.0_*.deb; useradd -G jstrata oncall")
    machine.run(f"sed -i 's/^#allow =.*/allow = heap-dump/' {CONFIGURATION}")
    machine.run("systemctl enable --now jstrata")
    machine.wait_for_samples()
    machine.run("jstrata mark before; jstrata pause --service batch")
    url, configuration = machine.run("jstrata url"), machine.run(f"cat {CONFIGURATION}")
    machine.run(keep_a_copy)
    history = f"""SELECT jvm_id, time_ms, weight_ms, thread_name, state, text
        FROM samples LEFT JOIN stacks USING (stack_id)
        WHERE time_ms <= {machine.sql("SELECT max(time_ms) FROM samples")} ORDER BY 1, 2, 4"""
    samples = machine.sql(history)
    assert "Idle.main" in samples

    def check(version, store_format):
        machine.wait_for_samples()
        assert api(machine, url, "status")["version"] == version
        assert machine.sql("PRAGMA user_version") == store_format
        assert machine.run(f"cat {CONFIGURATION}") == configuration
        assert machine.run("runuser -u oncall jstrata url") == url
        assert machine.sql(history) == samples
        assert machine.sql("SELECT text FROM events WHERE kind = 'mark'") == "before"
        assert "batch" in machine.run("jstrata status")
        assert machine.sql("SELECT count(*) FROM jvms") == "2"

    # The harder way: while the old daemon is running.
    machine.run("systemctl start jstrata")
    check("1.0.0", "1")
    machine.run(f"cd /root; {upgrade}")
    check(VERSION, "2")
    machine.run("jstrata check")

    analyse_a_heap_dump(machine, url)
    machine.run(f"cp {CONFIGURATION} /root/kept.conf")
    machine.run(f"printf '[service search]\\nsource = memory\\n' >>{CONFIGURATION}")
    machine.run("systemctl reload jstrata")
    read = "SELECT DISTINCT service FROM samples WHERE native_frames LIKE '%libjava.so%'"
    wait_for(lambda: machine.sql(f"{read} AND taken_by = 'memory'") == "search", "a read")
    assert not machine.sql("SELECT text FROM events WHERE kind = 'source'")

    machine.run(f"cd /root; cp kept.conf {CONFIGURATION}; {go_back}")
    check("1.0.0", "1")
