import pytest

from connector.workspaces.definitions import Key
from tests.calendars.diary import PROVIDERS, Diary, connect
from tests.calendars.google import Google
from tests.calendars.microsoft import Microsoft
from tests.support.deployment import Deployment


@pytest.fixture(scope="package")
def mocks():
    with Google() as google, Microsoft() as microsoft:
        yield {"google": google, "microsoft": microsoft}


@pytest.fixture(scope="package")
def deployment(mocks):
    with Deployment() as running:
        connect(running, mocks)
        yield running


@pytest.fixture
def make(deployment, mocks):
    """Makes a calendar. The test fails if a mock saw its contract broken."""
    made = []

    def make_one(provider="built-in", **keys):
        made.append(Diary(deployment, provider, mocks.get(provider), **keys))
        return made[-1]

    yield make_one
    # Or every later call would fetch their busy times.
    remote = {Key("calendar", each.name): None for each in made if each.mock}
    deployment.host.library.change(remote, "a test")
    for mock in mocks.values():
        faults, mock.faults = mock.faults, []
        assert not faults, faults[0]


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def diary(make, provider):
    return make(provider)
