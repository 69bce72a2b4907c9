"""Measures jstrata beside its peers. It takes about three hours. Keep the machine quiet."""

import argparse
import tempfile
from pathlib import Path

from bench import (
    accuracy,
    diagnosis,
    fleet,
    footprint,
    heap,
    history,
    jfr,
    memory,
    overhead,
    throughput,
    waits,
)
from bench.lab import Lab

PARTS = {
    "pause": overhead.pause,
    "throughput": throughput.in_turns,
    "dips": throughput.around_dumps,
    "tomcat": footprint.tomcat,
    "varied": footprint.varied,
    "all-new": footprint.all_new,
    "scaling": footprint.scaling,
    "waits": waits.on_tomcat,
    "waits-memory": waits.on_many_jvms,
    "diagnosis": diagnosis.cost,
    "queries": history.queries,
    "varied-queries": history.varied_queries,
    "all-new-queries": history.new_stack_queries,
    "import": history.large_import,
    "clickhouse": fleet.clickhouse,
    "jfr": jfr.reading,
    "heap": heap.small_objects,
    "heap-tomcat": heap.tomcat,
    "heap-scaling": heap.scaling,
    "accuracy": accuracy.shares,
    "memory-frames": memory.frames,
    "memory-races": memory.races,
    "memory-loops": memory.loops,
    "memory-large": memory.large,
    "memory-virtual": memory.virtual,
    "memory-tomcat": memory.tomcat,
    "memory-throughput": memory.throughput,
}


def main():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--keep", type=Path, help="a folder for dumps and stores, to use again")
    parser.add_argument("--scale", type=float, default=1, help="shortens every run, for a trial")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        for name in arguments.parts or PARTS:
            print(f"\n== {name}")
            with Lab(kept, arguments.scale) as lab:
                PARTS[name](lab)


main()
