import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import requests

from tests.cli.project import Project
from tests.support.deployment import BIN

INSTALL_SECONDS = 600


@pytest.fixture
def wheel(repository, tmp_path):
    """Built by way of the source distribution, as a release is."""
    subprocess.run([BIN / "uv", "build", "-q", "-o", tmp_path / "dist", repository], check=True)
    [built] = (tmp_path / "dist").glob("*.whl")
    return built


@pytest.fixture
def git_url(repository):
    return f"git+{repository.as_uri()}"


def test_the_wheel_has_every_script_migration_and_recipe(wheel, repository):
    patterns = ("connector/**/*.lua", "connector/database/migrations/**/*.py")
    patterns += ("connector/recipes/**/*.yaml", "webhooks/**/*.html")
    with zipfile.ZipFile(wheel) as built:
        for pattern in patterns:
            wanted = {file.relative_to(repository).as_posix() for file in repository.glob(pattern)}
            assert wanted and wanted <= set(built.namelist())


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_init_and_serve_work_outside_the_checkout(source, install, tmp_path, request):
    programs = install(request.getfixturevalue(source))
    with Project(tmp_path / "business", programs / "connector") as project:
        project.run("init")
        assert "zap-new-lead" in project.run("add").stdout
        server = project.serve()
        head, body = server.curl()
        assert "X-FlowbotAI-Agent-Reaction: speaks" in head
        assert "115 dollars" in body["result"]
        assert server.call("save_note", {"note": "a"}).json()["agent_reaction"] == "listens"
        assert "password" in requests.get(f"{server.url}/console", timeout=10).text.lower()
        assert server.stop() == 0


def machine_without_redis(folder):
    """A PATH with all the usual programs but Redis, and a stand-in for apt that adds it."""
    folder.mkdir()
    redis = shutil.which("redis-server") or shutil.which("valkey-server")
    scripts = {
        "apt-get": f'case "$*" in install*redis-server) ln -s "{redis}" "{folder}";; esac',
        "sudo": 'exec "$@"',
        "python3": f'exec "{sys.executable}" "$@"',
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    for place in map(Path, os.get_exec_path()):
        for program in place.glob("*") if place != BIN else ():
            link = folder / program.name
            if not (program.name.startswith(("redis", "valkey")) or os.path.lexists(link)):
                link.symlink_to(program)
    return str(folder)


def test_bin_run_sets_a_fresh_clone_up_once_and_prints_a_curl_line_that_works(clone, tmp_path):
    path = machine_without_redis(tmp_path / "programs")
    with Project(clone) as project:
        first = project.serve(command=["bin/run"], timeout=INSTALL_SECONDS, PATH=path)
        assert "Installing redis-server" in first.output
        head, body = first.curl()
        assert "X-FlowbotAI-Agent-Reaction: speaks" in head
        assert body["responseType"] == "tool-response"
        project.program = clone / ".venv/bin/connector"
        assert "10 tools" in project.run("check").stdout
        assert first.stop() == 0

        assert "Installing" not in project.serve(command=["bin/run"], PATH=path).output
    changes = subprocess.check_output(["git", "status", "--short"], cwd=clone, text=True)
    assert [line for line in changes.splitlines() if not line.endswith(".log")] == []
