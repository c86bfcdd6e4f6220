import pytest

from tests.support.deployment import Deployment
from tests.tables.shop import FILES


@pytest.fixture(scope="module")
def shop(new_database):
    with Deployment(FILES, {"DATABASE_URL": new_database()}) as deployment:
        deployment.own_tools = (deployment.folder / "tools",)
        yield deployment
