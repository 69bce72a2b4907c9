"""`jstrata heap analyze`, on files that are written here."""

import gzip
import random
import struct

import pytest

from harness.hprof import LONG, OBJECT, Writer, analyze, sample, soft_cache
from harness.product import jstrata

SAMPLE = sample()
REFERENCE, WEAK_REFERENCE = 0x100, 0x110
CLASS, SET, TABLE = 0x130, 0x300, 0x310


def reachable(edges, roots, removed=None):
    found, waiting = set(), list(roots)
    while waiting:
        node = waiting.pop()
        if node != removed and node not in found:
            found.add(node)
            waiting += edges[node]
    return found


@pytest.mark.parametrize("id_size", [4, 8])
@pytest.mark.parametrize("seed", range(8))
def test_retained_sizes_equal_a_naive_algorithms(tmp_path, seed, id_size):
    """Each object has a class of its own, so the table of classes gives its retained size."""
    chance, writer = random.Random(seed), Writer(id_size)
    ids = chance.sample(range(0x100000, 0x900000, chance.choice([1, 8, 4096])), 150)
    writer.add_class(REFERENCE, "java.lang.ref.Reference", [("referent", OBJECT)])
    header, edges, sizes = 12 if id_size == 8 else 8, {}, {}
    for number, id in enumerate(ids):
        class_id, kind = 0x1000 + 16 * number, chance.choice(["array", "object", "object", "weak"])
        near = [*ids[number + 1 : number + 4] * 3, chance.choice(ids), 0]
        targets = chance.choices(near, k=chance.randrange(1, 5))
        if kind == "array":
            writer.add_class(class_id, f"C{id}")
            writer.add_array(id, class_id, targets)
            size = header + 4 + 4 * len(targets)
        else:
            fields = [("n", LONG), *((f"f{i}", OBJECT) for i in range(len(targets)))]
            referent = [chance.choice(ids)] if kind == "weak" else []
            writer.add_class(class_id, f"C{id}", fields, REFERENCE if referent else 0)
            writer.add_instance(
                id, class_id, bytes(8) + b"".join(map(writer.id, targets + referent))
            )
            size = header + 8 + 4 * len(targets + referent)
        edges[id], sizes[id] = [target for target in targets if target], (size + 7) // 8 * 8
    roots = [ids[0], *chance.sample(ids, 3)]
    for root in roots:
        writer.add_root(root)
    chance.shuffle(writer.heap)

    report = analyze(writer.save(tmp_path / "random.hprof"))
    alive = reachable(edges, roots)
    expected = {f"C{id}": sum(sizes[i] for i in alive - reachable(edges, roots, id)) for id in ids}
    found = {row["class"]: row["retained_bytes"] for row in report["classes"]}
    assert {name: found[name] for name in expected} == expected
    assert report["unreachable_bytes"] == sum(sizes[id] for id in ids if id not in alive)
    assert report["layout"]["assumed"]


def test_a_suspect_does_not_count_the_suspects_in_it(tmp_path):
    (tmp_path / "sample").write_bytes(SAMPLE)
    suspects = analyze(tmp_path / "sample")["suspects"]
    assert suspects[0]["field"] == "Shop.NAMES" and sum(row["share"] for row in suspects) <= 1
    (outer,) = [row for row in suspects if row["class"] == "class Shop"]
    assert "not counting the other suspects in it" in outer["summary"]


def shop(path, names=100, more_roots=()):
    """Shop.NAMES is a HashSet of arrays, and Shop has a loader."""
    writer, items = Writer(), range(0x10000, 0x10000 + 1024 * names, 1024)
    writer.add_class(0x100, "java.lang.ClassLoader")
    writer.add_class(0x110, "java.util.HashSet", [("map", OBJECT)])
    writer.add_class(0x120, "[Ljava.lang.Object;")
    writer.add_class(CLASS, "Shop", loader=0x200, statics=[("NAMES", OBJECT, writer.id(SET))])
    writer.add_instance(0x200, 0x100, b"")
    writer.add_instance(SET, 0x110, writer.id(TABLE))
    writer.add_array(TABLE, 0x120, items)
    for id in items:
        writer.add_bytes(id, bytes(1008))
    writer.add_root(0x200)
    # As an iterator does, it has a longer path than the field.
    writer.add_array(0x400, 0x120, more_roots)
    for id in range(0x410, 0x460, 16):
        writer.add_array(id, 0x120, [id - 16])
    writer.add_root(0x450)
    return writer.save(path)


