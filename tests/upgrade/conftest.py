import io
import subprocess
import tarfile

import pytest

from tests.support.deployment import ROOT

RELEASE = "168dfc3"  # The last commit that wrote format 1.


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with that commit's code."""
    parts = ("connector", "webhooks", "app.py", "gunicorn.conf.py")
    archive = subprocess.run(["git", "archive", RELEASE, *parts], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy of the repository lacks commit {RELEASE}: git fetch --unshallow")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
