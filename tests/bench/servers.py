"""Diagnoses five real servers without the rules for their libraries. It takes about 25 minutes."""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from bench.lab import Lab, jattach, report
from harness import verdict
from harness.product import Store
from harness.sampling import NO_REST
from harness.servers import SERVERS, Setup
from harness.verdict import Phases

HANG_SECONDS = 90
KEPT_EVERY_SECONDS = 5


def write_config(folder: Path, library_rules: bool) -> Path:
    rules, config = folder / "rules.conf", folder / "jstrata.conf"
    rules.write_text("" if library_rules else verdict.NO_LIBRARY_RULES)
    config.write_text(f"[daemon]\nrules-file = {rules}\n{NO_REST}")
    return config


def pass_time(seconds: float, setups: dict[str, Setup], kept: Path | None) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        for name, setup in setups.items() if kept else ():
            for number, jvm in enumerate(setup.watched):
                with open(kept / f"{name}-{number}.txt", "ab") as dumps:
                    subprocess.run(jattach(jvm), stdout=dumps, check=True)
        time.sleep(min(left, KEPT_EVERY_SECONDS))


def next_second_ms() -> int:
    """Waits for it, since a saved dump's time has no fraction."""
    second = int(time.time()) + 1
    time.sleep(max(second - time.time(), 0))
    return second * 1000


def play(lab: Lab, names: list[str], seconds: float, config: Path) -> tuple[dict, Phases]:
    setups = {name: SERVERS[name](lab.spawn, lab.folder) for name in names}
    for setup in setups.values():
        setup.tell("load")
    sampled = {name: lab.sample(each.watched, "--config", config) for name, each in setups.items()}
    pass_time(seconds, setups, lab.kept)
    for name, setup in setups.items():
        report(f"{name}: requests answered under load", setup.tell("idle"))
    idle_ms = next_second_ms()
    pass_time(seconds, setups, lab.kept)
    phases = Phases(idle_ms, next_second_ms())
    for setup in setups.values():
        setup.tell("hang")
    pass_time(HANG_SECONDS, setups, lab.kept)
    for daemon, _ in sampled.values():
        daemon.stop()
    if lab.kept:
        (lab.kept / "phases.json").write_text(json.dumps(asdict(phases)))
    return {name: store for name, (_, store) in sampled.items()}, phases


def replay(lab: Lab, names: list[str], config: Path) -> tuple[dict, Phases]:
    stores = {name: Store(lab.folder / f"{name}.db") for name in names}
    for name, store in stores.items():
        store.run("import", "--config", config, *sorted(lab.kept.glob(f"{name}-*.txt")))
    return stores, Phases(**json.loads((lab.kept / "phases.json").read_text()))


def judge(name: str, store: Store, phases: Phases) -> bool:
    print(f"\n== {name}")
    false_findings = verdict.findings_before_hang(store, phases)
    report("findings while healthy", len(false_findings), at_most=0)
    for finding in false_findings:
        print(f"    {finding['kind']}: {finding['summary']}")
    shares = []
    for phase in ("load", "idle"):
        samples = verdict.idle_samples(store, phases, phase)
        shares.append(100 * verdict.share_called_idle(samples))
        total = sum(row["samples"] for row in samples)
        report(f"{phase}: called idle, of {total} idle samples", shares[-1], "%", at_least=95)
        for row in samples:
            if row["activity"] != "idle" and row["samples"] * 1000 > total:
                print("    {samples} of {pool} were called {activity}".format(**row))
    named = verdict.finding_of_hang(store, phases, name)
    report("hangs named", int(bool(named)), at_least=1)
    for finding in store.rows("SELECT * FROM findings WHERE started_ms >= ?", phases.hang_ms):
        print(f"    {finding['kind']}{' (symptom)' * bool(finding['cause_id'])}:", end=" ")
        print(finding["summary"])
    return not false_findings and min(shares) >= 95 and bool(named)


def main() -> int:
    parser = argparse.ArgumentParser(prog="accuracy", description=__doc__)
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=", ".join(SERVERS))
    parser.add_argument("--minutes", type=float, default=10, help="of load, and then of idleness")
    parser.add_argument("--library-rules", action="store_true", help="keep all built-in rules")
    dumps = parser.add_mutually_exclusive_group()
    dumps.add_argument("--keep", type=Path, help="also save dumps in this new folder")
    dumps.add_argument("--replay", type=Path, help="import the dumps that --keep saved")
    arguments = parser.parse_args()
    if unknown := set(arguments.servers) - set(SERVERS):
        parser.error(f"no such server: {', '.join(unknown)}")
    names = arguments.servers or list(SERVERS)
    if arguments.keep:
        arguments.keep.mkdir(parents=True)
    with Lab(arguments.keep or arguments.replay) as lab:
        config = write_config(lab.folder, arguments.library_rules)
        if arguments.replay:
            stores, phases = replay(lab, names, config)
        else:
            stores, phases = play(lab, names, arguments.minutes * 60, config)
        return int(not all([judge(name, store, phases) for name, store in stores.items()]))


sys.exit(main())
