"""Loaded Tomcat: Tomcat 10 with 200 workers that run H2 queries for 24 connections of wrk.

    tomcat = Tomcat(spawn, folder)
    tomcat.load()
    tomcat.hold_price_lock(seconds=20)

`spawn` starts a command and gives its Process, like the fixture of that name.
"""

import shutil
import urllib.request

from harness.java import compiled, jdk_tool
from harness.needs import need_file, need_program
from harness.waiting import free_port

HOME = "/usr/share/tomcat10"
WORKERS = 200
CONNECTIONS = 24

SERVER_XML = """<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="{port}" minSpareThreads="{workers}"
               maxThreads="{workers}" maxKeepAliveRequests="-1"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
</Server>
"""

CONTEXT_XML = '<Context><JarScanner scanClassPath="false"/></Context>\n'

WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0"
         metadata-complete="true">
  <absolute-ordering/>
  <servlet>
    <servlet-name>orders</servlet-name>
    <servlet-class>webapp.OrderServlet</servlet-class>
    <load-on-startup>1</load-on-startup>
  </servlet>
  <servlet-mapping>
    <servlet-name>orders</servlet-name>
    <url-pattern>/*</url-pattern>
  </servlet-mapping>
</web-app>
"""


class Tomcat:
    """Serves on a loopback port from the moment it is made, as the service "orders"."""

    def __init__(self, spawn, folder, jdk=17, flags=("-Xmx512m",), workers=WORKERS):
        self.spawn = spawn
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.pool = f"http-nio-127.0.0.1-{self.port}-exec-*"
        base = folder / f"tomcat-{self.port}"
        self._install(base, workers)
        self.process = spawn(
            [
                *("env", "JSTRATA_SERVICE=orders", jdk_tool(jdk, "java"), *flags),
                f"-Dcatalina.home={HOME}",
                f"-Dcatalina.base={base}",
                f"-Djava.io.tmpdir={base}",
                "-Duser.language=en",
                *("-cp", f"{HOME}/bin/bootstrap.jar:{HOME}/bin/tomcat-juli.jar"),
                *("org.apache.catalina.startup.Bootstrap", "start"),
            ]
        )
        self.pid = self.process.pid
        self.process.wait_for_output("Server startup in", timeout=120)
        self.get("/orders")

    def _install(self, base, workers):
        servlet_api = need_file(f"{HOME}/lib/servlet-api.jar")
        application = base / "webapps/ROOT/WEB-INF"
        classes = compiled("webapp.OrderServlet", 11, str(servlet_api))
        shutil.copytree(classes / "webapp", application / "classes/webapp")
        (application / "lib").mkdir()
        shutil.copy(need_file("/usr/share/java/h2.jar"), application / "lib")
        (application / "web.xml").write_text(WEB_XML)
        (base / "conf").mkdir()
        shutil.copy(f"{HOME}/skel/conf/catalina.properties", base / "conf")
        (base / "conf/context.xml").write_text(CONTEXT_XML)
        (base / "conf/server.xml").write_text(SERVER_XML.format(port=self.port, workers=workers))

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=60) as response:
            return response.read().decode()

    def load(self, seconds=600, connections=CONNECTIONS, path="/orders"):
        """Starts wrk, whose Process prints throughput and latency when it ends."""
        options = ["--threads", 1, "--connections", connections, "--duration", f"{seconds}s"]
        wrk = [need_program("wrk"), *options, "--timeout", "120s", "--latency"]
        return self.spawn([*wrk, self.url + path])

    def hold_price_lock(self, seconds):
        """The incident: refresh-1 keeps the lock that every request needs, in PriceCache.reload."""
        self.get(f"/reload?seconds={seconds}")
