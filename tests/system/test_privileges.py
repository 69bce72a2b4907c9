"""What each process may do, and who may add to a JVM's history."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness.attach import SMALL, private_tmp, public_folder
from harness.contained import Contained
from harness.java import java_command
from harness.namespaces import as_user
from harness.needs import need_root
from harness.paths import BUILD, FIXTURES, JSTRATA
from harness.product import Store
from harness.reader import descendants
from harness.sampling import NO_REST, wait_for_dumps
from harness.waiting import wait_for

NOBODY, OWNER, MEMBER, OTHER = 65534, 40010, 40011, 40012
READ_SEARCH, NET_BIND_SERVICE = 1 << 2, 1 << 10
SET_IDS, PTRACE = 1 << 6 | 1 << 7, 1 << 19


def credentials(pid):
    """The uids and the capabilities of its threads."""
    uids, capabilities = set(), set()
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        with suppress(OSError):
            fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
            uids |= set(map(int, fields["Uid"].split()))
            capabilities.add(int(fields["CapPrm"], 16))
    return uids, capabilities


def folder_of(uid, path, mode=0o700):
    path.mkdir()
    os.chown(path, uid, uid)
    path.chmod(mode)
    return path


@pytest.fixture
def public():
    need_root()
    with public_folder() as folder:
        yield folder


@pytest.mark.parametrize(
    "command, owner",
    [
        ("heap histogram", 0),
        ("heap dump -o result", OWNER),
        ("capture --duration 1s -o result", OWNER),
        ("dump", None),
    ],
)
def test_under_sudo_a_reply_is_read_without_privileges(java, spawn, public, command, owner):
    """The output and the configuration are in a home that only a full root can enter."""
    jvm = java("Idle", flags=SMALL)
    home = folder_of(OTHER, public / "home")
    (home / "my.conf").write_text(NO_REST)
    store = Store(folder_of(owner or 0, public / "state") / "new/jstrata.db")
    flags = ["--config", home / "my.conf", *["--db", store.path] * (owner is not None)]
    # A full pipe holds the command at its first message.
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(reader, True)
    os.set_blocking(writer, True)
    words = [JSTRATA, *command.split(), jvm.pid, *flags]
    process = spawn(words, cwd=home, stdout=writer, stderr=writer)
    os.close(writer)
    with open(reader, "rb") as output:
        wchan = Path(f"/proc/{process.pid}/wchan")
        wait_for(lambda: "pipe_w" in wchan.read_text(), "the command to write")
        assert credentials(process.pid) == ({NOBODY if owner is None else owner}, {0})
        said = output.read().lstrip(b"\0").decode()
    assert process.wait() == 0 and "warning" not in said, said

    if "-o" in command:
        assert (home / "result").read_bytes().startswith((b"\x1f\x8b", b"FLR"))
        assert (home / "result").stat().st_mode & 0o777 == 0o600
    if owner is not None:
        assert store.path.stat().st_uid == owner
        assert store.value("SELECT text FROM events").count("asked for by root; it") == 1


def test_under_sudo_an_import_may_read_anything_and_write_only_its_store(spawn, public):
    home = folder_of(OTHER, public / "home")
    shutil.copy(FIXTURES / "jfr/jdk25.jfr", home)
    store = Store(folder_of(OWNER, public / "state") / "jstrata.db")
    process = spawn([JSTRATA, "import", "--db", store.path, home / "jdk25.jfr", "-"])
    wchan = Path(f"/proc/{process.pid}/wchan")
    wait_for(lambda: "pipe_r" in wchan.read_text(), "it to read its input")
    assert credentials(process.pid) == ({OWNER}, {READ_SEARCH | NET_BIND_SERVICE})
    process.popen.communicate((FIXTURES / "jfr/jdk8.jfr").read_bytes())
    assert process.wait() == 0
    assert store.value("SELECT count(*) FROM jvms") == 2


@pytest.mark.parametrize("working_folder, log", [("/var/tmp", "/var/tmp"), ("/usr", "/tmp")])
def test_a_crash_log_in_a_container_is_found_without_a_way_into_it(
    spawn, sample, store, working_folder, log
):
    prefix = [*as_user(OTHER), "env", f"--chdir={working_folder}"]
    flags = [*SMALL, "-XX:-CreateCoredumpOnCrash"]
    jvm = Contained(spawn, java_command("Idle", flags=flags), user=prefix)
    daemon = sample(jvm)
    wait_for_dumps(daemon, jvm, 1)
    folder = os.stat(f"/proc/{jvm.pid}/cwd")
    for descriptor in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            assert not os.path.samestat(descriptor.stat(), folder)

    store.run("pause")
    os.kill(jvm.pid, signal.SIGSEGV)
    daemon.wait_for_output(f"it crashed, and wrote {log}/hs_err_pid1.log")


def test_each_process_keeps_only_what_its_job_needs(java, sample, store):
    jvm = java("Tangled", flags=SMALL, prefix=as_user(OTHER))
    daemon = sample(jvm)
    wait_for_dumps(daemon, jvm, 1)
    store.wait_for("SELECT count(*) FROM pool_levels")
    found, open_files = [], {}
    for pid in descendants(daemon.pid):
        name = Path(f"/proc/{pid}/comm").read_text().strip()
        (uid,), (capabilities,) = credentials(pid)
        found.append((name, uid, capabilities))
        open_files[name] = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    assert credentials(daemon.pid)[1] == {0}
    assert sorted(found) == [
        ("jstrata-attach", 0, SET_IDS | PTRACE),
        ("jstrata-calls", OTHER, PTRACE),
        ("jstrata-reader", OTHER, 0),
        ("jstrata-watcher", OTHER, 0),
        ("jstrata-worker", OTHER, 0),
        ("jstrata-worker", OTHER, PTRACE),
    ]
    assert not [f for f in open_files["jstrata-calls"] if f.endswith(("/mem", "/environ", "/java"))]


def ask(store, uid, action, arguments, file):
    """Sends one request to the control socket as a member of the store's group."""
    with socket.socket(socket.AF_UNIX) as connection, open(file, "rb") as attached:
        os.setegid(OWNER)
        os.seteuid(uid)
        try:
            connection.connect(f"{store.path}.sock")
        finally:
            os.seteuid(0)
            os.setegid(0)
        text = json.dumps({"action": action, "arguments": arguments}).encode()
        socket.send_fds(connection, [struct.pack("I", len(text))], [attached.fileno()])
        connection.sendall(text)
        with connection.makefile("rb") as replies:
            while length := replies.read(4):
                last = json.loads(replies.read(*struct.unpack("I", length)))
    return last.get("error", "done")


