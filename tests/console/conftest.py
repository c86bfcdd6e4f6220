"""One deployment for the console's tests, with a few tools from a file."""

import pytest

from tests.console.visitors import Visitor, chromium
from tests.support.deployment import Deployment
from tests.support.upstream import Upstream

TOOLS = """
tools:
  order_status:
    description: Look up an order.
    kind: lookup
    parameters:
      order_id: string
      account: {sensitive: true, required: false}
    http:
      url: UPSTREAM/orders/{order_id}?api_key=typed-in-the-url
      headers: {X-Shop: typed-in-a-header, Authorization: "Bearer {secrets.SHOP}"}
    progress_messages:
      before: ["Checking {order_id}."]
      success: [Found it.]
    sound: typing-1
  book:
    description: Book a visit.
    parameters: {day: string}
    http: UPSTREAM/book
    deadline: 5
  slow:
    description: Miss the deadline.
    http: UPSTREAM/slow
    deadline: 0.2
"""


@pytest.fixture(scope="module")
def other_system():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="module")
def deployment(other_system):
    settings = {
        "TOOL_SECRET_SHOP": "the-shop-secret",
        "CONNECTOR_TIMEZONE": "Asia/Kolkata",
        "CONNECTOR_UNHEARD_SECONDS": "0.2",
    }
    tools = {"shop.yaml": TOOLS.replace("UPSTREAM", other_system.url)}
    with Deployment(tools, settings, webs=2) as running:
        yield running


@pytest.fixture
def owner(deployment):
    visitor = Visitor(deployment)
    assert visitor.sign_in().status_code == 303
    return visitor


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
