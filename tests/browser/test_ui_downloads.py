"""What the UI hands out arrives whole, and the tools that it is for can read it."""

import gzip

import pytest

from downloads import behind_nginx, download_heap_dump, over_tls
from harness.contained import Contained
from harness.java import java_command
from harness.needs import need_file
from harness.paths import SOURCE
from harness.sampling import SMALL


@pytest.mark.parametrize("start", [over_tls, behind_nginx])
def test_downloads_from_a_jvm_in_a_container(start, page, sample, spawn, store, tmp_path):
    jvm = Contained(spawn, java_command("Idle", flags=SMALL))
    server = start(sample, spawn, jvm, tmp_path)
    first_ms = store.wait_for("SELECT min(time_ms) FROM dumps")
    page.save_downloads_in(tmp_path)
    page.open(server, service="Idle", view="memory")
    heap = gzip.decompress(download_heap_dump(page, tmp_path).read_bytes())
    assert heap.startswith(b"JAVA PROFILE") and heap[-9] == 0x2C  # HEAP DUMP END
    assert jvm.temporary_files() == []

    page.open(server, service="Idle", at=first_ms, activity="all")
    page.click("Share")
    page.click("Collapsed stacks")
    assert "Idle.main" in page.downloaded(tmp_path, "Idle.collapsed.txt").read_text()


@pytest.mark.parametrize(
    "format_, total", [("speedscope", "9:00"), ("collapsed", "540,000"), ("pprof", "9:00")]
)
def test_speedscope_reads_the_export(format_, total, page, shop_store, tmp_path):
    """Discounts.apply has 540 of 1,800 seconds."""
    path = tmp_path / f"shop.{format_}"
    shop_store.run("export", "--service", "shop", "--format", format_, "-o", path)
    viewer = need_file(SOURCE / "web/node_modules/speedscope/dist/release/index.html")
    page.driver.get(viewer.as_uri())
    page.find("input[type=file]").send_keys(str(path))
    page.expect_text("body", "Sandwich")
    page.press("3")
    rows = page.until(lambda: [row for row in page.texts("tr") if "Discounts.apply" in row])
    assert rows[0].startswith(total) and "(30%)" in rows[0]
