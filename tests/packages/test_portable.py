"""The archive of `make portable`, and the RPM that is made of it."""

import shutil
import sys

import pytest

from harness import without_calls
from harness.attach import public_folder
from harness.machine import booted, output, start_java_service
from harness.namespaces import as_user
from harness.paths import BUILD
from harness.product import Store
from harness.sampling import SMALL

# The root is glibc 2.28 and nothing else. The archive is in a folder that only root can enter.
OLD_SYSTEM = """set -e
mount --bind "$1" "$2/lib64"; mount --rbind /proc "$2/proc"; mount --rbind /dev "$2/dev"
cd "$2"; shift 2; exec chroot . "$@"
"""


def archive():
    return next(BUILD.glob("jstrata-*-linux-*.tar.gz"))


@pytest.mark.parametrize("source", ["dump", "memory"])
def test_it_runs_with_the_glibc_and_system_calls_of_rhel_8(java, spawn, source):
    jvm = java("Idle", flags=SMALL, prefix=[*as_user(23456), "env", "-C", "/"])
    with public_folder() as root:
        for name in "lib64", "proc", "dev", "root":
            (root / name).mkdir(0o700 if name == "root" else 0o755)
        output("tar", "-xf", archive(), "-C", root / "root", "--strip-components=1")
        glibc = next(BUILD.glob("portable/libraries/*/sysroot/lib64"))
        lacking = ",".join(set(without_calls.NUMBERS) - {"pidfd_send_signal"})
        old = [sys.executable, without_calls.__file__, lacking, shutil.which("unshare"), "--mount"]
        run = ["/root/bin/jstrata", "run", "--pid", jvm.pid, "--db", "/root/db", "--listen", "none"]
        daemon = spawn([*old, "sh", "-c", OLD_SYSTEM, "sh", glibc, root, *run, "--source", source])
        Store(root / "root/db").wait_for("SELECT count(*) FROM dumps WHERE taken_by = ?", source)
        assert daemon.stop() == 0


def add_rpm_and_its_package(root):
    libraries = [word for word in output("ldd", "/usr/bin/rpm").split() if word.startswith("/")]
    output("cp", "--parents", "-RLn", "/usr/bin/rpm", "/usr/lib/rpm", *libraries, root)
    shutil.copy(next(BUILD.glob("jstrata-*.rpm")), root / "root/jstrata.rpm")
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
