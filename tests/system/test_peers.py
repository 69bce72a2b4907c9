"""The peer of each kind of socket, in a network namespace that is not jstrata's."""

import fcntl
import subprocess
import sys

import pytest

from harness.attach import diagnosis
from harness.java import JDK_VERSIONS
from harness.namespaces import in_own_network
from harness.needs import need_program, need_root
from harness.paths import JSTRATA
from harness.reader import TRIES_EVERY_JVM
from harness.sampling import SMALL, wait_for_dumps
from harness.waiting import wait_for

JVMS = [(8, False), (21, True)]
if TRIES_EVERY_JVM:
    JVMS = [(jdk, has_ipv6) for jdk in JDK_VERSIONS for has_ipv6 in (False, True)]
PEERS = {
    *((name, "reading", "127.0.0.1:7001") for name in ("tls", "channel", "channel-timed")),
    *((name, "connecting", "127.0.0.1:7003") for name in ("connects", "connects-timed")),
    ("channel-connects", "connecting", "127.0.0.1:7003"),
    ("sends", "writing", "127.0.0.1:7001"),
    ("udp", "reading", "127.0.0.1:7004"),
}
CROWD = """import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (11000, 11000))
server = socket.create_server((sys.argv[1], 9000))
kept = [(socket.create_connection(server.getsockname()), server.accept()) for _ in range(5000)]
print("ready", flush=True)
input()
"""


def peers(store):
    query = "SELECT DISTINCT thread_name, io, peer FROM samples WHERE peer IS NOT NULL"
    return {tuple(row.values()) for row in store.rows(query)}


@pytest.fixture
def locked(tmp_path):
    with open(tmp_path / "locked", "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        yield file.name


@pytest.fixture
def sockets(java, locked):
    def start(jdk, has_ipv6):
        flags = [*SMALL, f"-Djava.net.preferIPv4Stack={not has_ipv6}"]
        return java("Sockets", locked, jdk=jdk, flags=flags, prefix=in_own_network())

    return start


@pytest.mark.parametrize("jdk, has_ipv6", JVMS)
def test_each_kind_of_socket_has_its_peer(sockets, locked, sample, store, jdk, has_ipv6):
    jvm = sockets(jdk, has_ipv6)
    daemon = sample(jvm)
    wait_for_dumps(daemon, jvm, 1)
    expected = PEERS | ({("ipv6", "reading", "[::1]:7002")} if has_ipv6 else set())
    wait_for(lambda: len(peers(store)) >= len(expected), "the peers")
    jvm.send("")
    expected.add(("udp-second", "reading", "127.0.0.1:7005"))
    wait_for(lambda: len(peers(store)) >= len(expected), "the second peer of the UDP socket")
    assert daemon.stop() == 0
    assert peers(store) == expected
    waits_for_lock = (
        "SELECT DISTINCT io, path FROM samples WHERE path = ? AND thread_name = 'locks'"
    )
    assert store.rows(waits_for_lock, locked) == [{"io": None, "path": locked}]
    listeners = {row["address"] for row in store.rows("SELECT address FROM listeners")}
    assert {"127.0.0.1:7001", *["[::1]:7002"] * has_ipv6} <= listeners


def test_doctor_says_which_facts_it_cannot_read(java):
    need_root()
    jvm = java("Idle", flags=SMALL)
    rows = diagnosis(jvm.pid)
    assert "lock owners and pool levels" in rows[0]["reason"]
    assert "no-peers" not in [row["cause"] for row in rows]
    hide = 'mount --bind /dev/null /proc/$1/task/$1/syscall && exec "$0" doctor $1'
    command = [need_program("unshare"), "--mount", "sh", "-c", hide, JSTRATA, str(jvm.pid)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "(no-peers): its peers and files are unknown" in report and "CAP_SYS_PTRACE" in report


if TRIES_EVERY_JVM:

    def test_peers_are_found_among_50_000_sockets(sockets, spawn, sample, store):
        jvm = sockets(17, False)
        enter = [need_program("nsenter"), f"--target={jvm.pid}", "--net"]
        for i in range(5):
            spawn([*enter, sys.executable, "-c", CROWD, f"127.0.1.{i}"]).wait_for_output("ready")
        daemon = sample(jvm)
        wait_for_dumps(daemon, jvm, 20)
        wait_for(lambda: peers(store) == PEERS, "the peers", timeout=90)
        assert daemon.stop() == 0
        assert peers(store) == PEERS
