"""`jstrata dump` reaches every JVM that it safely can, and harms nothing that it cannot."""

import os
import pty
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.attach import (
    NO_COUNTERS,
    SMALL,
    assert_dumps,
    assert_refused,
    attach_file,
    cgroup,
    diagnosis,
    private_tmp,
    thread_names,
)
from harness.java import all_jdks, jdk_tool
from harness.namespaces import as_user, children, only_child
from harness.needs import need_program, need_root
from harness.paths import JSTRATA
from harness.product import jstrata
from harness.sampling import wait_for_dumps
from harness.waiting import wait_for

DISABLE = "-XX:+DisableAttachMechanism"

WAIT_FOR_END = "print('ready', flush=True); sys.stdin.read()"

EMBED = f"""
import ctypes, sys
class Arguments(ctypes.Structure):
    _fields_ = [("version", ctypes.c_int), ("count", ctypes.c_int),
                ("options", ctypes.c_void_p), ("lenient", ctypes.c_ubyte)]
vm, env = ctypes.c_void_p(), ctypes.c_void_p()
create = ctypes.CDLL(sys.argv[1]).JNI_CreateJavaVM
assert create(ctypes.byref(vm), ctypes.byref(env), ctypes.byref(Arguments(0x10008))) == 0
{WAIT_FOR_END}
"""


def started(process):
    process.wait_for_output("ready")
    return process


