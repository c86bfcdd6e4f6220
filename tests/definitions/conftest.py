"""One deployment whose files serve several workspaces."""

import pytest

from tests.console.visitors import Visitor
from tests.support.deployment import Deployment
from tests.support.hooks import unique
from tests.support.upstream import Upstream

SHARED = """
workspace: [acme, zeta]
tools:
  vault: {description: Use a secret., kind: lookup, http: "UPSTREAM/vault?key={secrets.VAULT}"}
  own_vault:
    workspace: default
    description: Use a secret.
    kind: lookup
    http: "UPSTREAM/vault?key={secrets.VAULT}"
"""
PYTHON = '''
from datetime import datetime
from connector import secret, tool

@tool(name="when", kind="lookup")
def here(start: datetime):
    """Say a time."""
    return f"default {start:%z}"

@tool(name="when", kind="lookup", workspace="acme")
def there(start: datetime):
    """Say a time."""
    return f"acme {start:%z}"

@tool(kind="lookup", workspace=["default", "acme"])
async def whose():
    """Say whose secret it is."""
    return secret("VAULT").rpartition("-")[2]
'''


@pytest.fixture(scope="module")
def other_system():
    with Upstream() as server:
        server.on("/", {"id": 7})
        yield server


@pytest.fixture(scope="module")
def deployment(other_system):
    files = {"shared.yaml": SHARED.replace("UPSTREAM", other_system.url), "times.py": PYTHON}
    with Deployment(files, webs=2) as running:
        running.process.hosts.registry.add("acme", timezone="Asia/Tokyo")
        yield running


@pytest.fixture(scope="module")
def owner(deployment):
    visitor = Visitor(deployment)
    assert visitor.sign_in().status_code == 303
    return visitor


@pytest.fixture(scope="module")
def new_host(deployment):
    def new_host(**profile):
        name = unique("client").replace("_", "-")
        deployment.process.hosts.registry.add(name, **profile)
        return deployment.process.host(name)

    return new_host


@pytest.fixture(scope="module")
def call(deployment):
    def call(workspace, tool, arguments=None):
        token = deployment.process.host(workspace).settings.tool_tokens[0]
        headers = {"Authorization": f"Bearer {token}"}
        return deployment.call(tool, arguments, None, headers, path=f"/w/{workspace}/tools/{tool}")

    return call
