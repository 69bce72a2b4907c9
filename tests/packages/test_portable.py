"""The archive of `make portable`, and the RPM that is made of it."""

import shutil
import ssl
import sys
import threading
from contextlib import closing
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import without_calls
from harness.attach import public_folder
from harness.machine import booted, output, start_java_service
from harness.namespaces import as_user
from harness.paths import BUILD, FIXTURES, VERSION
from harness.product import Store
from harness.sampling import SMALL
from harness.tls import self_signed
from harness.waiting import free_port

# The root is glibc 2.28 and nothing else. The archive is in a folder that only root can enter.
OLD_SYSTEM = """set -e
mount --bind "$1" "$2/lib64"; mount --rbind /proc "$2/proc"; mount --rbind /dev "$2/dev"
cd "$2"; shift 2; exec chroot . "$@"
"""


def archive():
    return next(BUILD.glob(f"jstrata-{VERSION}-linux-*.tar.gz"))


@pytest.fixture
def old_root():
    with public_folder() as root:
        for name in "lib64", "proc", "dev", "tmp", "root":
            (root / name).mkdir(0o700 if name == "root" else 0o755)
        output("tar", "-xf", archive(), "-C", root / "root", "--strip-components=1")
        yield root


def old_jstrata(root):
    glibc = next(BUILD.glob("portable/libraries/*/sysroot/lib64"))
    kernel = [sys.executable, without_calls.__file__, ",".join(without_calls.NEWER_THAN_4_18)]
    chroot = [shutil.which("unshare"), "--mount", "sh", "-c", OLD_SYSTEM, "sh", glibc, root]
    return [*kernel, *chroot, "/root/bin/jstrata"]


@pytest.mark.parametrize("source", ["dump", "memory"])
def test_it_runs_with_the_glibc_and_system_calls_of_rhel_8(old_root, java, spawn, source):
    jvm = java("Idle", flags=SMALL, prefix=[*as_user(23456), "env", "-C", "/"])
    flags = ["--pid", jvm.pid, "--db", "/root/db", "--listen", "none", "--source", source]
    daemon = spawn([*old_jstrata(old_root), "run", *flags])
    Store(old_root / "root/db").wait_for("SELECT count(*) FROM dumps WHERE taken_by = ?", source)
    assert daemon.stop() == 0


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 8\r\n\r\nreceived")


@pytest.fixture
def https_webhook(tmp_path, monkeypatch):
    """Its URL, and its certificate."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key, certificate = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"https://127.0.0.1:{server.server_port}/", certificate
        server.shutdown()


@pytest.mark.parametrize(
    "bundle", ["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/certs/ca-certificates.crt"]
)
def test_it_trusts_the_authorities_of_the_host(old_root, https_webhook, spawn, bundle):
    url, certificate = https_webhook
    (old_root / "root/conf").write_text(f"[alerts]\nwebhook-url = {url}\n")
    command = [*old_jstrata(old_root), "alerts", "test", "--config", "/root/conf"]
    (old_root / bundle).parent.mkdir(parents=True)
    shutil.copy(self_signed(old_root / "root")[1], old_root / bundle)
    refused = spawn(command)
    assert refused.wait() == 1 and "certificate" in refused.stderr, refused.stderr
    shutil.copy(certificate, old_root / bundle)
    assert output(*command) == "HTTP 200: received"


def test_it_serves_https(old_root, spawn):
    _, certificate = self_signed(old_root / "root")
    tls = "[http]\ntls-key = /root/key.pem\ntls-certificate = /root/certificate.pem\n"
    (old_root / "root/conf").write_text(tls)
    shutil.copy(FIXTURES / "dumps/hotspot.txt", old_root / "root")
    output(*old_jstrata(old_root), "import", "--db", "/root/db", "/root/hotspot.txt")
    port = free_port()
    flags = ["--db", "/root/db", "--config", "/root/conf", "--listen", f"127.0.0.1:{port}"]
    server = spawn([*old_jstrata(old_root), "serve", *flags])
    server.wait_for_output("https://")
    trust = ssl.create_default_context(cafile=certificate)
    with closing(HTTPSConnection("127.0.0.1", port, context=trust)) as client:
        token = (old_root / "root/db.token").read_text().strip()
        client.request("GET", "/api/v1/jvms", headers={"Authorization": f"Bearer {token}"})
        assert client.getresponse().status == 200
    assert server.stop() == 0


def add_rpm_and_its_package(root):
    libraries = [word for word in output("ldd", "/usr/bin/rpm").split() if word.startswith("/")]
    output("cp", "--parents", "-RLn", "/usr/bin/rpm", "/usr/lib/rpm", *libraries, root)
    shutil.copy(next(BUILD.glob(f"jstrata-{VERSION}-*.rpm")), root / "root/jstrata.rpm")
    # This machine's glibc and systemd are not in rpm's database.
    return "rpm --upgrade --force --nodeps /root/jstrata.rpm", "rpm --erase jstrata"


def add_archive(root):
    output("tar", "-xf", archive(), "-C", root / "root", "--strip-components=1")
    return "/root/install; ln -sf /usr/local/bin/jstrata /usr/sbin", None


@pytest.mark.parametrize("add", [add_rpm_and_its_package, add_archive])
def test_install_run_and_upgrade(spawn, tmp_path, add):
    with booted(spawn, tmp_path / "root") as machine:
        install, remove = add(tmp_path / "root")
        machine.run("mkfifo -m 666 /run/input")
        start_java_service(machine, "billing", "PrivateTmp=yes")
        start_java_service(machine, "search")
        machine.run(f"{install}; useradd -G jstrata oncall")
        assert not machine.succeeds("systemctl is-active jstrata || systemctl is-enabled jstrata")

        machine.run("sed -i 's/^#source = auto/source = memory/' /etc/jstrata/jstrata.conf")
        machine.run("systemctl enable --now jstrata")
        machine.wait_for_samples()
        assert machine.sql("SELECT count(*) > 0 FROM dumps WHERE taken_by = 'memory'") == "1"
        print(machine.run("systemd-analyze security jstrata | tail -1"))
        machine.run("jstrata mark before")
        before, url = machine.main_pid, machine.run("runuser -u oncall jstrata url")

        machine.run(install)
        machine.wait_for_samples()
        assert machine.main_pid != before and machine.run("jstrata url") == url
        machine.run("grep -x 'source = memory' /etc/jstrata/jstrata.conf")
        fetch = f"curl -fsS -H 'Authorization: Bearer {url.split('=')[1]}' 127.0.0.1:7470/api/v1"
        assert "billing" in machine.run(f"{fetch}/jvms")
        if remove:
            machine.run(f"{remove}; test ! -e /opt/jstrata")
            assert not machine.succeeds("systemctl is-active jstrata")
        assert machine.sql("SELECT text FROM events WHERE kind = 'mark'") == "before"
