import shutil
import subprocess
import sys

import pytest

from tests.support.deployment import BIN, ROOT

SHIPPED = (
    *("connector", "webhooks", "bin", "examples", "app.py", "gunicorn.conf.py", "README.md"),
    *("Procfile", "app.json", "pyproject.toml", "requirements.txt", ".gitignore"),
)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the product as it is in the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, symlinks=True)
        else:
            shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    commit = (*author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy")
    for arguments in (("init",), ("add", "."), commit):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def clone(repository, tmp_path):
    subprocess.run(["git", "clone", "--quiet", repository, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


@pytest.fixture
def install(tmp_path):
    """Installs into a new environment, and gives the folder of its programs."""

    def install(*arguments, cwd=tmp_path):
        environment = tmp_path / "environment"
        subprocess.run([BIN / "uv", "venv", "-q", "-p", sys.executable, environment], check=True)
        command = [BIN / "uv", "pip", "install", "-q", "-p", environment, *arguments]
        subprocess.run(command, cwd=cwd, check=True)
        return environment / "bin"

    return install
