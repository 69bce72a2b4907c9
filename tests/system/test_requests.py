"""Statements and requests. JSTRATA_EVERY_JVM=1 tries every JDK and collector."""

import os
import re
import signal
import socket

import pytest

from harness.findings import patience, wait_for_finding
from harness.mariadb import mariadb
from harness.paths import SOURCE
from harness.postgres import postgres
from harness.reader import EVERY_KIND, flags_of
from harness.sampling import SMALL, status_of, wait_for_dumps
from harness.servers import jars
from harness.tomcat import Tomcat
from harness.waiting import free_port, wait_for

EVERY_JVM = os.environ.get("JSTRATA_EVERY_JVM")
ON = "[defaults]\nread-requests = true\n"
TEXTS = """SELECT DISTINCT thread_name, coalesce(statement, request) AS text FROM samples
    WHERE text IS NOT NULL"""
CLIENTS = "postgresql mariadb-java-client h2 HikariCP slf4j-api slf4j-nop httpclient httpcore"
CLIENTS += " commons-logging commons-codec httpclient5 httpcore5 httpcore5-h2 okhttp okio"
JETTY = "jetty9-server jetty9-util jetty9-io jetty9-http servlet-api"
CHANGES = """[sql]
Changes.fixed arg2.fixed
Changes.reused arg1.reused
Changes.timed arg1.reused since-nanos arg1.began
"""


def texts(store):
    return {(row["thread_name"], row["text"]) for row in store.rows(TEXTS)}


def assert_has_no_secret(store):
    for path in store.path.parent.glob(f"{store.path.name}*"):
        assert not path.is_file() or b"s3cret" not in path.read_bytes()


def compiling_what_rules_name():
    """Compiled code drops the arguments that it no longer needs, and the interpreter does not."""
    rules = (SOURCE / "daemon/diagnose/rules/rules.conf").read_text().split("[sql]")[1]
    methods = sorted(set(re.findall(r"^([\w.$]+)\.(\w+) ", rules, re.M)))
    commands = ["quiet", *(f"compileonly,{holder}::{name}" for holder, name in methods)]
    return ["-Xcomp", "-XX:TieredStopAtLevel=1", *(f"-XX:CompileCommand={c}" for c in commands)]


def statements(name, url, sleeps, secret):
    """For each thread: how it calls, with what, and what jstrata is to say."""
    plain, bound = f"{sleeps}(600) {secret}", f"{sleeps}(600) {secret.split()[0]} ?"
    masked = f"{sleeps}(?) {secret.split()[0]} ?"
    return {
        f"{name}-plain": (f"plain|{url}|{plain}", masked),
        f"{name}-prepared": (f"prepared|{url}|{bound}", masked),
        f"{name}-pooled": (f"pooled|{url}|{bound}", masked),
        f"{name}-prepared-batch": (f"prepared-batch|{url}|{bound}", masked),
        f"{name}-batch": (f"batch|{url}|{plain}|{plain}", masked),
    }


@pytest.mark.parametrize(
    "jdk, is_compiled", [(17, True), *([(17, False), (21, True), (25, True)] if EVERY_JVM else [])]
)
def test_real_libraries_give_their_texts_and_no_secret(
    java, spawn, tmp_path, sample, store, jdk, is_compiled
):
    flags = ["-Xmx160m", "-XX:+UseSerialGC", *(compiling_what_rules_name() if is_compiled else [])]
    tomcat = Tomcat(spawn, tmp_path, jdk=jdk, flags=flags, workers=3)
    tomcat.hold_price_lock(600)
    port = free_port()
    jetty = java("libraries.JettyApp", port, jdk=jdk, flags=flags, jars=jars(*JETTY.split()))
    maria = mariadb(spawn, tmp_path)
    h2 = "jdbc:h2:mem:;INIT=CREATE ALIAS NAP FOR 'libraries.SlowCalls.nap'\\;CREATE TABLE t(a INT)"
    with postgres(spawn) as postgresql, socket.create_server(("127.0.0.1", 0)) as silent:
        calls = {
            **statements("pg", postgresql, "SELECT pg_sleep", ", $a$ 's3cret $a$ /* s3cret */"),
            **statements("maria", maria, "SELECT sleep", ', "s3cret" # s3cret'),
            **statements("server", f"{maria}&useServerPrepStmts=true", "SELECT sleep", ", 0x5ec"),
            **statements("h2", h2, "INSERT INTO t SELECT NAP", "+ $$5$$ // s3cret"),
        }
        calls["pg-two"] = (
            f"batch|{postgresql}|SELECT pg_sleep(600), E'\\'s3cret'|SELECT N's3cret\u4e16'",
            "SELECT pg_sleep(?), ?; SELECT ?",
        )
        calls["pg-long"] = (
            f"plain|{postgresql}|SELECT pg_sleep(600), '{'s3cret ' * 2000}'",
            "SELECT pg_sleep(?), ? ...",
        )
        calls["doubtful"] = (f"plain|{maria}|SELECT sleep(600), 'a\\' s3cret'", None)
        target = "/cart/s3cret@example.org/items;jsessionid=s3cret?key=s3cret"
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        for how in ("url", "jdk", "apache4", "apache5", "okhttp"):
            user = "" if how == "apache5" else "me:s3cret@"  # which it refuses
            calls[how] = (f"{how}|http://{user}{host}{target}", "GET /cart/{id}/items")
        calls["to-tomcat"] = (f"url|{tomcat.url}{target}", "GET /cart/{id}/items")
        calls["to-jetty"] = (f"url|http://127.0.0.1:{port}/hang;s3cret?s3cret", "GET /hang")
        lines = [f"{name}|{call}\n" for name, (call, _) in calls.items()]
        (tmp_path / "calls").write_text("".join(lines), encoding="utf-8")
        libraries = jars(*CLIENTS.split())
        jvm = java("libraries.SlowCalls", "calls", jdk=jdk, flags=flags, release=11, jars=libraries)
        daemon = sample(jvm, tomcat, jetty, interval="200ms", config=ON)
        wait_for_dumps(daemon, jvm, 1)
        expected = {(name, text) for name, (_, text) in calls.items() if text}
        expected |= {("http", "GET /cart/{id}/items"), ("qtp", "GET /hang")}

        def missing():
            assert "has ended" not in jvm.stderr, jvm.stderr
            return expected - {(re.sub("(^http|^qtp).*", r"\1", n), t) for n, t in texts(store)}

        try:
            wait_for(lambda: not missing(), "the texts")
        finally:
            print("missing:", missing())
        wait_for(lambda: "cannot be masked" in (status_of(daemon, jvm)["waits_note"] or ""), "why")
        assert daemon.stop() == 0
    assert not [text for name, text in texts(store) if name == "doubtful" and "sleep" in text]
    assert_has_no_secret(store)