@pytest.mark.parametrize("held", [[CLASS], [SET], [TABLE], [CLASS, SET, TABLE]])
def test_a_second_holder_is_not_growth(tmp_path, held):
    alone, shared = shop(tmp_path / "alone"), shop(tmp_path / "shared", more_roots=held)
    assert analyze(shared, "--baseline", alone)["growth"]["rows"] == []
    assert analyze(alone, "--baseline", shared)["growth"]["rows"] == []
    (row,) = analyze(shop(tmp_path / "more", 120, held), "--baseline", alone)["growth"]["rows"]
    assert (row["count_change"], row["bytes_change"]) == (20, 20 * 1024)
    assert row["where"].startswith("Shop.NAMES")


def test_growth_says_that_its_baseline_was_truncated(tmp_path):
    whole, cut = shop(tmp_path / "whole"), tmp_path / "cut"
    cut.write_bytes(whole.read_bytes()[:50_000])
    printed = jstrata("heap", "analyze", whole, "--baseline", cut).stdout
    assert "The earlier dump was truncated" in printed


def test_a_group_is_named_by_its_holder_and_not_by_its_own_fields(tmp_path):
    writer, links = Writer(), range(0x10000, 0x20000, 1024)
    writer.add_class(0x100, "Link", [("next", OBJECT), ("previous", OBJECT), ("data", OBJECT)])
    ends = [("FIRST", OBJECT, writer.id(links[0])), ("LAST", OBJECT, writer.id(links[-1]))]
    writer.add_class(0x110, "java.lang.Class")
    writer.add_class(0x120, "Shop", statics=ends)
    for id in links:
        writer.add_instance(id, 0x100, b"".join(map(writer.id, [id + 1024, id - 1024, id + 32])))
        writer.add_bytes(id + 32, bytes(900 if id == links[5] else 800))
    group = analyze(writer.save(tmp_path / "links.hprof"))["suspects"][0]
    assert group["field"] == "Shop.FIRST" and "reached through Shop.FIRST" in group["summary"]


def test_the_path_to_a_class_that_has_no_reachable_objects(tmp_path):
    writer = Writer()
    writer.add_class(0x100, "com.shop.Orders")
    writer.add_class(0x110, "com.shop.Orders$Line")
    writer.add_instance(0x200, 0x110, b"")
    path = writer.save(tmp_path / "statics.hprof")
    (row,) = analyze(path, "--class", "Orders")
    assert row["path"][-1]["class"] == "class com.shop.Orders"
    result = jstrata("heap", "analyze", path, "--class", "Line", status=1)
    assert "the unreachable ones (1) are garbage" in result.stderr
    result = jstrata("heap", "analyze", path, "--class", "ine", status=1)
    assert result.stderr.endswith("no reachable object is of the class ine\n")


def test_sizes_past_32_gib_add_up(tmp_path):
    writer, count, length = Writer(), 20, 500_000_000
    writer.add_class(0x100, "[Ljava.lang.Object;")
    writer.add_array(0x200, 0x100, [0x1000 + 8 * i for i in range(count)])
    writer.add_root(0x200)
    path = writer.save(tmp_path / "sparse.hprof")
    with open(path, "r+b") as file:
        file.seek(-9, 2)
        for i in range(count):
            array = struct.pack(">BQIIB", 0x23, 0x1000 + 8 * i, 0, length, LONG)
            file.write(struct.pack(">BII", 0x1C, 0, len(array) + 8 * length) + array)
            file.seek(8 * length, 1)
        file.write(writer.record(0x2C, b""))
    first = analyze(path, "--max-memory", "1GiB")["suspects"][0]
    path.unlink()
    assert first["retained_bytes"] == 16 + 4 * count + count * (16 + 8 * length)


def test_a_cut_anywhere_gives_a_warning_or_a_reason(tmp_path):
    for length in random.Random(1).sample(range(len(SAMPLE)), 40) + [len(SAMPLE) - 9]:
        (tmp_path / "cut").write_bytes(SAMPLE[:length])
        result = jstrata("heap", "analyze", tmp_path / "cut", status=None)
        expected = "it ends " if result.returncode else "is truncated"
        assert result.returncode in (0, 1) and expected in result.stderr, length


