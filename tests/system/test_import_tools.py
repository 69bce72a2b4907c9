"""What other tools print, and what tickets and chats do to a dump."""

import html
import os
import random
import re

import pytest

from harness.dumps import START_MS
from harness.paths import FIXTURES
from harness.product import Store
from harness.saved import EXCEPTION, FIRST, contents, prefixed, timeline

pytestmark = pytest.mark.usefixtures("in_utc")

FRONT = ("BLOCKED", ["shop.Stock.take:12", "shop.Till.sell:20"])
BACK = ("BLOCKED", ["shop.Till.open:7", "shop.Stock.fill:30"])
READER = ("RUNNABLE", ["sun.nio.ch.Net.poll:None", "shop.Wire.read:4"])
WITH_LOCKS = ["idea-freeze.txt", "idea-debugger.txt", "sap.txt", "hadoop.txt", "javacore.txt"]
WITH_LOCKS += ["idea-export.txt", "spark-3.json", "spark-4.json"]
TEXTS = [name for name in WITH_LOCKS if name.endswith(".txt")] + ["paper.txt", "hot-threads.txt"]

REPORT = """Found one Java-level deadlock:
=============================
"front":
  waiting to lock monitor 0x00007f01 (object 0x00000000c0000010, a shop.Stock),
  which is held by "back"
"back":
  waiting for ownable synchronizer 0x00000000c0000020, (a {lock}),
  which is held by "front"

Java stack information for the threads listed above:
===================================================
"front":
\tat shop.Stock.take(Stock.java:12)
\t- waiting to lock <0x00000000c0000010> (a shop.Stock)
\tat shop.Till.sell(Till.java:20)
"back":
\tat shop.Till.open(Till.java:7)
\t- parking to wait for  <0x00000000c0000020> (a {lock})
\tat shop.Stock.fill(Stock.java:30)
\t- locked <0x00000000c0000010> (a shop.Stock)

Found 1 deadlock.
""".format(
    lock="java.util.concurrent.locks.ReentrantLock$NonfairSync"
)


def fixture(name):
    return (FIXTURES / "dumps" / name).read_text()


def threads(store):
    """The state and the frames of each thread that has some, in its last dump."""
    found = {}
    for row in store.rows("SELECT * FROM samples WHERE stack_id IS NOT NULL ORDER BY time_ms"):
        query = "SELECT method, line FROM stack_frames WHERE stack_id = ? ORDER BY depth"
        frames = ["{method}:{line}".format(**each) for each in store.rows(query, row["stack_id"])]
        found[row["thread_name"].replace("AWT-EventQueue-0", "front")] = row["state"], frames
    return found


def kinds(store):
    return [row["kind"] for row in store.rows("SELECT kind FROM findings")]


@pytest.mark.parametrize("name", WITH_LOCKS)
def test_every_format_tells_the_same_deadlock(store, name):
    said = store.run("import", FIXTURES / "dumps" / name).stderr
    assert "left out" not in said and "cut off" not in said
    assert threads(store) == {"front": FRONT, "back": BACK, "reader": READER}
    assert kinds(store) == ["deadlock"]
    assert store.value("SELECT activity FROM samples WHERE thread_name = 'reader'") != "running"


# Nothing tells a log's prefix from the start of a name in the debugger's export.
@pytest.mark.parametrize("name", [name for name in TEXTS if name != "idea-export.txt"])
def test_a_log_around_a_format_changes_nothing(store, save, tmp_path, name):
    store.run("import", FIXTURES / "dumps" / name)
    logged = Store(tmp_path / "logged.db")
    text = prefixed("shop-1  | {line}", fixture(name) + "\n" + EXCEPTION)
    logged.run("import", save(text.replace("\n", "\r\n")))
    assert threads(logged) == threads(store)
    assert kinds(logged) == kinds(store)


def test_a_javacore_has_its_time_and_process(store):
    store.run("import", "--timezone", "+05:00", FIXTURES / "dumps/javacore.txt")
    assert timeline(store) == [(250, 1000)]
    assert store.rows("SELECT pid, java_version FROM jvms") == [
        dict(pid=4711, java_version="17.0.9")
    ]


def test_freeze_reports_take_their_times_from_their_names(store, save):
    text = fixture("idea-freeze.txt")
    files = [save(text, f"threadDump-20260304-0915{second:02}.txt") for second in (0, 5)]
    store.run("import", *files)
    assert timeline(store) == [(0, 5000), (5000, 5000)]


