"""A heap dump of over 4 GiB, through a proxy into a browser: `make check-large-heap-dump`.

It needs 2.5 GiB of memory and 5 GiB in /tmp, so it is not among the usual tests.
"""

import gzip
import re
import struct
from pathlib import Path

import pytest

from downloads import behind_nginx, download_heap_dump

GIB = 2**30
HEAP_DUMP_END = 0x2C


def peak_bytes(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.timeout(1200)
def test_it_arrives_whole_and_the_daemon_stays_small(page, java, sample, spawn, store, tmp_path):
    jvm = java("WideHeap", 2100, flags=["-Xmx2300m", "-Xmn32m", "-XX:+UseSerialGC"])
    daemons = []

    def keep(*arguments, **options):
        daemons.append(sample(*arguments, interval="1s", **options))
        return daemons[0]

    server = behind_nginx(keep, spawn, jvm, tmp_path)
    store.wait_for("SELECT count(*) FROM dumps")
    page.save_downloads_in(tmp_path)
    page.open(server, service="WideHeap", view="memory")
    with gzip.open(download_heap_dump(page, tmp_path, timeout=500)) as heap:
        assert heap.read(31).startswith(b"JAVA PROFILE")
        while header := heap.read(9):
            tag, _, length = struct.unpack(">BII", header)
            heap.seek(length, 1)
        size, peak = heap.tell(), peak_bytes(daemons[0].pid)
    print(f"{size / GIB:.2f} GiB arrived; the daemon's peak was {peak / 2**20:.0f} MiB")
    assert tag == HEAP_DUMP_END and size > 4 * GIB and peak < GIB / 8