def claim(pid, service):
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[19]
    return {"pid": pid, "identity": f"{boot}:{pid}:{ticks}", "service": service}


@pytest.mark.unsanitized
def test_the_group_adds_only_to_the_history_of_its_own_jvms(java, spawn, public):
    member = as_user(MEMBER)
    member[2] = f"--regid={OWNER}"
    cart = java("Idle", flags=SMALL, env={"JSTRATA_SERVICE": "cart"})
    own = java("Idle", flags=SMALL, prefix=[*private_tmp(), *member])
    program = shutil.copy(JSTRATA, public)
    shutil.copy(BUILD / "jstrata-attach", public)
    store = Store(folder_of(OWNER, public / "state", 0o750) / "jstrata.db")
    flags = ["--db", store.path, "--pid", cart.pid, "--user", OWNER, "--listen", "none"]
    daemon = spawn([program, "run", *flags])
    daemon.wait_for_output("sampling every")

    histogram = public / "histogram.txt"
    histogram.write_text("   1:  2  48  Forged\nTotal  2  48\n")
    event = {"kind": "capture", "time_ms": 1, "ended_ms": 2, "text": "forged"}
    requests = [
        ("add_event", histogram),
        ("add_histogram", histogram),
        ("add_capture", FIXTURES / "jfr/jdk25.jfr"),
    ]
    no_jvm = spawn([*member, "sh", "-c", "echo ready; exec cat"])
    no_jvm.wait_for_output("ready")
    theirs = claim(cart.pid, "cart")
    for jvm in theirs, theirs | {"pid": own.pid}, claim(no_jvm.pid, "cart"), {"service": "cart"}:
        for action, file in requests:
            assert "not a running JVM of yours" in ask(
                store, MEMBER, action, event | {"jvm": jvm}, file
            )
    for action in "import", "pause", "resume":
        assert "only root and the owner" in ask(store, MEMBER, action, {}, histogram)
    assert ask(store, MEMBER, "mark", {"text": "deploy", "time_ms": 1}, histogram) == "done"
    assert not store.rows("SELECT * FROM class_counts")
    assert not store.rows("SELECT * FROM capture_events")
    assert not store.rows("SELECT * FROM events WHERE text = 'forged'")

    command = [program, "heap", "histogram", "--db", store.path, str(own.pid)]
    for who in member, []:
        result = subprocess.run([*who, *command], capture_output=True, text=True, check=True)
        assert "warning" not in result.stderr
    assert store.value("SELECT count(DISTINCT time_ms) FROM class_counts") == 2

    # The end of an operation is recorded after its JVM has died, under the JVM's true name.
    mine = claim(own.pid, "cart")
    mine["identity"] = "another-boot-id" + mine["identity"]
    own.kill()
    assert ask(store, MEMBER, "add_event", event | {"jvm": mine}, histogram) == "done"
    assert "of yours" in ask(store, OTHER, "add_event", event | {"jvm": mine}, histogram)
    assert store.value("SELECT service FROM events WHERE text = 'forged'") == "Idle"
    assert store.value("SELECT count(*) FROM jvms") == 2
