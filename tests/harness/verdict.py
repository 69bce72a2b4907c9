"""Judges the diagnosis of a server of servers.py that was loaded, then idle, and then hung."""

import json
import re
from dataclasses import dataclass

from harness.product import Store
from harness.servers import HANGS

NO_LIBRARY_RULES = "[no-library-rules]\n"
# The time in which the last requests of the load may still be answered.
SETTLING_MS = 1000

# While the clients send nothing, every thread is idle. Under load, a thread is idle if it has a
# stack that is usual for its pool in that quiet time.
IDLE_SAMPLES = """WITH ours AS (SELECT * FROM samples WHERE stack_id IS NOT NULL),
  quiet AS (SELECT * FROM ours WHERE time_ms >= :quiet AND time_ms < :hang),
  usual AS (SELECT pool, stack_id FROM quiet GROUP BY 1, 2
            HAVING count(*) * 10 > (SELECT count(DISTINCT time_ms) FROM quiet))
SELECT 'idle' AS phase, pool, activity, count(*) AS samples FROM quiet GROUP BY 2, 3
UNION ALL SELECT 'load', pool, activity, count(*) FROM ours JOIN usual USING (pool, stack_id)
  WHERE time_ms < :idle GROUP BY 2, 3"""


@dataclass
class Phases:
    """When each began, after the load."""

    idle_ms: int
    hang_ms: int


def idle_samples(store: Store, phases: Phases, phase: str) -> list[dict]:
    times = dict(idle=phases.idle_ms, quiet=phases.idle_ms + SETTLING_MS, hang=phases.hang_ms)
    query = re.sub(r":(\w+)", lambda name: str(times[name[1]]), IDLE_SAMPLES)
    return [row for row in store.rows(query) if row["phase"] == phase]


def share_called_idle(samples: list[dict]) -> float:
    called = sum(row["samples"] for row in samples if row["activity"] == "idle")
    return called / sum(row["samples"] for row in samples)


def findings_before_hang(store: Store, phases: Phases) -> list[dict]:
    return store.rows("SELECT * FROM findings WHERE started_ms < ?", phases.hang_ms)


def finding_of_hang(store: Store, phases: Phases, server: str) -> dict | None:
    query = "SELECT * FROM findings WHERE started_ms >= ? AND cause_id IS NULL"
    for finding in store.rows(query, phases.hang_ms):
        frame = (json.loads(finding["evidence"]).get("culprit") or {}).get("app_frame") or {}
        if re.search(HANGS[server], f"{finding['summary']} {frame.get('method')}"):
            return finding
    return None
