import pytest

from harness.paths import FIXTURES
from harness.product import jstrata
from harness.released import JUDGED, digest, unpack

VERSIONS = [1, 2]


@pytest.fixture(params=VERSIONS)
def released(request, store):
    return unpack(request.param, store)


@pytest.mark.smoke
def test_every_view_is_whole_after_a_writer_has_opened_it(store, released):
    store.run("resume")
    for view, then in released.items():
        columns = then.pop("columns").split()
        rows = store.json("sql", f"SELECT {', '.join(columns)} FROM {view}")
        assert len(rows) == then["rows"] > 0, view
        assert digest(store, view, [name for name in columns if name not in JUDGED]) == then, view


def test_it_answers_questions_and_takes_more(store, released):
    assert "lock_convoy" in {finding["kind"] for finding in store.json("findings")}
    assert "shop." in store.run("tree").stdout
    assert store.json("tree", "--capture", "cpu")
    assert "java.lang.String" in jstrata("heap", "classes", "--db", store.path).stdout
    assert store.json("percentiles", "--series", "heap_used_bytes")[0]["max"] > 0

    store.run("import", FIXTURES / "dumps/mxbean.txt")
    assert store.value("SELECT count(*) FROM samples") > released["samples"]["rows"]
    assert store.value("PRAGMA integrity_check") == "ok"


def test_every_question_is_answered_without_an_upgrade(store, released, serve):
    file = store.path.read_bytes()
    service = store.value("SELECT service FROM findings WHERE kind = 'lock_convoy'")
    commands = "threads locks metrics pools dependencies hotspots findings explain".split()
    commands += ["tree --instant", "hotspots --by app", "tree --peer 127.*"]
    commands += [f"categories --by {by}" for by in ["peer", "path", "statement", "request"]]
    for command in commands:
        store.run(*command.split(), "--service", service)
    server = serve()
    routes = "status jvms overview schema findings timeline tree hotspots threads locks categories"
    routes += " metrics memory captures summary instant pools dependencies heap/summaries"
    for route in routes.split():
        server.api(route, **({} if route in ["status", "schema"] else {"service": service}))
    assert server.api("instant", service=service)["dumps"][0]["taken_by"] in ["dump", "memory"]
    assert store.path.read_bytes() == file


def test_this_builds_format_has_a_store_here(store):
    store.run("import", FIXTURES / "dumps/hotspot.txt")
    assert store.value("PRAGMA user_version") == VERSIONS[-1]