def state(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rsplit(")")[-1].split()[0]


@pytest.mark.smoke
@all_jdks
def test_dumps_and_repairs_a_deleted_socket(java, jdk):
    jvm = java("Idle", jdk=jdk, flags=SMALL)
    assert_dumps(jvm.pid)
    assert_dumps(jvm.pid)

    attach_file(jvm.pid, "java").unlink()
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"
    assert jvm.stop() == 128 + signal.SIGTERM


@pytest.mark.parametrize("jdk", [8, 17])
def test_repairs_after_a_cleaner_took_the_counters_too(java, jdk):
    jvm = java("Idle", jdk=jdk, flags=SMALL)
    assert_dumps(jvm.pid)
    attach_file(jvm.pid, "java").unlink()
    next(Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")).unlink()
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


def test_sampling_goes_on_after_the_socket_or_the_worker_is_lost(java, sample, store):
    jvm = java("Idle", flags=SMALL)
    daemon = sample(jvm)

    def workers():
        found = children(only_child(daemon.pid))
        return [pid for pid in found if thread_names(pid) == ["jstrata-worker"]]

    wait_for_dumps(daemon, jvm, 2)
    attach_file(jvm.pid, "java").unlink()
    wait_for(attach_file(jvm.pid, "java").exists, "a new socket")
    wait_for_dumps(daemon, jvm, 2)

    wait_for(lambda: len(workers()) == 1, "the first worker to end")
    (worker,) = workers()
    os.kill(worker, signal.SIGKILL)
    wait_for(lambda: set(workers()) - {worker}, "a new worker")
    wait_for_dumps(daemon, jvm, 2)
    assert daemon.stop() == 0 and store.value("SELECT count(*) FROM dumps") >= 6
    assert jvm.stdout == "ready\n"


def test_does_not_repair_on_a_jdk_that_could_deadlock(java):
    jvm = java("Idle", jdk=11, flags=[*SMALL, "-XX:+StartAttachListener"])
    assert_dumps(jvm.pid)
    with open(next(Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")), "r+b") as counters:
        content = counters.read()
        counters.seek(content.index(b"11.0.", content.index(b"java.property.java.version\0")))
        counters.write(b"11.0.9\0")
    attach_file(jvm.pid, "java").unlink()
    assert_refused(jvm, "cannot-repair")


def test_does_not_repair_while_the_listener_is_busy(java):
    jvm = java("Idle", flags=SMALL)
    assert_dumps(jvm.pid)
    with socket.socket(socket.AF_UNIX) as other_tool:
        other_tool.connect(str(attach_file(jvm.pid, "java")))
        attach_file(jvm.pid, "java").unlink()
        wait_for(lambda: diagnosis(jvm.pid)[0]["cause"] == "busy", "the listener to be busy")
        assert_refused(jvm, "busy")
    wait_for(lambda: diagnosis(jvm.pid)[0]["level"] == "ok", "the listener to be idle")
    assert_dumps(jvm.pid)


def test_simultaneous_first_dumps_send_one_signal(java):
    jvm = java("Idle", flags=SMALL)
    with ThreadPoolExecutor() as pool:
        dumps = list(pool.map(lambda _: jstrata("dump", jvm.pid).stdout, range(3)))
    assert all("JNI global ref" in dump for dump in dumps)
    assert jvm.stdout == "ready\n"


def test_lock_owners_only_on_request(java):
    jvm = java("Idle", jdk=25, flags=SMALL)
    assert "ownable synchronizers" not in jstrata("dump", jvm.pid).stdout
    assert "ownable synchronizers" in jstrata("dump", "--lock-owners", jvm.pid).stdout


def test_a_thread_name_cannot_drive_the_terminal(java):
    jvm = java("EscapeInName", flags=SMALL)
    assert '"\x1b[2J😀"' in jstrata("dump", jvm.pid).stdout
    ours, theirs = pty.openpty()
    with subprocess.Popen([JSTRATA, "dump", str(jvm.pid)], stdout=theirs):
        os.close(theirs)
        shown = b""
        while b"JNI global" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert '"\\u001b[2J😀"' in shown.decode() and b"\n\tat " in shown


def test_a_process_that_is_no_jvm_survives(spawn, store):
    server = f"import signal, sys; signal.signal(3, lambda *_: sys.exit()); {WAIT_FOR_END}"
    for process in spawn(["cat"]), started(spawn([sys.executable, "-c", server])):
        assert_refused(process, "not-a-jvm")
        result = store.run("run", "--pid", process.pid, "--listen", "none", status=1)
        assert "not a JVM" in result.stderr and process.alive


def test_a_program_that_is_only_named_java(spawn, store, tmp_path):
    process = spawn([shutil.copy(shutil.which("cat"), tmp_path / "java")])
    flags = ["--pid", process.pid, "--listen", "none", "--duration", "1s"]
    assert "not a JVM" in store.run("run", *flags, status=1).stderr and process.alive


def test_a_missing_process_and_a_wrong_pid(spawn):
    process = spawn(["true"])
    process.wait()
    assert "no such process" in jstrata("dump", process.pid, status=1).stderr
    assert "not a pid" in jstrata("dump", "checkout", status=2).stderr


@pytest.mark.parametrize("jdk,flags", [(8, []), (11, [NO_COUNTERS]), (25, [])])
def test_a_starting_jvm_is_waited_for(java, spawn, tmp_path, jdk, flags):
    pause = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup"]
    jvm = java("Idle", jdk=jdk, flags=[*SMALL, *pause, *flags], ready=None)
    pause_file = tmp_path / f"vm.paused.{jvm.pid}"
    wait_for(pause_file.exists, "the JVM to pause")
    dump = spawn([JSTRATA, "dump", jvm.pid])
    with pytest.raises(subprocess.TimeoutExpired):
        dump.wait(timeout=0.5)

    pause_file.unlink()
    assert dump.wait() == 0 and "JNI global ref" in dump.stdout
    assert started(jvm).stdout == "ready\n"


@all_jdks
def test_reduced_signals_need_no_signal(java, jdk):
    jvm = java("Idle", jdk=jdk, flags=[*SMALL, "-Xrs"])
    assert_dumps(jvm.pid)
    assert jvm.alive and jvm.stdout == "ready\n"


def test_reduced_signals_without_a_socket(java):
    jvm = java("Idle", flags=[*SMALL, "-Xrs"])
    assert_dumps(jvm.pid)
    attach_file(jvm.pid, "java").unlink()
    assert_refused(jvm, "no-signal-handler")


@all_jdks
def test_attach_disabled(java, store, jdk):
    jvm = java("Idle", jdk=jdk, flags=[*SMALL, DISABLE])
    assert_refused(jvm, "attach-disabled")
    assert DISABLE in store.run("run", "--pid", jvm.pid, "--listen", "none", status=1).stderr
    assert jvm.stdout == "ready\n"


@pytest.mark.parametrize(
    "flags,env",
    [
        ([DISABLE], {}),
        (["@options"], {}),
        (["@outer"], {}),
        ([], {"JAVA_TOOL_OPTIONS": DISABLE}),
        ([], {"JDK_JAVA_OPTIONS": "-Da=b @options"}),
        ([], {"_JAVA_OPTIONS": DISABLE}),
    ],
)
def test_attach_disabled_without_counters(java, tmp_path, flags, env):
    (tmp_path / "options").write_text(f"{DISABLE}\r\n")
    (tmp_path / "outer").write_text(f"-XX:VMOptionsFile={tmp_path}/options\n")
    assert_refused(java("Idle", flags=[*SMALL, NO_COUNTERS, *flags], env=env), "attach-disabled")


@pytest.mark.parametrize("flags,arguments", [(["-Dto=ops @night"], []), ([], ["--at", "@daily"])])
def test_not_every_at_sign_names_an_option_file(java, flags, arguments):
    jvm = java("Idle", *arguments, flags=[*SMALL, NO_COUNTERS, *flags])
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


def test_a_linked_option_file_is_read_in_the_jvms_own_root(java):
    setup = f"cd /tmp; echo {DISABLE} > real; ln -s /tmp/real options"
    jvm = java("Idle", flags=[*SMALL, NO_COUNTERS, "@options"], prefix=private_tmp(then=setup))
    assert_refused(jvm, "attach-disabled")


def test_a_starting_jvm_is_not_given_up_for_an_option_file_that_is_gone(java, tmp_path):
    (tmp_path / "options").write_text("-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup")
    jvm = java("Idle", flags=[*SMALL, "@options"], ready=None)
    pause_file = tmp_path / f"vm.paused.{jvm.pid}"
    wait_for(pause_file.exists, "the JVM to pause")
    (tmp_path / "options").unlink()
    assert diagnosis(jvm.pid)[0]["cause"] == "starting"
    pause_file.unlink()
    assert_dumps(jvm.pid)


def test_an_unanswered_signal_is_never_repeated(java, tmp_path):
    options = tmp_path / "options"
    options.write_text(DISABLE)
    jvm = java("Idle", flags=[*SMALL, NO_COUNTERS, "@options"])
    options.unlink()
    assert_refused(jvm, "options-unreadable")

    options.write_text("")  # now nothing shows that attach is disabled
    assert "signalled once" in jstrata("dump", jvm.pid, status=1).stderr
    jvm.wait_for_output("Metaspace")
    assert_refused(jvm, "signal-unanswered")
    assert jvm.stdout.count("Full thread dump") == 1
    attach_file(jvm.pid, "attach").unlink()


def test_a_jvm_at_its_users_thread_limit(java):
    user = as_user(50_000 + os.getpid() % 10_000)
    jvm = java("Idle", flags=SMALL, prefix=[*private_tmp(), *user])
    limit = [*user, need_program("prlimit"), f"--pid={jvm.pid}"]
    subprocess.run([*limit, f"--nproc={len(thread_names(jvm.pid))}:"], check=True)
    assert_refused(jvm, "thread-limit")

    subprocess.run([*limit, f"--nproc={len(thread_names(jvm.pid)) + 20}:"], check=True)
    assert_dumps(jvm.pid)


def test_a_jvm_at_the_thread_limit_of_a_cgroup_above_it(java):
    jvm = java("Idle", flags=SMALL)
    with cgroup("pids", jvm, "pod/container") as top:
        (top / "pids.max").write_text((top / "pids.current").read_text())
        assert_refused(jvm, "thread-limit")
        (top / "pids.max").write_text("max")
        assert_dumps(jvm.pid)


def test_a_jvm_out_of_descriptors(java):
    jvm = java("Idle", flags=SMALL)
    in_use = len(os.listdir(f"/proc/{jvm.pid}/fd"))
    subprocess.run([need_program("prlimit"), f"--pid={jvm.pid}", f"--nofile={in_use}:"], check=True)
    assert_refused(jvm, "descriptor-limit")


def test_a_dead_listener_is_repaired(java):
    jvm = java("Idle", flags=SMALL)
    assert_dumps(jvm.pid)
    limit = [need_program("prlimit"), f"--pid={jvm.pid}"]
    subprocess.run([*limit, "--nofile=3:"], check=True)
    jstrata("dump", "--timeout", "5s", jvm.pid, status=None)  # its next accept() fails
    wait_for(lambda: "Attach Listener" not in thread_names(jvm.pid), "the listener to end")
    assert attach_file(jvm.pid, "java").exists()
    assert_refused(jvm, "descriptor-limit")

    subprocess.run([*limit, "--nofile=256:"], check=True)
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


def test_a_stopped_jvm(java):
    jvm = java("Idle", flags=SMALL)
    jvm.signal(signal.SIGSTOP)
    wait_for(lambda: state(jvm) == "T", "it to stop")
    assert_refused(jvm, "stopped")
    jvm.signal(signal.SIGCONT)
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


@pytest.mark.parametrize("hierarchy", ["freezer", "unified"])
def test_a_frozen_jvm(java, hierarchy):
    jvm = java("Idle", flags=SMALL)
    with cgroup(hierarchy, jvm, "container") as top:
        version1 = (top / "freezer.state").exists()
        switch = top / ("freezer.state" if version1 else "cgroup.freeze")
        switch.write_text("FROZEN" if version1 else "1")
        try:
            assert_refused(jvm, "frozen")
        finally:
            switch.write_text("THAWED" if version1 else "0")
        assert_dumps(jvm.pid)
        assert jvm.stdout == "ready\n"


def stand_in_cgroup(jvm, tmp_path, line):
    """The folder for the JVM's cgroup on that line of /proc/PID/cgroup, or else for version 2."""
    need_root()
    cgroups = Path(f"/proc/{jvm.pid}/cgroup").read_text()
    mount = line.strip(":") if line != "0::" and line in cgroups else ""
    path = cgroups.split(line if mount else "0::")[1].splitlines()[0]
    folder = Path(f"{tmp_path}/cgroup/{mount}{path}")
    folder.mkdir(parents=True)
    return folder


def dump_under_stand_ins(jvm, tmp_path):
    script = f'mount --bind {tmp_path}/cgroup /sys/fs/cgroup && exec "$0" dump {jvm.pid}'
    command = ["unshare", "--mount", "sh", "-c", script, JSTRATA]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_jvm_at_the_thread_limit_of_a_version_2_cgroup(java, tmp_path):
    """The cgroup's files are stand-ins, since version 1 may hold the controller."""
    jvm = java("Idle", flags=SMALL)
    folder = stand_in_cgroup(jvm, tmp_path, "0::")
    (folder / "pids.current").write_text("99\n")
    (folder / "pids.max").write_text("100\n")
    assert "thread limit" in dump_under_stand_ins(jvm, tmp_path).stderr
    assert "Attach Listener" not in thread_names(jvm.pid)
    (folder / "pids.max").write_text("max\n")
    assert "JNI global ref" in dump_under_stand_ins(jvm, tmp_path).stdout


@pytest.mark.parametrize(
    "line,limit,usage,cache",
    [
        ("0::", "memory.max", "memory.current", ""),
        (":memory:", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_a_jvm_near_its_memory_limit(java, tmp_path, line, limit, usage, cache):
    """The cgroup's files are stand-ins, since a JVM that is really so close may be killed."""
    jvm = java("Idle", flags=SMALL)
    folder = stand_in_cgroup(jvm, tmp_path, line)
    (folder / limit).write_text(f"{256 << 20}\n")
    (folder / usage).write_text(f"{255 << 20}\n")

    def dump(cached):
        (folder / "memory.stat").write_text(
            f"{cache}active_file 0\n{cache}inactive_file {cached}\n"
        )
        return dump_under_stand_ins(jvm, tmp_path)

    assert "memory limit" in dump(cached=0).stderr
    assert "Attach Listener" not in thread_names(jvm.pid)
    assert "JNI global ref" in dump(cached=100 << 20).stdout


@pytest.mark.parametrize("flags", [[], ["-Xrs"]])
def test_a_read_only_tmp(java, flags):
    prefix = private_tmp(then="mount -o remount,ro /tmp")
    assert_refused(java("Idle", flags=[*SMALL, *flags], prefix=prefix), "tmp-unwritable")


def test_a_socket_or_link_that_is_not_the_jvms(java, tmp_path):
    jvm = java("Idle", flags=SMALL)
    path = attach_file(jvm.pid, "java")
    with socket.socket(socket.AF_UNIX) as planted:
        planted.bind(str(path))
        planted.listen(16)
        assert_refused(jvm, "foreign-socket")
        planted.setblocking(False)
        assert planted.accept()[0].recv(100) == b""
    path.unlink()

    path.symlink_to(tmp_path / "elsewhere")
    assert_refused(jvm, "foreign-socket")
    path.unlink()

    trigger = attach_file(jvm.pid, "attach")
    trigger.symlink_to(tmp_path / "elsewhere")
    assert_refused(jvm, "foreign-trigger")
    assert not (tmp_path / "elsewhere").exists()
    trigger.unlink()


def test_a_stale_socket_is_replaced(java):
    jvm = java("Idle", flags=SMALL)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(attach_file(jvm.pid, "java")))
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


def test_another_users_stale_socket_must_be_removed_first(java):
    jvm = java("Idle", flags=SMALL, prefix=[*private_tmp(), *as_user(54321)])
    path = attach_file(jvm.pid, "java")
    os.mknod(path, stat.S_IFSOCK)
    assert_refused(jvm, "foreign-socket")
    path.unlink()
    assert_dumps(jvm.pid)
    assert jvm.stdout == "ready\n"


def test_another_users_trigger_in_the_working_directory(java, tmp_path):
    need_root()
    jvm = java("Idle", flags=SMALL)
    (tmp_path / f".attach_pid{jvm.pid}").touch()
    os.chown(tmp_path / f".attach_pid{jvm.pid}", 54321, 54321)
    assert_refused(jvm, "foreign-trigger")


def test_an_embedded_jvm_is_opt_in(spawn, tmp_path):
    libjvm = jdk_tool(17, "java").parents[1] / "lib/server/libjvm.so"
    env = os.environ | {"JSTRATA_SERVICE": "host"}
    host = started(spawn([sys.executable, "-c", EMBED, libjvm], env=env))
    assert_refused(host, "embedded")

    (tmp_path / "conf").write_text("[service host]\nembedded = true\n")
    assert_dumps(host.pid, "--config", tmp_path / "conf")


def test_openj9_is_recognised_by_its_library(spawn, tmp_path):
    libraries = [tmp_path / "libjvm.so", tmp_path / "libj9vm29.so"]
    for library in libraries:
        library.write_text("a stand-in")
    script = f"""import mmap, os, sys
maps = [mmap.mmap(os.open(path, os.O_RDWR), 0) for path in sys.argv[1:]]
{WAIT_FOR_END}"""
    assert_refused(started(spawn([sys.executable, "-c", script, *libraries])), "openj9")


def test_a_native_image_is_recognised_by_its_heap_section(spawn, tmp_path):
    section = f"--add-section=.svm_heap={__file__}"
    subprocess.run([need_program("objcopy"), section, shutil.which("cat"), tmp_path / "cat"])
    assert_refused(spawn([tmp_path / "cat"]), "native-image")


@pytest.mark.parametrize(
    "jdk,flags,warnings",
    [
        (17, ["-XX:+UseG1GC"], []),
        (8, ["-XX:+UseG1GC"], ["safepoint-bias", "inlined-loops"]),
        (21, ["-XX:+UseParallelGC", "-XX:+UseCountedLoopSafepoints"], []),
        (
            25,
            ["-XX:+UseSerialGC", NO_COUNTERS, "-XX:MaxJavaStackTraceDepth=8"],
            ["safepoint-bias", "inlined-loops", "no-counters", "shallow-stacks"],
        ),
    ],
)
def test_doctor_warns_of_flags(java, jdk, flags, warnings):
    jvm = java("Idle", jdk=jdk, flags=[*SMALL, *flags])
    rows = diagnosis(jvm.pid)
    assert [row["cause"] for row in rows] == [None, *warnings]
    report = jstrata("doctor", jvm.pid).stdout
    assert all(row["reason"] in report and (row["fix"] or "") in report for row in rows)
    assert "Attach Listener" not in thread_names(jvm.pid)
