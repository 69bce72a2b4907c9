"""Real servers on loopback ports, each with clients that can load it, leave it idle or hang it.

`spawn` starts a command and gives its Process, like the fixture of that name.
"""

import re
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness.java import compiled, java_command, jdk_tool
from harness.needs import need_file
from harness.process import Process
from harness.tomcat import Tomcat
from harness.waiting import free_port, wait_for

Spawn = Callable[..., Process]
FLAGS = ["-Xmx160m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]

# A finding names the staged hang if its summary or its culprit's method matches.
HANGS = {
    "tomcat": r"PriceCache\.reload",
    "jetty": r"JettyApp\.handle",
    "zookeeper": r"DirectoryLogin\.handleAuthentication",
    "activemq": r"JmsClients\.publish",
    "derby": r"ActiveLock.*\.lockObject",
}

ZOO_CFG = """dataDir={folder}
clientPort={port}
clientPortAddress=127.0.0.1
maxSessionTimeout=40000
admin.enableServer=false
"""

ACTIVEMQ_XML = """<beans xmlns="http://www.springframework.org/schema/beans"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://www.springframework.org/schema/beans
      http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
      http://activemq.apache.org/schema/core
      http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="{folder}">
    <destinationPolicy><policyMap><policyEntries>
      <policyEntry queue=">" memoryLimit="256kb">
        <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
      </policyEntry>
    </policyEntries></policyMap></destinationPolicy>
    <transportConnectors><transportConnector uri="tcp://127.0.0.1:{port}"/></transportConnectors>
  </broker>
</beans>
"""


@dataclass
class Setup:
    watched: list[Process]  # the JVMs to sample
    clients: Process
    directory: socket.socket | None = None  # a peer that never answers

    def tell(self, phase: str) -> int:
        """Begins "load", "idle" or "hang", and gives the number of requests answered so far."""
        self.clients.send(phase)
        self.clients.wait_for_output(f"{phase} after")
        return int(re.findall(r"after (\d+) requests", self.clients.stdout)[-1])


def jars(*names: str) -> list[Path]:
    return [need_file(f"/usr/share/java/{name}.jar") for name in names]


def start_java(spawn: Spawn, program: str, *arguments: object, libraries=()) -> Process:
    process = spawn(java_command(program, *arguments, flags=FLAGS, jars=libraries))
    process.wait_for_output("ready", timeout=120)
    return process


def start_server(spawn: Spawn, port: int, *arguments: object) -> Process:
    server = spawn([jdk_tool(17, "java"), *FLAGS, *arguments])

    def listens() -> bool:
        assert server.alive, server.stdout + server.stderr
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens, f"a server on port {port}", timeout=120)
    return server


def class_path(paths: list[Path]) -> str:
    return ":".join(map(str, paths))


def tomcat(spawn: Spawn, folder: Path) -> Setup:
    server = Tomcat(spawn, folder, flags=FLAGS, workers=20)
    urls = [server.url + path for path in ("/orders", "/reload?seconds=3600", "/orders")]
    return Setup([server.process], start_java(spawn, "servers.HttpClients", *urls))


def jetty(spawn: Spawn, folder: Path) -> Setup:
    port = free_port()
    libraries = jars("jetty9-server", "jetty9-util", "jetty9-io", "jetty9-http", "servlet-api")
    server = start_java(spawn, "libraries.JettyApp", port, libraries=libraries)
    urls = [f"http://127.0.0.1:{port}{path}" for path in ("/", "/", "/hang")]
    return Setup([server], start_java(spawn, "servers.HttpClients", *urls))


def zookeeper(spawn: Spawn, folder: Path) -> Setup:
    port, directory = free_port(), socket.create_server(("127.0.0.1", 0))
    libraries = jars("zookeeper", "zookeeper-jute", "slf4j-nop")
    plug_in = compiled("servers.DirectoryLogin", 8, class_path(libraries))
    config = folder / "zoo.cfg"
    config.write_text(ZOO_CFG.format(folder=folder / "zookeeper", port=port))
    server = start_server(
        *(spawn, port, "-cp", class_path([*libraries, plug_in])),
        "-Dzookeeper.authProvider.1=servers.DirectoryLogin",
        f"-Ddirectory.port={directory.getsockname()[1]}",
        *("org.apache.zookeeper.server.ZooKeeperServerMain", config),
    )
    address = f"127.0.0.1:{port}"
    clients = start_java(spawn, "servers.ZooKeeperClients", address, libraries=libraries)
    return Setup([server], clients, directory)


def activemq(spawn: Spawn, folder: Path) -> Setup:
    """A full queue stops the publishers and not the broker, so their JVM is watched too."""
    port, base = free_port(), folder / "activemq"
    base.mkdir()
    (base / "activemq.xml").write_text(ACTIVEMQ_XML.format(folder=base, port=port))
    server = start_server(
        *(spawn, port, "-Dactivemq.home=/usr/share/activemq", f"-Dactivemq.base={base}"),
        *("-jar", need_file("/usr/share/activemq/bin/activemq.jar")),
        *("start", f"xbean:file:{base}/activemq.xml"),
    )
    libraries = jars("activemq-client", "geronimo-jms_1.1_spec", "hawtbuf", "slf4j-api")
    libraries += jars("slf4j-nop", "geronimo-j2ee-management-1.1-spec")
    url = f"tcp://127.0.0.1:{port}"
    clients = start_java(spawn, "servers.JmsClients", url, libraries=libraries)
    return Setup([server, clients], clients)


def derby(spawn: Spawn, folder: Path) -> Setup:
    port = free_port()
    server = start_server(
        *(spawn, port, "-cp", class_path(jars("derby", "derbynet"))),
        *(f"-Dderby.system.home={folder / 'derby'}", "-Dderby.locks.waitTimeout=-1"),
        *("org.apache.derby.drda.NetworkServerControl", "start", "-noSecurityManager"),
        *("-h", "127.0.0.1", "-p", port),
    )
    url = f"jdbc:derby://127.0.0.1:{port}/shop;create=true"
    clients = start_java(spawn, "servers.JdbcClients", url, libraries=jars("derbyclient"))
    return Setup([server], clients)


SERVERS = {start.__name__: start for start in (tomcat, jetty, zookeeper, activemq, derby)}