def test_papers_times_of_day_pass_midnight(store, save):
    log = save(fixture("paper.txt"))
    os.utime(log, (START_MS / 1000, START_MS / 1000))
    store.run("import", log)
    midnight = -(9 * 60 + 15) * 60_000
    assert timeline(store) == [(midnight - 10_000, 30_000), (midnight + 20_000, 30_000)]
    assert threads(store) == {"Server thread": READER, "back": BACK}
    assert store.value("SELECT count(*) FROM samples") == 3


def test_hot_threads_have_a_service_for_each_node_and_their_usual_stacks(store):
    store.run("import", "--timezone", "+05:00", FIXTURES / "dumps/hot-threads.txt")
    assert threads(store) == {"search[T#2]": ("RUNNABLE", FRONT[1]), "reader": READER}
    assert store.rows("SELECT service, time_ms, cpu_us FROM samples ORDER BY 1") == [
        dict(service="east", time_ms=START_MS, cpu_us=800_000),
        dict(service="west", time_ms=START_MS + 20, cpu_us=25_000),
    ]


def test_the_report_of_a_deadlock_alone(store, save):
    store.run("import", save("It hangs:\n" + REPORT))
    assert threads(store) == {"front": FRONT, "back": ("WAITING", BACK[1])}
    assert kinds(store) == ["deadlock"]


PASTED = {
    "fence": lambda text: f"See:\n```java\n{text}```\nAny idea?\n",
    "backtick": lambda text: f"`{text.strip()}`",
    "quote": lambda text: prefixed("> {line}", text),
    "indented": lambda text: prefixed("    {line}", text),
    "bold address": lambda text: re.sub(r"<(0x\w+)>", r"<**\1**>", text),
    "bold frame": lambda text: re.sub(r"\t(at shop.Scale.*)", r"\t**\1**", text),
    "remark": lambda text: text.replace("Scale.java:7)", "Scale.java:7)   <-- here"),
    "grep's colours": lambda text: text.replace("shop", "\033[01;31mshop\033[m"),
    "jira": lambda text: "{code:java}" + text.strip() + "{code}",
    "html": lambda text: f"<pre>{html.escape(text, quote=False)}</pre>",
}


@pytest.mark.parametrize("markup", PASTED)
def test_markup_changes_nothing(store, save, tmp_path, markup):
    store.run("import", save(FIRST))
    pasted = Store(tmp_path / "pasted.db")
    assert pasted.run("import", save(PASTED[markup](FIRST))).stderr == ""
    assert contents(pasted) == contents(store)


@pytest.mark.parametrize("name", TEXTS + ["spark-3.json"])
def test_every_format_can_be_in_a_code_block(store, save, tmp_path, name):
    store.run("import", FIXTURES / "dumps" / name)
    for number, form in enumerate(["```{}```", "{{code:title=Dump}}{}{{code}}"]):
        pasted = Store(tmp_path / f"{number}.db")
        pasted.run("import", save(form.format(fixture(name).strip())))
        assert threads(pasted) == threads(store)


@pytest.mark.parametrize(
    "name, stack, unreadable",
    [
        ("idea-debugger.txt", r"at (\S+)\((Net|Wire).*", r"\1(int) line 4"),
        ("idea-export.txt", r"at (\S+)\((Net|Wire).*", r"\1(int) line 4"),
        ("spark-3.json", r'"sun\.nio[^]]*', '{"at": 1}'),
        ("spark-4.json", "RUNNABLE", "?"),
        ("hadoop.txt", "State: RUNNABLE", "State: ?"),
        ("javacore.txt", '"reader"', "reader"),
    ],
)
def test_a_thread_that_is_not_understood_is_reported(store, save, name, stack, unreadable):
    said = store.run("import", save(re.sub(stack, unreadable, fixture(name)))).stderr
    assert "threads left out, because their headers or stacks cannot be read: 1" in said
    assert store.value("SELECT count(*) FROM samples WHERE thread_name = 'reader'") == 0


def test_damage_never_makes_a_blocked_thread_idle(store, save, tmp_path):
    chance = random.Random(15)
    for number in range(300):
        lines = fixture(chance.choice(TEXTS)).splitlines()
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(lines))
            cut = lines[at][: chance.randrange(len(lines[at]) + 1)]
            lines[at : at + 1] = chance.choice([[], [cut], [chance.choice(lines), lines[at]]])
        save("\n".join(lines), f"damaged/{number}.txt")
    assert store.run("import", tmp_path / "damaged", status=None).returncode in (0, 1)
    blocked = "SELECT count(*) FROM samples WHERE state = 'BLOCKED'"
    assert store.value(blocked) > 20
    assert store.value(blocked + " AND activity = 'idle'") == 0
