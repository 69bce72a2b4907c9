"""What an import refuses, and what it warns of."""

import gzip

import pytest

from harness.dumps import dump_text, dumps_at
from harness.product import Store
from harness.saved import EXCEPTION, FIRST, FRAME, LOGGED, WAITING, actuator_dump, contents
from harness.saved import docker_log, file_dump, prefixed, timeline

pytestmark = pytest.mark.usefixtures("in_utc")


def test_warnings_hide_no_refusal(store, save):
    dated = "".join(f"Wed Mar  4 09:15:{at:02} CST 2026\n{actuator_dump()}\n" for at in range(12))
    cut = "".join(dump_text(at).partition("\tat ")[0] for at in range(12))
    log = save(dated + cut + REFUSED["JSON is cut off"])
    said = store.run("import", "--timezone", "+08:00", log, status=1).stderr
    assert said.count("ambiguous or unknown") == 1
    assert "2 more such warnings" in said
    assert "JSON is cut off" in said


DEBUGGER = "Attaching to process ID 7, please wait...\nDebugger attached successfully.\n"


@pytest.mark.parametrize("text", [DEBUGGER + "Heap Configuration:\n", "Deadlock Detection:\n"])
def test_what_only_resembles_a_foreign_dump_is_passed_over(store, save, text):
    store.run("import", save(dump_text(0) + text + dump_text(5)))
    assert store.value("SELECT count(*) FROM dumps") == 2


def test_dumps_lost_behind_a_foreign_line_are_reported(store, save):
    first, second = (f'2026-03-04T09:15:0{at}Z\n"main" Id=1 RUNNABLE\n{FRAME}\n' for at in (0, 5))
    log = save(first + DEBUGGER + "Deadlock Detection:\n" + second)
    assert "line 5 begins the output of jstack -F" in store.run("import", log, status=1).stderr
    assert timeline(store) == [(0, 1000)]


def test_logged_json_that_is_cut_off_costs_no_other_dump(store, save):
    whole = file_dump([WAITING])
    log = prefixed("shop | {line}", whole[:-20] + "\n" + FIRST + whole)
    assert "saved.txt:2: the JSON is cut off" in store.run("import", save(log), status=1).stderr
    assert store.value("SELECT count(*) FROM dumps") == 2


def test_a_cut_dump_is_reported_and_kept_only_for_want_of_a_whole_one(store, save, tmp_path):
    cut = dump_text(9).partition("Till$$")[0]
    result = store.run("import", save(cut + dumps_at(0, 1) + cut))
    assert "saved.txt:2: the dump is cut off" in result.stderr
    assert "saved.txt:55: the dump is cut off" in result.stderr
    assert timeline(store) == [(0, 1000), (1000, 1000)]

    alone = Store(tmp_path / "alone.db")
    assert "cut off" in alone.run("import", save(cut)).stderr
    assert [row["truncated"] for row in contents(alone)] == [0, 1]
    assert alone.value("SELECT kind FROM events") == "warning"


def test_frames_under_an_unreadable_header_go_to_no_other_thread(store, save):
    result = store.run("import", save(FIRST.replace('"1"" #12 prio=5', "12")))
    assert "cannot be read: 1" in result.stderr
    assert store.value("SELECT count(*) FROM samples JOIN stack_frames USING (stack_id)") == 2


def test_a_cut_gzip_keeps_its_whole_dumps(store, save):
    packed = gzip.compress(dumps_at(0, 1, 2).encode(), compresslevel=0)
    assert "gzip data is cut off" in store.run("import", save(packed[:-400]), status=1).stderr
    assert timeline(store) == [(0, 1000), (1000, 1000)]


REFUSED = {
    "no thread dump": EXCEPTION,
    "has no thread dump": "",
    "JRockit": '"main" id=1 idx=0x4 tid=7 prio=5 alive\n' + FRAME,
    "jstack -F": "Thread 9: (state = BLOCKED)\n - a.B.c() @bci=0, line=7 (Interpreted frame)\n",
    "jhsdb": DEBUGGER + 'Deadlock Detection:\n\n"main" #1 prio=5 tid=0x1 nid=0x2 runnable [0x0]\n'
    "   java.lang.Thread.State: RUNNABLE\n - a.B.c() @bci=0, line=7 (Interpreted frame)\n",
    "CR alone": FIRST.replace("\n", "\r"),
    "end in CR": (LOGGED + actuator_dump() + EXCEPTION).replace("\n", "\r") * 2,
    "heap dump": b"JAVA PROFILE 1.0.2\0",
    "JSON is cut off": '{"threadDump": {"processId": "7", "threadContainers": [',
    "4096 frames": FIRST.replace(FRAME, FRAME * 4096),
    "64 KiB": FIRST.replace("main", "m" * 70000, 1),
    "20000 platform threads": "".join(f'"t" Id={n} NEW\n{FRAME}' for n in range(1, 20002)),
}


@pytest.mark.parametrize(
    "logged",
    [str, lambda text: prefixed("Mar 04 09:15:00 host java[7]: {line}", text), docker_log],
    ids=["plain", "syslog", "docker"],
)
@pytest.mark.parametrize("kind", ["JRockit", "jstack -F", "jhsdb"])
def test_a_foreign_dump_among_others_is_reported(store, save, kind, logged):
    log = save(logged(dump_text(0) + REFUSED[kind] + dump_text(5)))
    said = store.run("import", log, status=1).stderr
    assert kind in said and "cut off" not in said
    assert store.value("SELECT count(*) FROM dumps") == 2


@pytest.mark.parametrize("rule", ["=====", "=========="])
def test_a_scripts_heading_is_not_taken_for_jrockit(store, save, rule):
    store.run("import", save(f"{rule} FULL THREAD DUMP {rule}\n" + FIRST))
    assert timeline(store) == [(0, 1000)]


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(store, save, cause):
    bad = save(REFUSED[cause], "bad.txt")
    result = store.run("import", bad, status=1)
    assert "bad.txt" in result.stderr and cause in result.stderr
    assert not store.path.exists()
    store.run("import", bad, save(FIRST), status=1)
    assert timeline(store) == [(0, 1000)]
