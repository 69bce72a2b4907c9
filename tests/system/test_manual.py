"""The manual quotes real messages, and names real files."""

import re

from harness.paths import SOURCE, VERSION


def page(name):
    return (SOURCE / f"man/{name}.md").read_text()


def test_each_troubleshooting_heading_is_part_of_a_message():
    code = "".join(path.read_text() for path in (SOURCE / "daemon").rglob("*.c"))
    messages = re.sub(r'"\s+"', "", code).replace('\\"', '"')
    headings = re.findall(r"^## (.*)", page("jstrata-troubleshooting.7"), re.M)
    patterns = {h: ".*".join(map(re.escape, h.split("..."))) for h in headings}
    assert len(headings) > 30
    assert [h for h, pattern in patterns.items() if not re.search(pattern, messages)] == []


def test_the_architecture_page_names_real_paths():
    paths = re.findall(r"`([\w.]+/[\w./-]*)`", page("jstrata-architecture.7"))
    assert len(paths) > 30
    roots = [SOURCE, SOURCE / "daemon"]
    missing = [path for path in paths if not any((root / path).exists() for root in roots)]
    # The release tarball has no .ci folder.
    assert [path for path in missing if not path.startswith(".ci/")] == []


def test_every_page_and_picture_is_linked_and_shipped():
    readme, makefile = ((SOURCE / name).read_text() for name in ("README.md", "Makefile.am"))
    pages = list((SOURCE / "man").glob("*.md"))
    assert [p.name for p in pages if f"(man/{p.name})" not in readme] == []
    assert [p.name for p in pages if f"man/{p.stem}" not in makefile] == []
    pictures = [link for p in pages for link in re.findall(r"!\[.*?\]\((.*?)\)", p.read_text())]
    assert pictures and all((SOURCE / "man" / link).exists() for link in pictures)


def test_the_package_and_the_manifests_have_this_version():
    service = SOURCE / "daemon/service"
    assert (service / "debian/changelog").read_text().startswith(f"jstrata ({VERSION})")
    manifests = "".join(path.read_text() for path in service.glob("kubernetes/*.yaml"))
    assert set(re.findall(r"image: localhost/jstrata:(.*)", manifests)) == {VERSION}
