import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from connector.settings import SECRET_NAMES, VENDORS
from tests.support.deployment import ROOT


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_requirements_txt_pins_what_pyproject_declares():
    itself, *lines = read("requirements.txt").splitlines()
    assert itself == "-e ."
    pinned = {}
    for line in lines:
        text, _, needed_by = line.partition("# via ")
        pin = Requirement(text.strip())
        [exact] = pin.specifier
        assert exact.operator == "==" and pin.url is None
        if "voice-connector" in needed_by:
            pinned[canonicalize_name(pin.name)] = exact.version
    declared = map(Requirement, tomllib.loads(read("pyproject.toml"))["project"]["dependencies"])
    wanted = {canonicalize_name(each.name): each.specifier for each in declared}
    assert pinned.keys() == wanted.keys(), "Run bin/lock."
    assert [name for name in wanted if pinned[name] not in wanted[name]] == [], "Run bin/lock."


def test_heroku_finds_one_lock_file_and_no_node_app():
    others = ("uv.lock", "poetry.lock", "Pipfile.lock", "runtime.txt", "package.json")
    assert [name for name in others if (ROOT / name).exists()] == []


def test_the_settings_page_has_every_setting():
    source = read("connector/settings.py")
    names = {*SECRET_NAMES, *re.findall(r'"((?:CONNECTOR|REDIS|HEROKU)_[A-Z_]+|PORT)"', source)}
    names |= {f"CONNECTOR_{name}" for name in re.findall(r'(?:number|count)\("(\w+)"', source)}
    names |= {vendor.upper() for vendor in VENDORS}
    assert "CONNECTOR_HISTORY_MB" in names
    page = read("docs/settings.md")
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []
