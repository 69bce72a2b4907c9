"""A minimal Debian with a real systemd, to install packages in."""

import os
import shlex
import shutil
import subprocess
import tempfile
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.java import compiled, jdk_tool
from harness.namespaces import children
from harness.needs import need_program, need_root
from harness.paths import BUILD, VERSION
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


def build_deb():
    """The caller moves it away, so that nobody installs it: it is not optimised, to save time."""
    need_root()
    need_program("dh")
    output("env", "DEB_BUILD_OPTIONS=noopt", "make", "-C", BUILD, "deb")
    return next(BUILD.glob(f"jstrata_{VERSION}_*.deb"))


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
        shell = "sqlite3 -readonly -cmd '.timeout 10000'"  # a daemon that starts locks the store
        return self.run(f"runuser -u oncall -- {shell} {STORE} {shlex.quote(query)}")

    def wait_for_samples(self):
        now = self.run("date +%s000")
        services = f"SELECT DISTINCT service FROM samples WHERE time_ms > {now} + 1000 ORDER BY 1"
        wait_for(lambda: self.sql(services).split() == ["billing", "search"], "both services")

    @property
    def main_pid(self):
        return self.run("systemctl show --value -p MainPID jstrata")


@contextmanager
def booted(spawn, root):
    """Its files are in the new folder `root`."""
    need_root()
    output("cp", "-a", debian_tree(), root)
    shutil.copytree(compiled("Idle"), root / "opt/classes")
    jdk = jdk_tool(8, "java").parents[1]
    boot = "--boot --register=no --keep-unit --private-network --console=pipe --quiet".split()
    # nspawn forbids it by default, which would hide a unit that forbids it too.
    boot.append("--system-call-filter=perf_event_open")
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
