"""A small Kubernetes node: Podman in namespaces of its own, below cgroups of its own."""

import os
import subprocess
from pathlib import Path

from harness.namespaces import only_child
from harness.needs import need_program, need_root
from harness.waiting import wait_for

# Kubernetes' runtimes give each container a cgroup namespace.
CONTAINERS_CONF = """
[containers]
cgroupns = "private"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
"""
INIT = """set -e
for folder; do mount --bind "$folder" "$(echo "$folder" | cut -d/ -f1-$DEPTH)"; done
for folder in /run /var/lib /var/cache /dev/shm; do mount -t tmpfs none $folder; done
echo ready
cat
exit
"""
ENTER = """set -e
for folder in $CGROUPS; do echo $$ >"$folder/cgroup.procs"; done
exec "$@"
"""


def own_cgroups():
    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in lines:
        name = controllers.removeprefix("name=") or ("unified" if len(lines) > 1 else "")
        yield Path(f"/sys/fs/cgroup/{name}{path}")


class Node:
    def __init__(self, spawn, folder):
        need_root()
        self.podman_path = need_program("podman")
        self.cgroups = [parent / f"jstrata-node-{os.getpid()}" for parent in own_cgroups()]
        for cgroup in self.cgroups:
            cgroup.mkdir()
            for name in "cpuset.cpus", "cpuset.mems":
                if (cgroup / name).exists():
                    (cgroup / name).write_text((cgroup.parent / name).read_text())
        (folder / "containers.conf").write_text(CONTAINERS_CONF)
        self.prefix = ["env", f"CONTAINERS_CONF={folder}/containers.conf"]
        self.prefix += [f"PATH={Path(self.podman_path).parent}:{os.environ['PATH']}"]
        self.prefix += [f"CGROUPS={' '.join(map(str, self.cgroups))}", "sh", "-c", ENTER, "sh"]
        kinds = ["--pid", "--mount", "--net", "--uts", "--ipc", "--cgroup"]
        unshare = ["unshare", *kinds, "--mount-proc", "--fork", "--kill-child"]
        depth = f"DEPTH={5 if len(self.cgroups) > 1 else 4}"
        init = ["env", depth, "sh", "-c", INIT, "init", *self.cgroups]
        self.init = spawn([*self.prefix, *unshare, *init])
        self.init.wait_for_output("ready")
        pid = only_child(self.init.pid)
        self.root = Path(f"/proc/{pid}/root")
        self.prefix += ["nsenter", f"--target={pid}", *kinds]

    def run(self, *arguments):
        command = [*self.prefix, self.podman_path, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert result.returncode == 0, f"{arguments}: {result.stdout}{result.stderr}"
        return result

    def podman(self, *arguments):
        return self.run(*arguments).stdout.strip()

    def logs(self, container):
        return self.run("logs", container).stderr

    def close(self):
        self.init.kill()
        for top in self.cgroups:
            for folder, _, _ in os.walk(top, topdown=False):
                wait_for(lambda: not Path(folder, "cgroup.procs").read_text(), "an empty cgroup")
                os.rmdir(folder)
