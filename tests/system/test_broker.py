"""The broker's own guards, which hold whatever the main process asks (see its protocol.h)."""

import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness.attach import SMALL, private_tmp, public_folder, thread_names
from harness.namespaces import as_user, children
from harness.needs import need_root
from harness.paths import BUILD, JSTRATA, SOURCE
from harness.product import Store, jstrata
from harness.waiting import wait_for

BROKER = BUILD / "jstrata-attach"
PROTOCOL = (SOURCE / "attach/broker/protocol.h").read_text()
OBSTACLES = re.findall(r"^    OBSTACLE_(\w+),", PROTOCOL, re.M)
OPERATIONS = re.findall(r"^    REQUEST_(\w+),", PROTOCOL, re.M)
COSTLY = ["LOCK_OWNERS", "VIRTUAL_THREADS", "HISTOGRAM", "HEAP_DUMP", "CAPTURE_START"]
HELLO_SURVEY, HELLO_CONNECT = 0, 1
SETGID, SETUID, SYS_PTRACE = 1 << 6, 1 << 7, 1 << 19


def start_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[19])


def status(pid, key):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].splitlines()[0].split()


def scratch_folders(jvm):
    root = Path(f"/proc/{jvm.pid}/root")
    return [*root.glob("tmp/.jstrata-*"), *root.glob("var/tmp/.jstrata-*")]


class Line:
    def __init__(self, control, pid, ticks):
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.channel.settimeout(60)
        with theirs:
            hello = struct.pack("QiHH", ticks, pid, HELLO_CONNECT, 0)
            socket.send_fds(control, [hello], [theirs.fileno()])
        self.greeting = self.answer()

    def answer(self):
        message, fds, _, _ = socket.recv_fds(self.channel, 64, 1)
        self.fd = fds[0] if fds else None
        return OBSTACLES[struct.unpack("Iiq", message)[0]]

    def order(self, operation, needed=0, seconds=60, methods=b""):
        number = OPERATIONS.index(operation)
        self.channel.send(struct.pack("IIqIII1024s4x", number, 0, needed, seconds, 0, 0, methods))
        return self.answer()

    def read(self, operation, **values):
        assert self.order(operation, **values) == "NONE"
        os.set_blocking(self.fd, True)
        with open(self.fd, "rb") as reply:
            return reply.read()


class Broker:
    def __init__(self, spawn, *permits):
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = spawn([BROKER, *permits], stdin=theirs)
        assert self.control.recv(64)

    def line(self, jvm, ticks=None):
        jstrata("doctor", jvm.pid)  # waits until it has started
        return Line(self.control, jvm.pid, ticks or start_ticks(jvm.pid))


@pytest.fixture
def confined(java):
    """A JVM that shares neither of its temporary folders with other tests."""
    prefix = private_tmp(then="mount -t tmpfs none /var/tmp")
    return lambda jdk=17: java("Idle", jdk=jdk, flags=SMALL, prefix=prefix)


def test_a_reused_pid_is_left_alone(spawn, java):
    jvm = java("Idle", flags=SMALL)
    assert Broker(spawn).line(jvm, ticks=start_ticks(jvm.pid) - 1).greeting == "GONE"
    assert "Attach Listener" not in thread_names(jvm.pid)


def test_a_process_that_is_no_jvm_is_not_opened_to_the_client(spawn):
    broker = Broker(spawn)
    channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        hello = struct.pack("QiHH", 0, spawn(["cat"]).pid, HELLO_SURVEY, 0)
        socket.send_fds(broker.control, [hello], [theirs.fileno()])
    handles = []
    with channel:
        while (message := socket.recv_fds(channel, 65536, 1))[0]:
            handles += [os.readlink(f"/proc/self/fd/{fd}") for fd in message[1]]
    assert len(handles) == 1 and "pidfd" in handles[0]


def test_only_listed_and_permitted_operations(spawn, java):
    line = Broker(spawn).line(java("Idle", flags=SMALL))
    assert [line.order(operation) for operation in COSTLY] == ["NOT_ALLOWED"] * len(COSTLY)
    assert line.order("COUNT") == "BAD_ORDER"
    assert b"JDK 17" in line.read("VERSION")
    assert b"-XX:MaxHeapSize=" in line.read("FLAGS")

    assert line.order("THREADS") == "NONE"
    with socket.socket(fileno=line.fd) as handed_over, pytest.raises(BrokenPipeError):
        handed_over.send(b"1")


def test_values_are_checked(spawn, confined):
    jvm = confined()
    line = Broker(spawn, "--allow-capture").line(jvm)
    for methods in b"a b", b"a]]>", b"a\nb", b"::run", b"a;::run", b"a" * 1024:
        assert line.order("CAPTURE_START", methods=methods) == "BAD_ORDER"
    for seconds in 0, 601:
        assert line.order("CAPTURE_START", seconds=seconds) == "BAD_ORDER"
    assert line.order("CAPTURE_START", needed=1 << 60) == "NO_ROOM"
    assert line.order("CAPTURE_STOP") == line.order("FILE_OPEN") == "NO_FILE"
    assert not scratch_folders(jvm)


