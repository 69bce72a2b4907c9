"""The demo's two services, from their sockets and pools to the commands and /metrics."""

import os
import re
import subprocess

from harness.java import jdk_tool
from harness.paths import FIXTURES
from harness.waiting import wait_for


def test_the_storefront_is_seen_waiting_for_the_shop(spawn, sample, store, tmp_path):
    sources = (FIXTURES / "demo").rglob("*.java")
    subprocess.run([jdk_tool(17, "javac"), "-d", tmp_path, *sources], check=True)

    def start(service, *arguments):
        command = [jdk_tool(17, "java"), "-Xmx256m", "-cp", tmp_path, *arguments]
        return spawn(command, env=os.environ | {"JSTRATA_SERVICE": service})

    shop = start("shop", "shop.Shop")
    shop.wait_for_output("ready on port")
    port = re.search(r"ready on port (\d+)", shop.stdout)[1]
    daemon = sample(shop, start("storefront", "storefront.Storefront", port))

    def dependencies():
        store.wait_for("SELECT count(peer) FROM samples WHERE service = 'storefront'")
        rows = store.json("dependencies", "--service", "storefront")
        return [(row["peer"], row["peer_service"]) for row in rows]

    wait_for(lambda: dependencies() == [(f"127.0.0.1:{port}", "shop")], "the shop to be named")
    gauge = b'jstrata_pool_maximum{service="storefront",pool="page-*"} 6\n'
    wait_for(lambda: gauge in daemon.request("/metrics")[2], "the pool's gauge")
    (pool,) = store.json("pools", "--service", "storefront", "--pool", "page-*")
    assert pool["maximum"]["max"] == 6
