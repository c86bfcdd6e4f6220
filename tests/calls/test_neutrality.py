"""The engine decides the same way for every platform, so it names none."""

import pytest

from connector.platforms.registry import PLATFORMS
from tests.support.deployment import ROOT

NAMES = {name.lower() for platform in PLATFORMS for name in (platform.name, platform.title)}
NAMES -= {"mcp"}  # A protocol, which tools speak too.


@pytest.mark.parametrize("pattern", ["runs/**/*.py", "speech/**/*.py", "calls/*.py", "**/*.lua"])
def test_no_vendor_is_named_in_the_engine(pattern):
    texts = {file: file.read_text("utf-8").lower() for file in (ROOT / "connector").glob(pattern)}
    assert texts
    assert [(file.name, name) for file in texts for name in NAMES if name in texts[file]] == []
