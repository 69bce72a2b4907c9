"""The image of `make image`, with the manifests as they are shipped."""

import json
import re
import subprocess

import pytest
from node import Node

from harness.java import compiled, jdk_tool
from harness.paths import BUILD, SOURCE, VERSION
from harness.waiting import wait_for

MANIFESTS = SOURCE / "daemon/service/kubernetes"
SHOP = f"""FROM localhost/jstrata:{VERSION}
COPY . /app
USER 1000:1000
ENTRYPOINT ["/app/jre/bin/java", "-XX:MaxDirectMemorySize=1g", "-cp", "/app/classes", "Serves"]
"""


@pytest.fixture
def node(spawn, tmp_path):
    node = Node(spawn, tmp_path)
    try:
        node.podman("load", "--input", BUILD / f"jstrata-{VERSION}-image.tar")
        shop = tmp_path / "shop"
        jlink = [jdk_tool(17, "jlink"), "--add-modules", "java.base", "--output", shop / "jre"]
        subprocess.run(jlink, check=True)
        subprocess.run(["cp", "-r", compiled("Serves"), shop / "classes"], check=True)
        (shop / "Containerfile").write_text(SHOP)
        node.podman("build", "--pull=never", "--tag", "localhost/shop", shop)
        yield node
    finally:
        node.close()


def wait_for_rows(node, container, query):
    wait_for(lambda: "writing to" in node.logs(container), f"{container} to start")
    command = ["exec", container, "jstrata", "sql", "--format", "json", query]
    return wait_for(lambda: json.loads(node.podman(*command)), query)


SAMPLED = """SELECT service, container FROM jvms WHERE EXISTS
    (SELECT 1 FROM stack_methods WHERE method = 'Serves.main')"""
THROTTLED = "SELECT 1 FROM metrics WHERE name LIKE '%throttled%' AND value {} LIMIT 1"


def test_the_daemonset_sees_stacks_throttling_and_an_oom_kill(node, tmp_path):
    # Podman has no nodes, and so no spec.nodeName.
    manifest = (MANIFESTS / "daemonset.yaml").read_text()
    (tmp_path / "daemonset.yaml").write_text(re.sub("valueFrom: .*", "value: node-7", manifest))
    node.podman("kube", "play", "--network=host", tmp_path / "daemonset.yaml")
    pod = node.podman("pod", "create", "--network=host", "--share=net")
    limits = ["--cpus=0.2", "--memory=200m", "--memory-swap=200m"]
    shop = node.podman("run", "--detach", "--pod", pod, *limits, "localhost/shop")
    daemon = "jstrata-pod-jstrata"
    assert wait_for_rows(node, daemon, SAMPLED) == [{"service": "Serves", "container": shop[:12]}]
    wait_for_rows(node, daemon, THROTTLED.format("> 0"))
    doctor = node.podman("exec", daemon, "jstrata", "doctor")
    print(doctor, node.logs(daemon))
    assert "does not show it this JVM's cgroups" not in doctor
    assert node.podman("exec", daemon, "jstrata", "url").startswith("http://127.0.0.1:7470/")
    assert (node.root / "var/lib/jstrata/jstrata.db").stat().st_uid == 7470

    pid = node.podman("inspect", "--format", "{{.State.Pid}}", shop)
    (node.root / f"proc/{pid}/root/tmp/leak").touch()
    (death,) = wait_for_rows(node, daemon, "SELECT summary FROM findings WHERE kind = 'jvm_died'")
    assert "memory" in death["summary"]


def test_the_sidecar_samples_without_capabilities(node):
    node.podman("kube", "play", "--network=host", MANIFESTS / "sidecar.yaml")
    assert len(wait_for_rows(node, "shop-jstrata", SAMPLED)) == 1
    wait_for_rows(node, "shop-jstrata", THROTTLED.format(">= 0"))
    print(node.podman("exec", "shop-jstrata", "jstrata", "doctor"), node.logs("shop-jstrata"))
