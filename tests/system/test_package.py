"""The Debian package, in a real systemd."""

import json
import re
import shlex
import shutil

import pytest

from harness.machine import booted, build_deb, start_java_service
from harness.waiting import wait_for


@pytest.fixture
def machine(spawn, tmp_path):
    package = build_deb()
    with booted(spawn, tmp_path / "root") as machine:
        shutil.move(package, tmp_path / "root/root/jstrata.deb")
        yield machine


def capabilities(machine, pid):
    status = machine.run(f"cat /proc/{pid}/status")
    return {int(mask, 16) for mask in re.findall(r"Cap(?:Prm|Eff|Amb):\s+(\w+)", status)}


@pytest.mark.unsanitized
@pytest.mark.timeout(900)
def test_install_run_upgrade_and_remove(machine):
    machine.run("mkfifo -m 666 /run/input")
    start_java_service(machine, "billing", "PrivateTmp=yes")
    start_java_service(machine, "search", "AmbientCapabilities=CAP_NET_BIND_SERVICE")

    machine.run("dpkg -i /root/jstrata.deb; useradd -G jstrata oncall")
    assert not machine.succeeds("systemctl is-active jstrata || systemctl is-enabled jstrata")
    assert not machine.succeeds("grep java_pid /proc/net/unix")
    for path in ["man/man1/jstrata.1.gz", "bash-completion/completions/jstrata"]:
        assert f"/usr/share/{path}" in machine.run("dpkg -L jstrata")

    machine.run("systemctl enable --now jstrata")
    machine.wait_for_samples()
    assert machine.sql("SELECT unit FROM jvms WHERE service = 'search'") == "search.service"
    assert capabilities(machine, machine.main_pid) == {0}
    exposure = machine.run("systemd-analyze security jstrata | tail -1")
    print(exposure)
    assert float(re.search(r": (\d+\.\d)", exposure)[1]) <= 2.5

    # The group may read and mark; others may not.
    url = machine.run("runuser -u oncall jstrata url")
    fetch = f"curl -fsS -H 'Authorization: Bearer {url.split('=')[1]}' 127.0.0.1:7470/api/v1"
    assert "billing" in machine.run(f"{fetch}/jvms")
    query = shlex.quote(json.dumps({"query": "SELECT 'fine' WHERE 'fine' REGEXP '^f'"}))
    assert "fine" in machine.run(f"{fetch}/sql --json {query}")
    machine.run("runuser -u oncall jstrata mark deploy")
    assert not machine.succeeds("runuser -u search jstrata url")
    assert url.split("=")[1] not in machine.run("journalctl -u jstrata")

    # Root goes on as the store's owner, and still writes into a home that only root can enter.
    billing = machine.run("systemctl show --value -p MainPID billing")
    machine.run(f"jstrata heap dump {billing} -o /root/heap.gz; gzip -t /root/heap.gz")
    assert "asked for by root" in machine.sql("SELECT text FROM events WHERE kind = 'heap_dump'")

    before = machine.main_pid
    machine.run("sed -i 's/^#source = auto/source = memory/' /etc/jstrata/jstrata.conf")
    machine.run("systemctl reload jstrata; systemctl restart search")
    machine.wait_for_samples()
    assert machine.main_pid == before
    read = "SELECT DISTINCT service FROM samples WHERE native_frames LIKE '%libjava.so%' ORDER BY 1"
    wait_for(lambda: machine.sql(read).split() == ["billing", "search"], "samples from memory")
    assert not machine.sql("SELECT text FROM events WHERE kind = 'source'")
    assert machine.sql("SELECT count(*), count(ended_ms) FROM jvms") == "3|1"

    for victim in ["$(cat /proc/{0}/task/{0}/children)", "{0}"]:
        before = machine.main_pid
        machine.run(f"kill -9 {victim.format(before)}")
        wait_for(lambda: machine.main_pid not in ["0", before], "systemd to restart it")
        machine.wait_for_samples()

    before = machine.main_pid
    machine.run("dpkg -i /root/jstrata.deb")
    machine.wait_for_samples()
    assert machine.main_pid != before

    machine.run("systemctl stop jstrata; jstrata mark 'by root, while stopped'")
    assert machine.run("systemctl show --value -p Result jstrata") == "success"
    assert machine.sql("SELECT count(*) FROM events WHERE kind = 'mark'") == "2"
    machine.run("systemctl start jstrata.socket")
    for _ in range(2):
        assert "billing" in machine.run(f"{fetch}/jvms")
        machine.run("systemctl restart jstrata")

    machine.run("dpkg -r jstrata")
    assert not machine.succeeds("grep -q jstrata /proc/[0-9]*/comm")
    assert machine.sql("SELECT count(*) FROM jvms") == "3"
    machine.run("dpkg -P jstrata; test ! -e /var/lib/jstrata; systemctl is-active billing search")
