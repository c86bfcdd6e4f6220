"""One deployment on each database, whose inbox is empty when a test begins."""

import pytest

from tests.console.visitors import Visitor
from tests.inbox.office import Office


@pytest.fixture(scope="module")
def running(new_database):
    with Office.opened({"DATABASE_URL": new_database()}) as office:
        yield office


@pytest.fixture
def office(running):
    running.tidy()
    return running


@pytest.fixture
def owner(office):
    visitor = Visitor(office)
    visitor.sign_in()
    return visitor
