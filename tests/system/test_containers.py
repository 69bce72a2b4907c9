"""The arrangements of jstrata-containers(7), made of namespaces."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.namespaces import Host, as_user
from harness.paths import BUILD, CLASSES
from harness.product import Store

APP_UID = 23456
THE_THREE = "-all,+setuid,+setgid,+sys_ptrace"
# Its own /tmp, into which only the named folder is mounted.
OWN_TMP = """mount --bind "$1" /mnt && mount -t tmpfs none /tmp && mkdir -p "$1"
mount --move /mnt "$1" && shift && cd / && exec "$@"
"""


def container(volume, *namespaces):
    unshare = ["unshare", "--mount", "--net", "--ipc", "--uts", *namespaces]
    return [*unshare, "sh", "-c", OWN_TMP, "sh", volume]


@pytest.fixture
def image():
    """The programs, where any user can run them."""
    with tempfile.TemporaryDirectory() as folder:
        for program in ["jstrata", "jstrata-attach", "jstrata-reader"]:
            shutil.copy(BUILD / program, folder)
        os.chmod(folder, 0o777)
        yield Path(folder)


ARRANGEMENTS = {
    "daemonset": (True, ["setpriv", f"--bounding-set={THE_THREE}"], ["--user", "nobody"]),
    "sidecar": (False, None, []),
    "sidecar of another user": (
        False,
        ["setpriv", f"--bounding-set={THE_THREE}"],
        ["--user", "nobody"],
    ),
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_a_jvm_in_another_container_is_sampled(arrangement, java, spawn, image):
    has_own_pids, rights, flags = ARRANGEMENTS[arrangement]
    node = Host(spawn, image)
    pids = ["--pid", "--fork", "--mount-proc"] if has_own_pids else []
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "HOSTNAME": "checkout-7d4b9c6f5d-x2x9z"}
    java("Racing", 1, prefix=[*node.prefix, *container(CLASSES, *pids), *as_user(APP_UID)], env=pod)

    store = Store(image / "jstrata.db")
    rights = rights or [*as_user(APP_UID), "--bounding-set=-all"]
    command = [image / "jstrata", "run", "--db", store.path, "--listen", "none", *flags]
    command += ["--source", "memory", "--interval", "50ms"]
    spawn([*node.prefix, *container(image), *rights, *command, "--host-name", "node-7"])
    store.wait_for("SELECT count(*) FROM stack_methods WHERE method = 'Idle.main'")
    store.wait_for(
        "SELECT count(*) FROM samples JOIN stacks USING (stack_id) WHERE taken_by = 'memory'"
        " AND top_method = 'Racing.end' AND kernel_state = 'running'"
    )
    assert store.value("SELECT taken_by FROM dumps ORDER BY time_ms") == "dump"
    assert store.rows("SELECT host, service, pod FROM jvms") == [
        {"host": "node-7", "service": "checkout", "pod": pod["HOSTNAME"]}
    ]
