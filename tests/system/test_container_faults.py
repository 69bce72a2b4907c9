"""What containers hide or move: names, cgroups and the temporary folder."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness.attach import cgroup, thread_names
from harness.java import compiled, jdk_tool
from harness.needs import need_root
from harness.paths import JSTRATA
from harness.product import jstrata
from harness.sampling import SMALL


def with_mounts(script):
    need_root()
    return ["unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def listed(host):
    command = [*host.prefix, JSTRATA, "list", "--format", "json"]
    return json.loads(subprocess.check_output(command))


def test_jars_and_pods_get_names_that_tell_them_apart(spawn, host, tmp_path):
    def start(folder, manifest, script="", **env):
        (tmp_path / folder).mkdir()
        with open(tmp_path / folder / "app.jar", "wb") as file:
            file.write(b"#!/bin/sh\n# a launch script\n")
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as jar:
                jar.writestr("META-INF/MANIFEST.MF", f"Main-Class: Idle\r\n{manifest}\r\n")
                for path in compiled("Idle").glob("*.class"):
                    jar.write(path, path.name)
                jar.writestr("padding", os.urandom(100_000))
        prefix = [*host.prefix, *with_mounts(f"cd {tmp_path / folder}\n{script}")]
        command = [*prefix, jdk_tool(17, "java"), *SMALL, "-jar", "app.jar"]
        spawn(command, env=env).wait_for_output("ready")

    start("a", "Implementation-Title: app\r\nStart-Class: com.acme.Bill\r\n ing\r\n")
    start("b", "", OTEL_RESOURCE_ATTRIBUTES=f"a={'x' * 500},service.name=cart,b=c")
    kubelet = """echo '# Kubernetes-managed hosts file (host network).' >hosts
        echo 'search shop.svc.cluster.local svc.cluster.local' >resolv.conf
        mount --bind hosts /etc/hosts; mount --bind resolv.conf /etc/resolv.conf"""
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "HOSTNAME": "node-7"}
    start("c", "Implementation-Title: agent\r\n", kubelet, **pod)
    assert sorted((jvm["service"], jvm["pod"]) for jvm in listed(host)) == [
        ("cart", None),
        ("com.acme.Billing", None),
        ("shop/agent", None),
    ]


def test_a_pods_limit_is_seen_from_another_cgroup_namespace(java, tmp_path):
    jvm = java("Idle", flags=SMALL)
    with cgroup("pids", jvm, "pod/app") as top:
        (top / "pod/pids.max").write_text((top / "pod/pids.current").read_text())
        (top / "other/jstrata").mkdir(parents=True)
        # /host is not ours to make, so the command gets a root of its own.
        root = f"""echo $$ >{top}/other/jstrata/cgroup.procs
            mkdir {tmp_path}/root; mount -t tmpfs none {tmp_path}/root; cd {tmp_path}/root
            for name in bin lib lib64 usr etc proc dev; do
                mkdir $name; [ ! -e /$name ] || mount --rbind /$name $name
            done
            mkdir -p programs host/sys/fs/cgroup; mount --bind {JSTRATA.parent} programs
            mount --rbind /sys/fs/cgroup host/sys/fs/cgroup"""
        command = ["unshare", "--cgroup", "chroot", ".", "/programs/jstrata", "dump", str(jvm.pid)]
        result = subprocess.run([*with_mounts(root), *command], capture_output=True, text=True)
        (top / "other/jstrata").rmdir()
        (top / "other").rmdir()
        assert "it is at its thread limit" in result.stderr
        assert "Attach Listener" not in thread_names(jvm.pid)


@pytest.mark.parametrize("has_option, counters", [(True, "+"), (True, "-"), (False, "-")], ids=str)
def test_a_moved_temporary_folder_is_found(java, tmp_path, has_option, counters):
    """No JDK here has -XX:AltTempDir, so this one gets /mnt in place of its built-in /tmp."""
    library = jdk_tool(17, "java").parents[1] / "lib/server/libjvm.so"
    code = library.read_bytes()
    changed = tmp_path / "libjvm.so"
    changed.write_bytes(code.replace(b"/tmp\0", b"/mnt\0") + b"AltTempDir" if has_option else code)
    flags = [
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:AltTempDir=/mnt",
        f"-XX:{counters}UsePerfData",
    ]
    prefix = with_mounts(f"mount --bind {changed} {library}; mount -t tmpfs none /mnt")
    jvm = java("Idle", flags=[*SMALL, *flags], prefix=prefix)
    assert "Idle.main" in jstrata("dump", jvm.pid).stdout
    assert Path(f"/proc/{jvm.pid}/root/mnt/.java_pid{jvm.pid}").exists() == has_option
    assert "Full thread dump" not in jvm.stdout
