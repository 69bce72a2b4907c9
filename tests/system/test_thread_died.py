"""A thread that has died while work piles up for it."""

from harness import history
from harness.findings import begin, culprit, findings_of, patience, wait_for_dumps, wait_for_finding
from harness.history import MIDNIGHT_MS, ROOT, Thread, frame

FLAGS = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx64m", "-Xmn4m"]


def test_work_piles_up_in_three_ways_and_a_successor_prevents_it(java, sample, store):
    manners = ["bounded", "reply", "unbounded", "replaced"]
    jvms = {manner: java("incidents.LosesThread", manner, flags=FLAGS) for manner in manners}
    sample(*jvms.values(), interval="200ms", config=patience("2s"))
    wait_for_dumps(store, *jvms.values(), seconds=7)
    begin(*jvms.values())

    signs = {"bounded": "orders was", "reply": "orders was", "unbounded": "has risen steadily"}
    for manner, sign in signs.items():
        finding = wait_for_finding(store, jvms[manner], "thread_died", sign)
        assert culprit(finding) == ("journal", "incidents.LosesThread.serve")
    for manner in ["bounded", "reply", "replaced"]:
        kinds = {finding["kind"] for finding in findings_of(store, jvms[manner])}
        assert kinds & {"thread_died", "stall"} == ({"thread_died"} if manner in signs else set())


def waiting(number, name, *methods):
    park = ["jdk.internal.misc.Unsafe.park(Native Method)"]
    return Thread(number, name, park + [frame(method) for method in methods] + [ROOT], "WAITING")


def test_saved_dumps_link_only_waiters_of_the_same_project(store):
    queue = "java.util.concurrent.ArrayBlockingQueue"
    server = waiting(1, "journal", f"{queue}.take", "com.shop.Journal.run")
    for jvm, project in enumerate(["com.shop", "org.other"], 1):
        producer = waiting(
            2, "orders", f"{queue}.put", f"{project}.Orders.add", "com.shop.Till.run"
        )
        dumps = [[server], [producer], [producer]]
        dated = [(MIDNIGHT_MS + 10_000 * i, threads) for i, threads in enumerate(dumps)]
        history.import_dumps(store, dated, service=project, jvm=jvm)
    found = store.rows("SELECT service FROM findings WHERE kind = 'thread_died'")
    assert found == [{"service": "com.shop"}]
