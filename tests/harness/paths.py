import os
import re
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
VERSION = re.search(r"AC_INIT.*\[(.*)\]", (SOURCE / "configure.ac").read_text())[1]
FIXTURES = SOURCE / "tests/fixtures"
BUILD = Path(os.environ.get("JSTRATA_BUILD", SOURCE / "build"))
JSTRATA = BUILD / "jstrata"
CLASSES = Path(tempfile.gettempdir(), f"jstrata-classes-{os.getuid()}")
# Where .ci/install puts what Debian lacks: jdk8, jdk11, jdk21, jdk25 and go.
TOOLS = Path(os.environ.get("JSTRATA_TOOLS", "/opt/jstrata-ci"))
