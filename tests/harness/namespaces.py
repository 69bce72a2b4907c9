"""A small host of the test's own, on which `jstrata run` may sample every JVM that it finds."""

import sys
from contextlib import suppress
from pathlib import Path

from harness.needs import need_program, need_root
from harness.paths import BUILD, CLASSES, SOURCE, TOOLS
from harness.waiting import wait_for

# The working directory keeps the old /tmp within reach, under the new one.
# As pid 1, the shell reaps orphans while it waits for `cat`, which ends with the test.
INIT = """set -e
cd /tmp
mount -t tmpfs none /tmp
for folder; do mount --no-canonicalize --bind --mkdir "./${folder#/tmp/}" "$folder"; done
echo ready
cat
exit
"""

LOOPBACK_UP = """import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def children(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # The thread has ended.
            found += map(int, path.read_text().split())
    return found


def only_child(pid):
    return wait_for(lambda: children(pid), f"a child of {pid}")[0]


def namespace_pids(pid):
    """The process's pid in our namespace, and in each one below it."""
    status = Path(f"/proc/{pid}/status").read_text()
    return [int(word) for word in status.split("NSpid:")[1].splitlines()[0].split()]


def as_user(uid):
    """A command prefix. The uid needs no passwd entry."""
    need_root()
    return [need_program("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def in_own_network():
    """A command prefix: a new network namespace, which has only its loopback."""
    need_root()
    return [need_program("unshare"), "--net", sys.executable, "-c", LOOPBACK_UP]


class Host:
    """A pid and mount namespace. It shares our files and our loopback. But a JVM's files in /tmp
    are named by pid, so /tmp is its own, with only the project and the `shared` folders in it.

        host = Host(spawn, tmp_path)
        jvm = java("Idle", prefix=host.prefix)
        daemon = spawn([*host.prefix, JSTRATA, "run", "--db", store.path], kind=Server)
        os.kill(host.outer_pid(daemon), signal.SIGHUP)

    A process started so is the child of an nsenter, which passes on its exit status but no signal.
    """

    def __init__(self, spawn, *shared):
        need_root()
        unshare = [need_program("unshare"), "--pid", "--mount-proc", "--fork", "--kill-child"]
        CLASSES.mkdir(exist_ok=True)
        needed = [path for path in (SOURCE, BUILD, TOOLS, CLASSES, *shared) if path.exists()]
        hidden = [path for path in needed if path.is_relative_to("/tmp")]
        self.init = spawn([*unshare, "sh", "-c", INIT, "init", *hidden])
        self.init.wait_for_output("ready")
        self.init_pid = only_child(self.init.pid)
        self.prefix = [need_program("nsenter"), f"--target={self.init_pid}", "--pid", "--mount"]
        self.prefix += ["--wd=."]

    def outer_pid(self, process):
        """The pid to signal it by."""
        return only_child(process.pid)

    def pid(self, process):
        """The pid that jstrata, on this host, knows it by."""
        return namespace_pids(self.outer_pid(process))[len(namespace_pids(self.init_pid)) - 1]

    def processes(self):
        """The names of the programs that run here, by pid."""
        found = {}
        for folder in Path(f"/proc/{self.init_pid}/root/proc").glob("[0-9]*"):
            try:
                found[int(folder.name)] = (folder / "comm").read_text().strip()
            except OSError:
                continue
        return found
