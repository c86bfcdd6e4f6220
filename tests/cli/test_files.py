import codecs
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.cli import COMMANDS
from connector.cli.terminal import one_line

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
GREETING = """tools:
  greet:
    description: Saluda a 客.
    kind: lookup
    parameters:
      name: string
    reply: ¡Hola {name}, 你好!
"""


def test_help_lists_every_command_without_loading_the_engine(project):
    listed = project.run("--help").stdout
    assert all(f"  {name} " in listed for name in COMMANDS)
    probe = "import sys, connector.cli; print({'redis', 'marshmallow', 'rq'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_init_writes_tools_that_pass_check(starter):
    listed = starter.run("check").stdout
    assert ["quote_cleaning", "lookup"] in [line.split()[:2] for line in listed.splitlines()]
    assert listed.endswith("10 tools, no mistakes.\n")


def test_init_never_overwrites(project):
    project.write("tools/notes.py", "# mine")
    assert "Kept tools/notes.py" in project.run("init").stdout
    assert (project.folder / "tools/notes.py").read_text() == "# mine"
    assert (project.folder / "tools/cleaning.yaml").exists()


def test_init_names_a_folder_that_it_cannot_make(project):
    project.write("file", "")
    assert "file/tools: Not a directory" in project.run("init", "file/tools", status=1).stderr


def test_check_lists_every_mistake_with_file_and_line(project):
    project.write("a.yaml", GREETING.replace("kind:", "knd:"))
    project.write("b.py", "\nimport missing_package\n")
    first, second = project.run("check", "a.yaml", "b.py", status=1).stderr.splitlines()
    assert first == "a.yaml:4: tool 'greet', knd: Unknown key. Did you mean 'kind'?"
    assert second.startswith("b.py:2: It cannot be imported")


def test_check_fails_when_there_is_nothing_to_check(project):
    assert "no tools in tools" in project.run("check", status=1).stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CONNECTOR_TIMEZONE", "Mars/Base"),
        ("PORT", "eighty"),
        ("REDIS_URL", "localhost:6379"),
    ],
)
def test_a_wrong_setting_is_one_line_that_names_it(starter, name, value):
    [line] = starter.run("check", status=1, **{name: value}).stderr.splitlines()
    assert name in line


def test_a_file_with_a_bom_and_crlf_reads_like_the_clean_one(project):
    project.write("tools/greet.yaml", GREETING)
    clean = project.run("export", "vapi").stdout
    project.write("tools/greet.yaml", codecs.BOM_UTF8 + GREETING.replace("\n", "\r\n").encode())
    assert project.run("export", "vapi").stdout == clean
    assert project.serve().call("greet", {"name": "Zoë"}).json()["result"] == "¡Hola Zoë, 你好!"


def test_other_scripts_survive_an_ascii_locale(project):
    project.write("tools/greet.yaml", GREETING)
    assert "¡Hola Zoë, 你好!" in project.run("try", "greet", "name=Zoë", **ASCII_LOCALE).stdout
    assert "Saluda a 客." in project.run("export", "vapi", **ASCII_LOCALE).stdout


def test_a_locale_that_lacks_a_script_gets_escapes_and_whole_json(project):
    project.write("tools/greet.yaml", GREETING.replace("¡", ""))
    shown = project.run("try", "greet", "name=A", PYTHONIOENCODING="latin-1").stdout
    assert "Hola A, \\u4f60\\u597d!" in shown
    exported = project.run("export", "vapi", PYTHONIOENCODING="latin-1").stdout
    assert "Saluda a 客." in json.dumps(json.loads(exported), ensure_ascii=False)


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_no_text_can_steer_the_terminal_or_start_a_line(text):
    shown = one_line(text)
    assert len(shown.splitlines()) <= 1
    assert not {"\x1b", "\x9b", "\x07", "\x08", "\u202e"} & set(shown)
    if text.isprintable():
        assert shown == text


def test_check_shows_a_warning_with_its_line_and_still_passes(project):
    project.write("a.yaml", GREETING.replace("{name}", "{nmae}"))
    shown = project.run("check", "a.yaml").stdout
    assert "Warning: a.yaml:7: tool 'greet', reply: There is no parameter 'nmae'" in shown
    assert shown.endswith("1 tool, no mistakes, 1 warning.\n")