@pytest.mark.parametrize("jdk, kind", EVERY_KIND if EVERY_JVM else [(8, "parallel"), (25, "z")])
def test_no_thread_gets_another_statement_during_collections(
    java, tmp_path, sample, store, jdk, kind
):
    (tmp_path / "rules").write_text(CHANGES)
    virtual = ["virtual"] if jdk >= 21 else []
    jvm = java("Changes", *virtual, jdk=jdk, flags=["-Xmx64m", *flags_of(kind)])
    config = f"[daemon]\nrules-file = {tmp_path}/rules\n{ON}virtual-threads = true\n"
    daemon = sample(jvm, interval="20ms", config=config)
    wait_for_dumps(daemon, jvm, 300 if EVERY_JVM else 60)
    query = """SELECT statement, activity,
        iif(thread_name LIKE 'ForkJoin%', 'fixed_virtual', replace(thread_name, '-', '_')) AS name,
        (SELECT substr(method, 9) FROM stack_frames f WHERE f.stack_id = s.stack_id
            AND method IN ('Changes.left', 'Changes.right')) AS side
        FROM samples s WHERE statement IS NOT NULL"""
    expected = {(f"{how}_waits", False) for how in ("fixed", "reused", "timed")}
    expected |= {("fixed_runs", True), ("timed_runs", True)}
    expected |= {("fixed_virtual", False)} if virtual else set()

    def seen():
        return {(row["name"], row["activity"] == "running") for row in store.rows(query)}

    wait_for(lambda: expected <= seen(), "a statement of each kind")
    assert daemon.stop() == 0
    assert not store.rows("SELECT thread_name FROM samples WHERE thread_name LIKE 'SELECT%'")
    rows = store.rows(query)
    print(len(rows), "statements")
    assert [
        row for row in rows if row["statement"] != "SELECT {side}_{name}, ?".format(**row)
    ] == []
    assert_has_no_secret(store)


@pytest.mark.parametrize("name", ["jetty", "tomcat"] if EVERY_JVM else ["jetty"])
def test_a_chain_is_sure_of_the_thread_that_serves(java, spawn, tmp_path, sample, store, name):
    if name == "tomcat":
        server = Tomcat(spawn, tmp_path, flags=SMALL, workers=6)
        server.hold_price_lock(600)
        port = server.port
    else:
        port = free_port()
        server = java("libraries.JettyApp", port, flags=SMALL, jars=jars(*JETTY.split()))
    (tmp_path / "calls").write_text(f"caller|url|http://127.0.0.1:{port}/hang")
    jvm = java("libraries.SlowCalls", "calls", flags=SMALL, release=11, jars=jars(*CLIENTS.split()))
    sample(server, jvm, config=patience("3s", "read-requests = true"))
    finding = wait_for_finding(store, jvm, "stall", "to answer, for `GET /hang`. In ")
    assert not finding["evidence"]["probable"]


def test_a_reload_cannot_switch_it_on_but_can_switch_it_off(java, tmp_path, sample, store):
    (tmp_path / "rules").write_text(CHANGES)
    jvm = java("Changes", flags=SMALL)
    rules = f"[daemon]\nrules-file = {tmp_path}/rules\n"
    config = tmp_path / f"{store.path.stem}.conf"

    def reload(daemon, text):
        config.write_text(rules + text)
        daemon.signal(signal.SIGHUP)

    daemon = sample(jvm, config=rules)
    wait_for_dumps(daemon, jvm, 3)
    reload(daemon, ON)
    wait_for(lambda: "after a restart" in (status_of(daemon, jvm).get("waits_note") or ""), "why")
    assert daemon.stop() == 0 and not texts(store)

    daemon = sample(jvm, config=rules + ON)
    wait_for_dumps(daemon, jvm, 1)
    wait_for(lambda: texts(store), "a statement")
    reload(daemon, "")
    latest = """SELECT count(statement) AS n FROM samples
        WHERE dump_id IN (SELECT dump_id FROM dumps ORDER BY time_ms DESC LIMIT 5)"""
    wait_for(lambda: store.rows(latest)[0]["n"] == 0, "samples without statements")