def test_zeros_after_a_cut_are_not_read_as_objects(tmp_path):
    for length in random.Random(2).sample(range(len(SAMPLE) // 2, len(SAMPLE) - 9), 12):
        (tmp_path / "zeros").write_bytes(SAMPLE[:length].ljust(len(SAMPLE) + 200_000, b"\0"))
        (tmp_path / "cut").write_bytes(SAMPLE[:length].rstrip(b"\0"))
        report = analyze(tmp_path / "zeros")
        assert report["truncated"] and report == analyze(tmp_path / "cut"), length


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gz"])
def test_zeros_after_a_whole_dump_change_nothing(tmp_path, pack):
    (tmp_path / "whole").write_bytes(SAMPLE)
    (tmp_path / "padded").write_bytes(pack(SAMPLE) + bytes(4096))
    size = {"file_bytes": 0}
    assert analyze(tmp_path / "padded") | size == analyze(tmp_path / "whole") | size


def test_soft_references_are_grouped_by_their_holder(tmp_path):
    path = soft_cache(tmp_path / "soft.hprof")
    (row,) = analyze(path)["soft_references"]
    assert (row["field"], row["count"], row["bytes"]) == ("Images.CACHE", 100, 100 * 1024)
    assert row["path"][-1]["class"] == "java.lang.ref.SoftReference"
    printed = jstrata("heap", "analyze", path).stdout
    sentence = "100 soft references, reached through Images.CACHE, lead to 100"
    assert printed.index(sentence) < printed.index("SUSPECTS")


def test_a_segment_whose_length_was_never_written(tmp_path):
    """JDK 8 leaves this when it is killed."""
    writer = Writer()
    writer.add_class(0x100, "Kept")
    writer.add_instance(0x200, 0x100, b"")
    whole = writer.save(tmp_path / "open.hprof").read_bytes()[:-9]
    segment = b"".join(writer.heap)
    (tmp_path / "open.hprof").write_bytes(whole[: -len(segment) - 4] + bytes(4) + segment)
    report = analyze(tmp_path / "open.hprof")
    assert report["truncated"] and "Kept" in [row["class"] for row in report["classes"]]


def damaged_gzip():
    packed = bytearray(gzip.compress(SAMPLE))
    packed[-6] ^= 0xFF
    return packed


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "it is empty"),
        (b"Full thread dump OpenJDK\n", "not an HPROF heap dump"),
        (gzip.compress(b"Full thread dump OpenJDK\n"), "not an HPROF heap dump"),
        (b"PK\3\4" + bytes(99), "a zip archive"),
        (b"\x28\xb5\x2f\xfd" + bytes(99), "pipe it through zstdcat"),
        (b"\0\x12portable heap dump", "OpenJ9"),
        (SAMPLE.replace(b"1.0.2", b"1.0.3"), "hprof-conv"),
        (SAMPLE[:22] + b"\5" + SAMPLE[23:], "header is damaged"),
        (sample(time_ms=1 << 60), "header is damaged"),
        (SAMPLE.replace(b"\n", b"\r\n"), "damaged at byte"),
        (SAMPLE + b"trailing text", "damaged at byte"),
        (damaged_gzip(), "gzip data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_get_a_reason(tmp_path, content, words):
    (tmp_path / "input").write_bytes(content)
    result = jstrata("heap", "analyze", tmp_path / "input", status=1)
    assert f"{tmp_path}/input: " in result.stderr and words in result.stderr and not result.stdout


def test_a_class_that_extends_itself_is_refused(tmp_path):
    writer = Writer()
    writer.add_class(0x100, "Ring", super=0x100)
    result = jstrata("heap", "analyze", writer.save(tmp_path / "ring.hprof"), status=1)
    assert "Ring extends itself" in result.stderr


def test_classes_that_inherit_impossibly_much_are_refused(tmp_path):
    writer = Writer()
    writer.add_class(0x100, "Wide", [("f", LONG)] * 60_000)
    for id in range(0x200, 0x2000, 8):
        writer.add_class(id, "Heir", super=0x100)
    result = jstrata("heap", "analyze", writer.save(tmp_path / "wide.hprof"), status=1)
    assert "Heir extends itself, or is impossibly large" in result.stderr


def test_names_cannot_drive_a_terminal(tmp_path):
    writer = Writer()
    writer.add_class(0x100, "Evil\x1b[2J\n", [("f\x1b", OBJECT)])
    writer.add_instance(0x200, 0x100, writer.id(0))
    writer.add_root(0x200)
    printed = jstrata("heap", "analyze", writer.save(tmp_path / "names.hprof")).stdout
    assert "Evil\\u001b[2J\\n" in printed and "\x1b" not in printed
