"""jstrata-sql(7) is true: its views, its metrics and its recipes."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import history, private_tables
from harness.history import HOUR_MS, MIDNIGHT_MS
from harness.needs import need_program
from harness.paths import SOURCE
from harness.product import Store

MANUAL = (SOURCE / "man/jstrata-sql.7.md").read_text()


def section(heading):
    return MANUAL.split(f"\n# {heading}\n")[1].split("\n# ")[0]


def subsections(heading):
    return dict(part.split("\n", 1) for part in section(heading).split("\n## ")[1:])


def first_column_names(text):
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", text, re.M))))


def query_of(recipe):
    return re.search(r"```sql\n(.*?)\n```", recipe, re.S)[1]


VIEWS, RECIPES = subsections("VIEWS"), subsections("RECIPES")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("views") / "jstrata.db")
    history.build(store, seed=6)
    private_tables.add_ticks(store, seed=6)
    private_tables.add_calls(store)
    private_tables.add_one_of_everything(store, MIDNIGHT_MS)
    # The recipes look at the hour before the last dump that was stored, which should be a busy one.
    with private_tables.writing(store) as db:
        db.execute("DELETE FROM dump WHERE jvm_id > 1")
    return store


def test_the_manual_and_the_console_have_every_column(store, serve):
    schema = serve(of=store).api("schema")
    views = store.rows("SELECT name FROM sqlite_schema WHERE type = 'view'")
    assert {view["name"] for view in views} == set(VIEWS)
    assert [view["name"] for view in schema["views"]] == list(VIEWS)
    for view in schema["views"]:
        implied = {"service", "time_utc"}
        assert set(view["columns"]) - implied == first_column_names(VIEWS[view["name"]]) - implied
        assert ("jvm_id" in view["columns"]) == ("service" in view["columns"])
        assert ("time_ms" in view["columns"]) == ("time_utc" in view["columns"])
    assert len(RECIPES) >= 12
    assert {each["title"]: each["query"] for each in schema["recipes"]} == {
        title: query_of(text) for title, text in RECIPES.items()
    }


def test_the_manual_has_every_metric(store):
    levels, counters = map(first_column_names, section("METRICS").split("are the increase"))
    metrics = store.rows("SELECT name, is_counter FROM metric")
    assert levels == {metric["name"] for metric in metrics if not metric["is_counter"]}
    assert counters == {metric["name"] for metric in metrics if metric["is_counter"]}


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(store, title):
    query = query_of(RECIPES[title])
    rows = store.json("sql", query)
    assert rows
    if "Needs `jstrata sql`" not in RECIPES[title]:
        command = [need_program("sqlite3"), "-readonly", "-json", store.path, query]
        stock = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert stock == [pytest.approx(row) for row in rows]


def test_percentiles_in_stock_sql_equal_the_command(store):
    (recipe,) = [text for text in RECIPES.values() if "in stock SQL" in text]
    method = "shop.cart.Cart.total"
    rows = store.rows(query_of(recipe).replace("java.lang.Thread.run", method))
    start_ms = store.value("SELECT max(time_ms) FROM dumps") - HOUR_MS
    ours = store.json("percentiles", "--method", method, "--step", "1m", "--from", start_ms)
    assert rows == [{key: row[key] for key in rows[0]} for row in ours]


def plan(store, query):
    with closing(sqlite3.connect(f"{store.path.as_uri()}?mode=ro", uri=True)) as db:
        return [step[3] for step in db.execute(f"EXPLAIN QUERY PLAN {query}")]


@pytest.mark.parametrize("whose", ["jvm_id = 1", "service = 'checkout'"])
@pytest.mark.parametrize(
    "source",
    [
        *(view for view in VIEWS if "`time_ms`" in VIEWS[view]),
        "samples JOIN stacks USING (stack_id)",
        "samples JOIN stack_frames USING (stack_id)",
        "samples JOIN stack_methods USING (stack_id)",
        "(SELECT *, started_ms AS time_ms FROM findings)",
    ],
)
def test_one_hour_of_one_jvm_uses_indexes(store, source, whose):
    hour = f"time_ms >= {MIDNIGHT_MS} AND time_ms < {MIDNIGHT_MS + HOUR_MS}"
    steps = plan(store, f"SELECT * FROM {source} WHERE {whose} AND {hour}")
    # One stack's pieces and frames and the list of metrics are all that may be read through.
    small = r"SCAN (CONSTANT ROW|piece|p|[jn] VIRTUAL.*|\(subquery-\d+\))$"
    small += "|SCAN m( .*)?$" if source == "metrics" else ""
    assert [step for step in steps if "SCAN" in step and not re.match(small, step)] == []
    assert not any("AUTOMATIC" in step for step in steps)
    assert any(re.search(r"(time|started)_ms>\? AND \w+_ms<\?", step) for step in steps), steps
