"""Heap dumps: taken from a JVM, or written record by record, and what jstrata makes of them.

To write the fuzzer's seed again: PYTHONPATH=tests /usr/bin/python3 -m harness.hprof
"""

import json
import os
import signal
import struct
import subprocess
from pathlib import Path

from harness.java import java_command, jdk_tool
from harness.namespaces import children
from harness.needs import need_file
from harness.paths import FIXTURES
from harness.product import jstrata
from harness.waiting import wait_for

OBJECT, BYTE, INT, LONG = 2, 8, 10, 11
VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"


def jcmd(jvm, *words, jdk=17):
    command = [jdk_tool(jdk, "jcmd"), "-J-XX:TieredStopAtLevel=1", jvm.pid, *words]
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def dump_heap(jvm, path, *options, jdk=17):
    jcmd(jvm, "GC.heap_dump", *options, path, jdk=jdk)
    return path


def analyze(path, *flags):
    return json.loads(jstrata("heap", "analyze", path, "--format", "json", *flags).stdout)


def analyzers(server):
    return [
        pid
        for pid in children(server.pid)
        if b"heap-child" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def start_and_hold(daemon, body):
    """Starts an analysis, and gives its process, stopped. It tries again if it comes too late."""

    def attempt():
        daemon.api("heap/analysis", body)
        # The kernel shows a command line only some time after the exec.
        (pid,) = wait_for(lambda: analyzers(daemon), "the analysis's process")
        os.kill(pid, signal.SIGSTOP)
        return daemon.api("heap/analysis")["latest"]["state"] == "running" and pid

    return wait_for(attempt, "an analysis that has not finished")


def visualvm_command(path, ids, flags=()):
    """Prints the retained size of each object."""
    jars = [need_file(VISUALVM)]
    return java_command("libraries.VisualVmHeap", str(path), *ids, flags=flags, jars=jars)


class Writer:
    """Ids are chosen by the caller."""

    def __init__(self, id_size=8):
        self.id_size, self.records, self.heap, self.names = id_size, [], [], {}

    def id(self, number):
        return number.to_bytes(self.id_size, "big")

    def record(self, tag, body):
        return struct.pack(">BII", tag, 0, len(body)) + body

    def name(self, text):
        if text not in self.names:
            self.names[text] = self.id(len(self.names) + 1)
            self.records.append(self.record(0x01, self.names[text] + text.encode()))
        return self.names[text]

    def add_class(self, id, name, fields=(), super=0, loader=0, statics=()):
        """`fields` are pairs of a name and a type. `statics` also have a value, as bytes."""
        serial = struct.pack(">I", len(self.records) + 1)
        loaded = serial + self.id(id) + bytes(4) + self.name(name.replace(".", "/"))
        self.records.append(self.record(0x02, loaded))
        head = b"\x20" + self.id(id) + bytes(4) + self.id(super) + self.id(loader)
        head += bytes(4 * self.id_size + 6) + struct.pack(">H", len(statics))
        head += b"".join(self.name(field) + bytes([type]) + value for field, type, value in statics)
        described = b"".join(self.name(field) + bytes([type]) for field, type in fields)
        self.heap.append(head + struct.pack(">H", len(fields)) + described)

    def add_instance(self, id, class_id, body):
        head = b"\x21" + self.id(id) + bytes(4) + self.id(class_id)
        self.heap.append(head + struct.pack(">I", len(body)) + body)

    def add_array(self, id, class_id, elements):
        head = b"\x22" + self.id(id) + struct.pack(">II", 0, len(elements)) + self.id(class_id)
        self.heap.append(head + b"".join(map(self.id, elements)))

    def add_root(self, id):
        self.heap.append(b"\xff" + self.id(id))

    def add_bytes(self, id, content):
        head = b"\x23" + self.id(id) + struct.pack(">IIB", 0, len(content), BYTE)
        self.heap.append(head + content)

    def add_thread(self, id, method, variable):
        """A thread with one frame, which has one object in a variable."""
        frame = self.id(id) + self.name(method) + self.name("()V") + self.name("Main.java")
        self.records.append(self.record(0x04, frame + struct.pack(">II", 1, 7)))
        self.records.append(self.record(0x05, struct.pack(">III", id, id, 1) + self.id(id)))
        self.heap.append(b"\x08" + self.id(id) + struct.pack(">II", id, id))
        self.heap.append(b"\x03" + self.id(variable) + struct.pack(">II", id, 0))

    def save(self, path):
        path.write_bytes(self.content())
        return path

    def content(self, time_ms=0):
        header = b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", self.id_size, time_ms)
        segments = [
            self.record(0x1C, b"".join(self.heap[start : start + 50]))
            for start in range(0, len(self.heap), 50)
        ]
        return b"".join([header, *self.records, *segments, self.record(0x2C, b"")])


def soft_cache(path):
    """Images.CACHE has 100 soft references. Weak ones lead to the same objects, and to others."""
    writer, items = Writer(), range(0x10000, 0x10000 + 2048 * 150, 2048)
    writer.add_class(0x100, "java.lang.ref.Reference", [("referent", OBJECT)])
    writer.add_class(0x110, "java.lang.ref.SoftReference", super=0x100)
    writer.add_class(0x120, "java.lang.ref.WeakReference", super=0x100)
    writer.add_class(0x130, "[Ljava.lang.Object;")
    statics = [("SEEN", OBJECT, writer.id(0x1000)), ("CACHE", OBJECT, writer.id(0x2000))]
    writer.add_class(0x140, "Images", statics=statics)
    writer.add_array(0x1000, 0x130, [id + 1024 for id in items])
    writer.add_array(0x2000, 0x130, [id + 1536 for id in items[:100]])
    for id in items:
        writer.add_bytes(id, bytes(1008))
        writer.add_instance(id + 1024, 0x120, writer.id(id))
        writer.add_instance(id + 1536, 0x110, writer.id(id))
    return writer.save(path)


def sample(names=30, time_ms=1_700_000_000_000):
    """A little of all that the analysis knows. Shop.NAMES is a list of `names` equal strings."""
    writer, addresses = Writer(), iter(range(0x10000, 1 << 32, 32))

    def define(name, *references, others=(), **more):
        id = next(addresses)
        writer.add_class(id, name, [*((field, OBJECT) for field in references), *others], **more)
        return id

    def new(class_id, *references, rest=b""):
        id = next(addresses)
        writer.add_instance(id, class_id, b"".join(map(writer.id, references)) + rest)
        return id

    def text(content):
        writer.add_bytes(value := next(addresses), content)
        return new(string, value, rest=b"\0")

    def texts(count):
        writer.add_array(
            elements := next(addresses), array, [text(b"hunter2") for _ in range(count)]
        )
        return new(array_list, elements, rest=struct.pack(">I", count))

    constants = {"ARRAY_BYTE_BASE_OFFSET": 16, "ARRAY_OBJECT_INDEX_SCALE": 4}
    statics = [(name, INT, struct.pack(">I", value)) for name, value in constants.items()]
    define("jdk.internal.misc.Unsafe", statics=statics)
    define("java.lang.Class")
    array = define("[Ljava.lang.Object;")
    string = define("java.lang.String", "value", others=[("coder", BYTE)])
    array_list = define("java.util.ArrayList", "elementData", others=[("size", INT)])
    reference = define("java.lang.ref.Reference", "referent")
    entry = define("java.lang.ThreadLocal$ThreadLocalMap$Entry", "value", super=reference)
    thread = define("java.lang.Thread", "name", "threadLocals")
    loader, link = define("java.lang.ClassLoader"), define("Link", "next")
    plugins = [new(define("Plugin", loader=new(loader))) for _ in range(2)]
    chain = 0
    for _ in range(20):
        chain = new(link, chain)
    held = dict(NAMES=texts(names), EMPTY=texts(0), CHAIN=chain, OLD=plugins[0], NEW=plugins[1])
    define("Shop", statics=[(name, OBJECT, writer.id(id)) for name, id in held.items()])
    thread_local = new(entry, texts(8), text(b"only weakly reachable"))
    writer.add_thread(new(thread, text(b"main"), thread_local), "main", texts(8))
    return writer.content(time_ms)


if __name__ == "__main__":
    (FIXTURES / "hprof/sample.hprof").write_bytes(sample())
