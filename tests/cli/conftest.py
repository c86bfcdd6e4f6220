import pytest

from tests.cli.project import Project


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as made:
        yield made


@pytest.fixture
def starter(project):
    project.run("init")
    return project


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The starter tools behind a tunnel's address, on a port that is not the default."""
    with Project(tmp_path_factory.mktemp("served")) as made:
        made.run("init")
        made.serve("--public-url", "https://tunnel.example.com/")
        yield made
