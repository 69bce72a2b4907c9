"""Prometheus, and scrapers of profiles."""

import json
import re
import subprocess
import urllib.parse
import urllib.request

from harness.needs import need_program
from harness.paths import SOURCE
from harness.waiting import free_port, wait_for

RULES = SOURCE / "daemon/service/prometheus-alerts.yml"
DASHBOARD = SOURCE / "daemon/service/grafana-dashboard.json"
PROMETHEUS = """
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: [{rules}]
scrape_configs:
  - job_name: jstrata
    authorization: &token {{type: Bearer, credentials_file: {daemon.token_file}}}
    static_configs: [{{targets: ["{address}"]}}]
  - job_name: profiles
    metrics_path: /debug/pprof/wall
    scrape_interval: 1h
    http_sd_configs: [{{url: "{daemon.url}/api/v1/targets", authorization: *token}}]
"""


def test_prometheus_scrapes_and_fires_the_deadlock_alert(java, sample, spawn, store, tmp_path):
    service = 'a "quoted" \\ name'
    jvms = [
        java("incidents.Locks", "monitorDeadlock", env={"JSTRATA_SERVICE": service}),
        java("ManyPools"),
    ]
    jvms[0].send("begin")
    daemon = sample(*jvms)
    store.wait_for("SELECT count(DISTINCT jvm_id) = 2 FROM dumps")
    address, own = daemon.url.removeprefix("http://"), f"127.0.0.1:{free_port()}"
    config = tmp_path / "prometheus.yml"
    config.write_text(PROMETHEUS.format(rules=RULES, daemon=daemon, address=address))
    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/tsdb"]
    spawn([need_program("prometheus"), *flags, f"--web.listen-address={own}"]).wait_for_output(
        "ready to receive"
    )

    def ask(route, **parameters):
        url = f"http://{own}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return json.load(response)["data"]

    def value(query):
        return float(wait_for(lambda: ask("query", query=query)["result"], query)[0]["value"][1])

    # On a busy machine other alerts come first.
    deadlock = 'ALERTS{alertname="JvmDeadlock", alertstate="firing"}'
    firing = wait_for(lambda: ask("query", query=deadlock)["result"], "the alert")
    assert [alert["metric"]["service"] for alert in firing] == [service]

    threads = "SELECT count(*) FROM samples WHERE service = 'ManyPools' GROUP BY dump_id"
    assert value('sum(jstrata_threads{service="ManyPools"})') in [
        row["count(*)"] for row in store.rows(threads)
    ]
    assert value('count(count by (pool) (jstrata_threads{service="ManyPools"}))') == 51
    # One thread is in a log call all the time.
    assert value('jstrata_category_seconds_total{category="logging"} > 2') < 120
    assert value("min(jstrata_pause_seconds_count) > 0") and value("jstrata_store_size_bytes") > 0

    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        query = panel["targets"][0]["expr"].replace("$__rate_interval", "1m")
        assert value(re.sub(r"\$instance|\$service", ".*", query)) >= 0

    found = {target["scrapeUrl"] for target in ask("targets")["activeTargets"]}
    assert f"{daemon.url}/debug/pprof/wall?service=ManyPools" in found

    _, headers, text = daemon.request("/metrics")
    assert headers["Content-Type"].startswith("text/plain; version=0.0.4")
    subprocess.run([need_program("promtool"), "check", "metrics"], input=text, check=True)
    subprocess.run([need_program("promtool"), "check", "rules", RULES], check=True)
    for name in set(re.findall(r"jstrata_\w+", RULES.read_text())) - {
        "jstrata_forwarding_lag_seconds"
    }:
        assert f"\n{name}" in text.decode()


def test_consecutive_scrapes_hold_each_sample_once(java, sample, store, tmp_path):
    daemon = sample(java("Idle"), java("Idle"), interval="20ms")
    store.wait_for("SELECT count(*) FROM dumps")
    profiles = []

    def scrape(seconds):
        status, _, profile = daemon.request(
            f"/debug/pprof/wall?seconds={seconds}&service=Idle&activity=all"
        )
        assert status == 200, profile
        profiles.append(tmp_path / f"{len(profiles)}.pb.gz")
        profiles[-1].write_bytes(profile)

    scrape(600)
    for _ in range(3):
        store.wait_for("SELECT count(*) > ? FROM dumps", store.value("SELECT count(*) FROM dumps"))
        scrape(1)
    store.run("pause")
    wait_for(lambda: all(jvm["state"] == "paused" for jvm in daemon.api("status")["jvms"]), "rest")
    store.run("mark", "which commits all before it")
    scrape(1)
    scrape(1)

    merge = [need_program("go"), "tool", "pprof", "-top", "-sample_index=samples", *profiles]
    report = subprocess.run(merge, capture_output=True, text=True, check=True).stdout
    total = int(re.search(r"of (\d+) total", report)[1])
    assert total == store.value("SELECT count(stack_id) FROM samples")
    for wrong in ["seconds=soon", "from=-1h"]:
        assert daemon.request(f"/debug/pprof/wall?{wrong}")[0] == 400
