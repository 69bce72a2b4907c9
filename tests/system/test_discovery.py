"""Finding and naming JVMs, each test on a host of its own."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from harness.attach import NO_COUNTERS, SMALL, cgroup, diagnosis, private_tmp, public_folder
from harness.attach import thread_names
from harness.java import JDK_VERSIONS, compiled, jdk_tool
from harness.namespaces import as_user
from harness.paths import BUILD, JSTRATA
from harness.product import Server
from harness.waiting import wait_for

CONTAINER_ID = "3f4e5d6c7b8a" + "0" * 52
CAPABILITIES = "+setuid,+setgid,+sys_ptrace"
SAMPLED = "SELECT count(DISTINCT jvm_id) >= ? FROM dumps"


@pytest.fixture
def start(java, host):
    def on_host(service, *arguments, prefix=(), flags=(), env=None, **how):
        env = env or ({"JSTRATA_SERVICE": service} if service else {})
        prefix = [*host.prefix, "env", "-C", "/", *prefix]
        return java("Idle", *arguments, prefix=prefix, flags=[*SMALL, *flags], env=env, **how)

    return on_host


@pytest.fixture
def installed():
    """The programs, where any user can run them."""
    with public_folder() as folder:
        for name in "jstrata", "jstrata-attach", "jstrata-reader":
            shutil.copy(BUILD / name, folder)
        yield folder / "jstrata"


def run_on(host, *command, status=0):
    words = [str(word) for word in (*host.prefix, *command)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stderr
    return result


def listed(host, *flags, command=(JSTRATA,)):
    def settled():
        rows = json.loads(run_on(host, *command, "list", "--format", "json", *flags).stdout)
        return all(row["cause"] != "starting" for row in rows) and [rows]

    return {row["service"]: row for row in wait_for(settled, "every JVM to have started")[0]}


def test_an_empty_host(host):
    result = run_on(host, JSTRATA, "list", "--format", "json")
    assert json.loads(result.stdout) == [] and "no JVM" in result.stderr


def test_run_finds_jvms_wherever_they_live(host, start, spawn, store):
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--net", "--ipc", *private_tmp()]
    rootless = [*private_tmp(), *as_user(54322), "unshare", "--map-root-user", "--pid", "--fork"]
    jvms = [start("other-user", jdk=8, prefix=[*private_tmp(), *as_user(65534)])]
    daemon = spawn([*host.prefix, JSTRATA, "run", "--db", store.path], kind=Server)
    store.wait_for(SAMPLED, 1)

    with public_folder() as folder:
        jlink = [jdk_tool(17, "jlink"), "-J-XX:TieredStopAtLevel=1", "--add-modules", "java.base"]
        subprocess.run([*jlink, "--output", folder / "jre"], check=True)
        jre = ["env", "JSTRATA_SERVICE=jre-only", folder / "jre/bin/java", *SMALL]
        jvms += [
            start("no-passwd-entry", jdk=11, prefix=as_user(54321)),
            start("first-pid-1", jdk=21, prefix=container),
            start("second-pid-1", jdk=25, prefix=container),
            start("rootless", jdk=8, prefix=rootless),
            start("no-counters", jdk=8, flags=[NO_COUNTERS]),
            spawn([*host.prefix, *jre, "-cp", compiled("Idle", 8, ""), "Idle"]),
        ]
        store.wait_for(SAMPLED, len(jvms))
        store.wait_for("SELECT count(java_version) = ? FROM jvms", len(jvms))
    versions = {row["service"]: row["java_version"] for row in store.rows("SELECT * FROM jvms")}
    assert len(versions) == len(jvms)
    assert versions["no-counters"] == versions["rootless"] == versions["other-user"]
    assert [jvm.stdout for jvm in jvms] == ["ready\n"] * len(jvms)

    os.kill(host.outer_pid(daemon), signal.SIGTERM)
    assert daemon.wait() == 0
    wait_for(lambda: "jstrata" not in str(host.processes()), "our processes to end")


def test_a_pid_that_is_used_again_is_another_jvm(host, spawn, store):
    idle = f"{jdk_tool(17, 'java')} {' '.join(SMALL)} -cp {compiled('Idle', 8, '')} Idle"
    # A passing worker may take the pid first. No thread can keep it, as the daemon starts later.
    reuse = f"""until echo 999 > /proc/sys/kernel/ns_last_pid; sh -c '[ $$ = 1000 ] && exec {idle}'
                do sleep 0.1; done"""
    for count in 1, 2:
        shell = spawn([*host.prefix, "sh", "-c", reuse])
        shell.wait_for_output("ready")
        if count == 1:
            spawn([*host.prefix, JSTRATA, "run", "--db", store.path], kind=Server)
        store.wait_for(SAMPLED, count)
        shell.popen.stdin.close()
        shell.wait()
    jvms = store.rows("SELECT pid, service, ended_ms FROM jvms ORDER BY jvm_id")
    assert [(jvm["pid"], jvm["service"]) for jvm in jvms] == [(1000, "Idle")] * 2
    assert jvms[0]["ended_ms"]


def test_three_capabilities_are_enough_and_none_sees_only_its_own(host, start, installed):
    holds_one = ["--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service"]
    jvms = {
        "root": start("root", jdk=8),
        "capable": start("capable", prefix=[*as_user(54321), *holds_one]),
        "own": start("own", prefix=as_user(54323)),
    }
    service = [*as_user(54320), f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}"]
    user = ["env", "-C", "/", *as_user(54323), installed]

    rows = listed(host, command=user)
    assert rows["own"]["sampled"] and rows["Idle"]["cause"] == "not-permitted"
    assert "JNI global" in run_on(host, *user, "dump", host.pid(jvms["own"])).stdout
    assert "another user" in run_on(host, *user, "dump", host.pid(jvms["root"]), status=1).stderr

    assert set(listed(host, command=[*service, installed])) == set(jvms)
    for jvm in jvms.values():
        assert "JNI global" in run_on(host, *service, installed, "dump", host.pid(jvm)).stdout


def test_list_gives_facts_without_secrets_and_attaches_to_nothing(host, start):
    collectors = dict(zip(JDK_VERSIONS, ["Parallel", "CMS", "G1", "Serial", "ZGC"]))
    flags = {"CMS": "-XX:+UseConcMarkSweepGC", "ZGC": "-XX:+UseZGC"}
    jvms = []
    for jdk, collector in collectors.items():
        options = [flags.get(collector, f"-XX:+Use{collector}GC"), "-Ddb.password=two -hunter"]
        env = {"OTEL_SERVICE_NAME": f"on-{jdk}", "JAVA_TOOL_OPTIONS": "-Dapi.key=hunter -Da=b"}
        jvms.append(start(None, "--token", "hunter", "--port=80", jdk=jdk, flags=options, env=env))

    rows = listed(host)
    assert "hunter" not in json.dumps(rows)
    for (jdk, collector), jvm in zip(collectors.items(), jvms):
        row = rows[f"on-{jdk}"]
        assert (row["pid"], row["collector"], row["user"]) == (host.pid(jvm), collector, "root")
        assert row["java_version"].removeprefix("1.").startswith(f"{jdk}.")
        assert row["command"] == "Idle --token *** --port=80"
        assert {"-Dapi.key=***", "-Da=b", "-Ddb.password=***"} < set(row["flags"].split("\n"))
        assert "Attach Listener" not in thread_names(host.outer_pid(jvm))
    assert "on-25" in run_on(host, JSTRATA, "list").stdout


def test_the_configuration_names_includes_and_excludes(host, start, spawn, store, tmp_path):
    config = tmp_path / "jstrata.conf"
    config.write_text(
        "[daemon]\ninclude = shop\nexclude = -Dstaging\n"
        "[service shop-front]\nmatch = Idle front$\n"
        "[service shop-batch]\nsample = false\n"
    )
    start("renamed", "front")
    left_alone = [start("shop-batch"), start("shop-test", flags=["-Dstaging"]), start("editor")]
    rows = listed(host, "--config", config)
    assert rows["shop-front"]["sampled"]
    for service, key in ("shop-batch", "sample"), ("shop-test", "exclude"), ("editor", "include"):
        assert not rows[service]["sampled"] and f'"{key}"' in rows[service]["reason"]

    spawn([*host.prefix, JSTRATA, "run", "--db", store.path, "--config", config], kind=Server)
    assert store.wait_for("SELECT service FROM dumps") == "shop-front"
    assert not any("Attach Listener" in thread_names(host.outer_pid(jvm)) for jvm in left_alone)

    store.run("pause", "--service", "shop-front")
    assert listed(host, "--config", config, "--db", store.path)["shop-front"]["cause"] == "paused"


@pytest.mark.parametrize(
    "path,env,service",
    [
        ("system.slice/checkout.service", {}, "checkout"),
        (f"system.slice/docker-{CONTAINER_ID}.scope", {}, "Idle"),
        (f"kubepods/pod1/{CONTAINER_ID}", {"HOSTNAME": "cart-7d9f8b6c5d-x2x4z"}, "cart"),
    ],
)
def test_a_service_is_named_after_its_cgroup(java, path, env, service):
    jvm = java("Idle", flags=SMALL, env=env)
    with cgroup("systemd", jvm, path):
        assert diagnosis(jvm.pid)[0]["service"] == service
