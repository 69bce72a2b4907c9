"""Who may talk to the server, and how much."""

import http.client
import socket
import ssl
import urllib.parse
from contextlib import ExitStack, closing

import pytest

from harness.tls import self_signed

DUMP = """2026-03-04 03:12:00
Full thread dump OpenJDK 64-Bit Server VM (17.0.15+6 mixed mode):

"main" #1 prio=5 os_prio=0 tid=0x00007f10a0011000 nid=0x2b01 runnable  [0x00007f1080ffe000]
   java.lang.Thread.State: RUNNABLE
\tat shop.Till.count(Till.java:9)

JNI global refs: 9, weak refs: 0
"""
JSON = {"Content-Type": "application/json"}
QUERY = b'{"query": "select 1"}'


@pytest.fixture
def filled(store):
    store.run("import", "-", input=DUMP)


@pytest.fixture
def server(filled, serve):
    return serve()


def port_of(server):
    return urllib.parse.urlsplit(server.url).port


def ask(server, path, headers=None, body=None, **how):
    with closing(http.client.HTTPConnection("127.0.0.1", port_of(server), timeout=60)) as client:
        client.request("GET" if body is None else "POST", path, body, headers or {}, **how)
        response = client.getresponse()
        return response.status, response.headers, response.read().decode()


def bearer(server):
    return {"Authorization": f"Bearer {server.token}"}


@pytest.mark.smoke
def test_data_needs_the_token(server):
    for path in ["/", "/app.js", "/api/v1/jvms", "/metrics", "/nowhere", "/?token=wrong"]:
        assert ask(server, path)[0] == 401
    for wrong in ["", server.token[:-1], server.token + "0"]:
        assert ask(server, "/api/v1/jvms", {"Authorization": f"Bearer {wrong}"})[0] == 401
    assert "jstrata url" in ask(server, "/")[2] and "wrong" not in ask(server, "/")[2]
    assert "That token is wrong" in ask(server, "/?token=x")[2]
    assert "token is wrong" in ask(server, "/api/v1/jvms", {"Authorization": "Bearer x"})[2]
    assert ask(server, f"/?token={server.token}%20")[0] == 303
    assert ask(server, "/healthz")[0] == 200
    assert ask(server, "/api/v1/jvms", bearer(server))[0] == 200
    assert server.token_file.stat().st_mode & 0o007 == 0
    assert server.stop() == 0
    assert server.token not in server.stderr + server.stdout


def test_the_printed_url_logs_in(server, store):
    expected = f"{server.url}/?token={server.token}"
    url = store.run("url").stdout.strip()
    assert url == expected
    status, headers, _ = ask(server, url.removeprefix(server.url))
    assert (status, headers["Location"]) == (303, "./")
    assert "HttpOnly" in headers["Set-Cookie"]
    status, headers, page = ask(server, "/", {"Cookie": headers["Set-Cookie"].split(";")[0]})
    assert status == 200 and "app.js" in page
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_token_saved_on_windows_is_the_same_token(filled, serve, tmp_path):
    (tmp_path / "process1.token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    assert ask(serve(), "/api/v1/jvms", {"Authorization": "Bearer sesame"})[0] == 200


@pytest.mark.parametrize("content", [b"\n", "sesame".encode("utf-16-le")])
def test_a_token_that_is_empty_or_would_be_cut_admits_nobody(filled, store, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    flags = ["--listen", "127.0.0.1:0", "--token-file", tmp_path / "token"]
    assert "one line" in store.run("serve", *flags, status=1).stderr


def test_only_known_host_names_are_answered(filled, serve, tmp_path):
    (tmp_path / "conf").write_text("[http]\nallowed-hosts = jvms.example.org\n")
    server = serve("--config", tmp_path / "conf")
    for host in ["localhost:9", "[::1]:7470", "127.0.0.1", "JVMS.example.org:443"]:
        assert ask(server, "/api/v1/jvms", bearer(server) | {"Host": host})[0] == 200
    for host in ["rebound.example.org", "localhost.example.org"]:
        status, _, text = ask(server, "/api/v1/jvms", bearer(server) | {"Host": host})
        assert status == 403 and "allowed-hosts" in text
    with socket.create_connection(("127.0.0.1", port_of(server))) as client:
        client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert b" 400 " in client.recv(100)


def test_other_sites_cannot_write(server):
    def post(headers):
        return ask(server, "/api/v1/sql", bearer(server) | headers, QUERY)[0]

    assert post(JSON) == post(JSON | {"Origin": server.url}) == 200
    assert post(JSON | {"Origin": "http://localhost:1"}) == 403
    assert post(JSON | {"Origin": "null"}) == 403
    assert post(JSON | {"Sec-Fetch-Site": "cross-site"}) == 403
    assert post({"Content-Type": "text/plain"}) == 415


def test_bad_requests_are_told_why(server):
    headers = bearer(server) | JSON
    large = b" " * (1024 * 1024 + 1)
    for body, how in [(large, {}), (iter([large]), {"encode_chunked": True})]:
        status, _, text = ask(server, "/api/v1/sql", headers, body, **how)
        assert status == 413 and "1 MiB" in text
    assert ask(server, "/api/v1/sql", headers, b"{\xff")[0] == 400
    assert ask(server, "/api/v1/sql", headers)[0] == 405
    assert ask(server, "/../../etc/passwd", headers)[0] == 404
    status, _, text = ask(server, "/api/v1/tree?jvm_id=1", headers)
    assert status == 400 and "jvm_id" in text


@pytest.mark.unsanitized
def test_connections_are_capped_and_idle_ones_closed(server):
    address = ("127.0.0.1", port_of(server))
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(129)]
        clients[-1].settimeout(20)
        assert clients[-1].recv(1) == b""
        assert all(client.recv(1) == b"" for client in clients)
    assert ask(server, "/healthz")[0] == 200


def test_the_first_requests_may_end_together(filled, serve):
    """The race is in glibc, and open only where malloc is replaced, as under ASan."""
    for _ in range(20):
        server = serve()
        address = ("127.0.0.1", port_of(server))
        with ExitStack() as stack:
            clients = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(8)]
            for part in (b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n", b"\r\n"):
                for client in clients:
                    client.sendall(part)
            assert all(b" 200 " in client.recv(20) for client in clients)
        assert server.stop() == 0


def test_tls(filled, serve, tmp_path):
    key, certificate = self_signed(tmp_path)
    (tmp_path / "conf").write_text(f"[http]\ntls-key = {key}\ntls-certificate = {certificate}\n")
    server = serve("--config", tmp_path / "conf")
    assert server.url.startswith("https://")
    trust = ssl.create_default_context(cafile=certificate)
    with closing(
        http.client.HTTPSConnection("127.0.0.1", port_of(server), context=trust)
    ) as client:
        client.request("GET", f"/?token={server.token}")
        assert "Secure" in client.getresponse().headers["Set-Cookie"]