def test_a_worker_is_the_jvms_user_and_holds_no_capability(spawn, java):
    jvm = java("Idle", jdk=8, flags=SMALL, prefix=[*private_tmp(), *as_user(54321)])
    broker = Broker(spawn)
    line = broker.line(jvm)
    assert b"JNI global ref" in line.read("THREADS")
    (worker,) = children(broker.process.pid)
    assert status(worker, "Uid") == status(worker, "Gid") == ["54321"] * 4
    assert int(status(worker, "CapPrm")[0], 16) == 0
    assert int(status(broker.process.pid, "CapPrm")[0], 16) == SETGID | SETUID | SYS_PTRACE


@pytest.mark.parametrize("user,uid", [("nobody", 65534), ("54324", 54324)])
def test_under_user_only_the_broker_is_root(spawn, java, user, uid):
    need_root()
    jvm = java("Idle", jdk=8, flags=SMALL)
    with public_folder() as folder:
        os.chown(folder, uid, uid)
        store = Store(folder / "jstrata.db")
        flags = ["--user", user, "--pid", jvm.pid, "--db", store.path, "--listen", "none"]
        daemon = spawn([JSTRATA, "run", *flags])
        store.wait_for("SELECT count(*) FROM dumps")
        for task in Path(f"/proc/{daemon.pid}/task").iterdir():
            assert status(task.name, "Uid") == status(task.name, "Gid") == [str(uid)] * 4
            assert "0" not in status(task.name, "Groups")
            assert int(status(task.name, "CapPrm")[0], 16) == 0
        assert daemon.stop() == 0 and "running as root" not in daemon.stderr
        assert store.path.stat().st_uid == uid


@pytest.mark.parametrize("flags", [[], ["-Djdk.attach.compat=true"]])
def test_an_unread_reply_does_not_stop_jdk_25(spawn, java, flags):
    jvm = java("LongReply", jdk=25, flags=[*SMALL, *flags])
    line = Broker(spawn).line(jvm)
    assert line.order("THREADS") == "NONE"
    with socket.socket(fileno=line.fd) as reply:
        reply.settimeout(60)
        reply.recv(1, socket.MSG_PEEK)
        jvm.send("are you running?")
        jvm.wait_for_output("are you running?", timeout=20)
        assert len(reply.makefile("rb").read()) > 1_000_000, "it must not fit in the socket"


def test_a_heap_dump_is_removed_when_the_client_dies(spawn, confined):
    jvm = confined(jdk=25)
    broker = Broker(spawn, "--allow-heap-dump")
    line = broker.line(jvm)
    assert b"Heap dump file created" in line.read("HEAP_DUMP")
    assert line.read("FILE_OPEN").startswith(b"JAVA PROFILE")
    assert [folder.stat().st_mode & 0o777 for folder in scratch_folders(jvm)] == [0o700]

    assert line.order("HEAP_DUMP") == "NONE"
    os.close(line.fd)
    broker.process.signal(signal.SIGTERM)
    line.channel.close()
    broker.control.close()
    assert broker.process.wait() == 0
    assert not scratch_folders(jvm) and jvm.stdout == "ready\n"


def test_a_capture_is_stopped_when_the_client_dies(spawn, confined):
    jvm = confined()
    line = Broker(spawn, "--allow-capture").line(jvm)
    assert b"Started recording" in line.read("CAPTURE_START")
    assert b"running" in line.read("CAPTURE_CHECK")
    repository = Path(f"/proc/{jvm.pid}/root/tmp")
    assert list(repository.glob("*/*.jfr"))
    line.channel.close()
    wait_for(lambda: not scratch_folders(jvm), "the folder to go")
    wait_for(lambda: not list(repository.glob("*/*.jfr")), "the recording to be closed")


def test_folders_of_killed_workers_are_swept(spawn, confined):
    jvm = confined(jdk=21)
    old, recent = (Path(f"/proc/{jvm.pid}/root/tmp/.jstrata-{name}") for name in "ab")
    for folder in old, recent:
        folder.mkdir()
        (folder / "result").touch()
    os.utime(old, (0, time.time() - 3600))
    line = Broker(spawn, "--allow-virtual-threads").line(jvm)
    line.read("VIRTUAL_THREADS")
    assert b"threadContainers" in line.read("FILE_OPEN")
    assert line.order("FILE_REMOVE") == "NONE"
    assert scratch_folders(jvm) == [recent]


def test_virtual_threads_are_not_dumped_where_that_can_crash_the_jvm(spawn, confined):
    jvm = confined(jdk=25)
    line = Broker(spawn, "--allow-virtual-threads").line(jvm)
    assert line.order("VIRTUAL_THREADS") == "UNSAFE_JDK"
    assert not scratch_folders(jvm)


def test_it_is_not_for_running_by_hand():
    result = subprocess.run([BROKER], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 2 and "only jstrata runs this" in result.stderr


def test_a_broker_that_another_user_put_beside_jstrata_is_not_run(tmp_path):
    need_root()
    for name in "jstrata", "jstrata-attach":
        shutil.copy(BUILD / name, tmp_path)
    os.chown(tmp_path / "jstrata-attach", 23456, 23456)
    command = [tmp_path / "jstrata", "dump", str(os.getpid())]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "another user could have written it" in result.stderr
