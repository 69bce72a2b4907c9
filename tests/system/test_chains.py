"""Waits that lead from one real JVM into another."""

import re
import subprocess

from harness.findings import SMALL, culprit, findings_of, patience, wait_for_dumps
from harness.findings import wait_for_finding
from harness.java import jdk_tool
from harness.paths import FIXTURES
from harness.waiting import wait_for


def port_of(jvm):
    jvm.wait_for_output("ready on port")
    return re.search(r"port (\d+)", jvm.stdout)[1]


def test_the_demos_incident_is_one_finding_in_two_services(spawn, sample, store, tmp_path):
    sources = (FIXTURES / "demo").rglob("*.java")
    subprocess.run(
        [jdk_tool(17, "javac"), "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, *sources], check=True
    )
    java = [jdk_tool(17, "java"), *SMALL, "-cp", tmp_path]
    shop = spawn([*java, "shop.Shop", 4])
    port = port_of(shop)
    front = spawn([*java, "storefront.Storefront", port])
    front.wait_for_output("ready")
    sample(shop, front, config=patience("6s"))

    symptom = wait_for_finding(store, front, "pool_exhausted", "held by refresh-1")
    cause = wait_for_finding(store, shop, "lock_convoy", f"waited for shop.Shop (127.0.0.1:{port})")
    assert culprit(cause) == ("refresh-1", "shop.PriceCache.reload")
    assert ", through Partner.call" in cause["summary"]
    assert (cause["cause_id"], symptom["cause_id"]) == (None, cause["finding_id"])
    root = symptom["evidence"]["root"]
    assert (root["pid"], root["thread_name"]) == (shop.pid, "refresh-1")
    assert symptom["evidence"]["facts"]["maximum"] == 6


def test_two_jvms_that_wait_for_each_other_are_deadlocked(java, sample, store):
    jvms = [java("incidents.Mutual", flags=SMALL, jdk=jdk) for jdk in (8, 21)]
    for jvm, other in zip(jvms, reversed(jvms)):
        jvm.send(port_of(other))
    sample(*jvms, config=patience("6s"))
    wait_for_dumps(store, *jvms)
    jvms[0].send("sync")

    def findings():
        found = [row for jvm in jvms for row in findings_of(store, jvm)]
        found = [row for row in found if row["evidence"]["culprit"]]
        return len({row["jvm_id"] for row in found}) == 2 and found

    [cause] = [row for row in wait_for(findings, "a finding in each") if not row["cause_id"]]
    assert cause["kind"] == "deadlock" and cause["summary"].startswith("2 JVMs probably deadlocked")
    assert "Object lock held by sync" in cause["summary"]
