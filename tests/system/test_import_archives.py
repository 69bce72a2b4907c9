"""Dumps in archives and in compressed files."""

import bz2
import gzip
import io
import lzma
import math
import random
import tarfile
import zipfile

import pytest

from harness.dumps import START_MS, dump_text
from harness.paths import FIXTURES
from harness.saved import FIRST, SECOND, timeline

pytestmark = pytest.mark.usefixtures("in_utc")

BOTH = [(0, 5000), (5000, 5000)]


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(as_bytes(content)), START_MS // 1000
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return packed.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda members: gzip.compress(tarred(members)),
    "tar.xz": lambda members: lzma.compress(tarred(members), preset=0),
    "tar.bz2": lambda members: bz2.compress(tarred(members)),
    "zip in tar": lambda members: tarred({"inner.zip": zipped(members)}),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_is_read_as_a_folder(store, save, kind):
    members = {
        "dumps/tëll.txt": FIRST.encode("utf-16"),
        "dumps/heap.hprof": b"JAVA PROFILE 1.0.2\0" + bytes(500_000),
        "dumps/2.txt.gz": gzip.compress(SECOND.encode()),
    }
    said = store.run("import", save(PACKERS[kind](members), "bundle")).stderr
    assert timeline(store) == BOTH
    assert "dumps/heap.hprof: it is an HPROF heap dump" in said


def test_a_compressed_file_from_a_pipe(store):
    packed = lzma.compress((FIRST + SECOND).encode(), preset=0).decode("latin-1")
    store.run("import", "-", input=packed, encoding="latin-1")
    assert timeline(store) == BOTH


def test_an_undated_member_has_its_own_time(store, save):
    store.run("import", save(tarred({"dump.txt": dump_text(None)})))
    assert timeline(store) == [(0, 1000)]


def test_a_recording_in_an_archive(store, save):
    recording = (FIXTURES / "jfr/async-profiler-2.9-wall.jfr.gz").read_bytes()
    store.run("import", save(zipped({"run.jfr.gz": recording})))
    assert store.value("SELECT count(*) FROM capture_events")


def test_an_archive_without_dumps_is_summed_up(store, save):
    jar = save(zipped({f"{number}.class": "none" for number in range(25)}), "shop.jar")
    said = store.run("import", jar, status=1).stderr
    assert "skipped 15 more files" in said and "shop.jar: it has no thread dump" in said


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "zip in tar"])
def test_a_cut_archive_keeps_the_dumps_before_the_cut(store, save, kind):
    noise = random.Random(1).randbytes(400_000).hex("\n", 40)
    packed = PACKERS[kind]({"1.txt": FIRST, "noise": noise, "2.txt": SECOND})
    assert "cut off" in store.run("import", save(packed[: len(packed) // 2]), status=1).stderr
    assert timeline(store) == [(0, 1000)]


def open_ended_tar():
    blocks = 1 + math.ceil(len(FIRST.encode()) / tarfile.BLOCKSIZE)
    return tarred({"1.txt": FIRST})[: blocks * tarfile.BLOCKSIZE]


def too_large():
    entry = tarfile.TarInfo("huge.txt")
    entry.size = 5 << 30
    return open_ended_tar() + entry.tobuf()


def too_deep():
    inner = zipped({"3.zip": zipped({"4.zip": zipped({"2.txt": SECOND})})})
    return zipped({"1.txt": FIRST, "2.zip": inner})


def too_many():
    folder = tarfile.TarInfo("folder")
    folder.type = tarfile.DIRTYPE
    return gzip.compress(open_ended_tar() + folder.tobuf() * 100_000, 1)


def with_password():
    packed = bytearray(zipped({"1.txt": FIRST, "2.txt": SECOND}))
    packed[packed.rindex(b"PK\3\4") + 6] |= 1
    return bytes(packed)


REFUSED = {
    "limit of 4 GiB": too_large,
    "deeper than the limit of 3": too_deep,
    "limit of 100000 files": too_many,
    "needs a password": with_password,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_keeps_earlier_dumps(store, save, cause):
    assert cause in store.run("import", save(REFUSED[cause]()), status=1).stderr
    assert timeline(store) == [(0, 1000)]
