"""One deployment and one Zapier runtime for all of these tests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import Deployment
from tests.support.upstream import Upstream
from tests.support.vendors import Vendors
from tests.zapier.runtime import Zapier

TOOLS = """
tools:
  open_ticket:
    description: Open a ticket.
    deadline: 20
    parameters:
      problem: string
      urgent: {type: boolean, default: false}
    zap: {}
  hurried:
    description: Ask a Zap that is slower than the caller's patience.
    deadline: 0.2
    zap: {}
  echo:
    description: Say it back.
    kind: lookup
    parameters: {words: string}
    reply: {words: "{words}"}
  order:
    description: Place an order.
    parameters:
      party: {type: integer, description: How many people.}
      sms: {type: boolean, default: true}
      wait: {required: false}
      area: {choices: [inside, terrace], required: false}
      tags: {type: list, required: false}
      address: {type: object, required: false, properties: {zip: string, city: string}}
      lines:
        type: list
        required: false
        items: {type: object, properties: {sku: string, count: integer}}
    http:
      url: "{secrets.SHOP}/orders"
      errors: {409: We are sold out.}
  order_and_pay:
    description: Place an order and pay for it.
    steps:
      - {id: order, http: "{secrets.SHOP}/orders"}
      - {id: payment, http: "{secrets.SHOP}/payments"}
"""


@pytest.fixture(scope="package")
def vendors():
    with Vendors("vapi", "ultravox") as mocks:
        yield mocks


@pytest.fixture(scope="package")
def shop():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="package")
def host(vendors, shop):
    settings = {
        "TOOL_SECRET_SHOP": shop.url,
        "CONNECTOR_CALL_POLL_SECONDS": "1",
        "CONNECTOR_UNHEARD_SECONDS": "1",
    }
    with Deployment({"tools.yaml": TOOLS}, vendors.environment | settings) as deployment:
        yield deployment


@pytest.fixture(scope="package")
def zapier(host):
    with Zapier(host.url) as runtime:
        yield runtime


@pytest.fixture
def orders(shop):
    """The shop, with nothing ordered yet."""
    shop.log.clear()
    shop.on("/orders", {"number": 4821})
    return shop


@pytest.fixture
def meanwhile():
    with ThreadPoolExecutor(500) as pool:
        yield pool.submit
