import os

import pytest

from harness.paths import JSTRATA
from harness.product import Server, Store
from shop_dumps import write_dumps

pytest.register_assert_rewrite("page")


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("selenium")
    from page import start_chromium

    driver = start_chromium(int(os.environ.get("JSTRATA_LATE_MS", 0)))
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium, spawn):
    """Fails a test that leaves an error in the console. It closes before what `spawn` started."""
    from page import Page

    page = Page(chromium)
    yield page
    errors = page.console_errors()
    chromium.execute_script(
        "if (location.protocol == 'http:') localStorage.clear(), sessionStorage.clear()"
    )
    chromium.get("about:blank")
    page.console_errors()
    assert errors == []


@pytest.fixture(scope="session")
def shop_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    store = Store(folder / "jstrata.db")
    for service, path in write_dumps(folder).items():
        store.run("import", "--service", service, "--timezone", "UTC", path)
    return store


@pytest.fixture(scope="session")
def shop(shop_store):
    """Serves the history that shop_dumps.py describes."""
    command = [JSTRATA, "serve", "--db", shop_store.path]
    server = Server(command, shop_store.path.with_name("serve"))
    yield server
    assert server.stop() == 0, server.stderr
    server.kill()
