"""A JVM in a container, and the two ways in which its UI is reached from another machine."""

import re
import socket
from types import SimpleNamespace

from harness.needs import need_program
from harness.paths import SOURCE
from harness.tls import self_signed
from harness.waiting import wait_for

ALLOW = "[daemon]\nallow = heap-dump\n"
NGINX = """daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
    access_log off;
    {temporary_paths}
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
        {location}
    }}
}}"""


def over_tls(sample, _spawn, jvm, folder):
    key, certificate = self_signed(folder)
    return sample(jvm, config=f"{ALLOW}[http]\ntls-key = {key}\ntls-certificate = {certificate}\n")


def behind_nginx(sample, spawn, jvm, folder):
    """With the settings that the manual gives."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}/jvms"
    daemon = sample(jvm, config=f"{ALLOW}[http]\npublic-url = {url}/\n")
    manual = (SOURCE / "man/jstrata-service.7.md").read_text()
    location = re.search(r"```nginx(.*?)```", manual, re.S)[1]
    key, certificate = self_signed(folder)
    kinds = "client_body proxy fastcgi uwsgi scgi".split()
    (folder / "nginx.conf").write_text(
        NGINX.format(
            folder=folder,
            port=port,
            key=key,
            certificate=certificate,
            location=location.replace("http://127.0.0.1:7470", daemon.url),
            temporary_paths=" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
        )
    )
    spawn([need_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"])
    wait_for((folder / "nginx.pid").exists, "nginx")
    return SimpleNamespace(url=url, token=daemon.token)


def download_heap_dump(page, folder, timeout=40):
    """From the Memory view. Gives the file."""
    page.click("Take a heap dump")
    page.click("Start")
    page.until(lambda: "Done." in page.text("dialog"), timeout=timeout)
    page.click("Download the heap dump", "dialog")
    return page.downloaded(folder, "*.hprof.gz", timeout)
