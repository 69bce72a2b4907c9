"""The Debian package, in a real systemd."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from harness.java import compiled, jdk_tool
from harness.namespaces import children
from harness.needs import need_program, need_root
from harness.paths import BUILD
from harness.waiting import wait_for

PACKAGES = (
    "systemd,systemd-sysv,dbus,sqlite3,curl,libglib2.0-0,libmicrohttpd12,libjansson4,"
    "libcurl3-gnutls,libarchive13,libdw1"
)
STORE = "/var/lib/jstrata/jstrata.db"


def output(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout.strip()


def debian_tree():
    """A minimal Debian from this machine's mirror, kept for the next run."""
    tree = Path(tempfile.gettempdir(), f"jstrata-debian-12-{zlib.crc32(PACKAGES.encode()):x}")
    if not tree.exists():
        draft = tempfile.mkdtemp(prefix=tree.name)
        ours = ["Release: bookworm", "--format", "$(REPO_URI)"]
        mirror = output("apt-get", "indextargets", *ours).split()[0]
        debootstrap = [need_program("debootstrap"), "--variant=minbase", f"--include={PACKAGES}"]
        output(*debootstrap, "bookworm", draft, mirror)
        os.chmod(draft, 0o755)
        os.rename(draft, tree)
    return tree


class Machine:
    def __init__(self, nspawn):
        def init():
            assert nspawn.alive, nspawn.stderr
            for pid in children(nspawn.pid):
                with suppress(OSError):
                    if Path(f"/proc/{pid}/comm").read_text() == "systemd\n":
                        return pid

        self.enter = ["nsenter", "--all", "--target", str(wait_for(init, "systemd")), "env", "-i"]
        self.enter += ["PATH=/usr/sbin:/usr/bin", "sh", "-ec"]
        wait_for(lambda: self.succeeds("systemctl is-active multi-user.target"), "the boot")

    def run(self, script):
        return output(*self.enter, script)

    def succeeds(self, script):
        return subprocess.run([*self.enter, script], capture_output=True).returncode == 0

    def sql(self, query):
        """As a member of the group, with stock SQLite."""
        return self.run(f"runuser -u oncall -- sqlite3 -readonly {STORE} {shlex.quote(query)}")

    def wait_for_samples(self):
        now = self.run("date +%s000")
        services = f"SELECT DISTINCT service FROM samples WHERE time_ms > {now} + 1000 ORDER BY 1"
        wait_for(lambda: self.sql(services).split() == ["billing", "search"], "both services")

    @property
    def main_pid(self):
        return self.run("systemctl show --value -p MainPID jstrata")


@pytest.fixture
def machine(spawn, tmp_path):
    need_root()
    need_program("dh")
    # Optimising would take most of this test's time. The package is moved, so nobody installs it.
    output("env", "DEB_BUILD_OPTIONS=noopt", "make", "-C", BUILD, "deb")
    root = tmp_path / "root"
    output("cp", "-a", debian_tree(), root)
    shutil.move(next(BUILD.glob("jstrata_*.deb")), root / "root/jstrata.deb")
    shutil.copytree(compiled("Idle"), root / "opt/classes")
    jdk = jdk_tool(8, "java").parents[1]
    boot = "--boot --register=no --keep-unit --private-network --console=pipe --quiet".split()
    nspawn = spawn([need_program("systemd-nspawn"), "-D", root, f"--bind-ro={jdk}:/opt/jdk", *boot])
    try:
        yield Machine(nspawn)
    finally:
        # Killing nspawn would leave its container running.
        nspawn.stop()
        shutil.rmtree(root)


def start_java_service(machine, name, *properties):
    flags = " ".join(f"-p {text}" for text in [f"User={name}", *properties])
    java = "exec /opt/jdk/bin/java -cp /opt/classes Idle <>/run/input"
    machine.run(f"useradd {name}; systemd-run --unit {name} {flags} sh -c '{java}'")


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
