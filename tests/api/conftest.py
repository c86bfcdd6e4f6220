"""One deployment for the API's tests. Each reply that it gives must match its own document."""

import pytest
import schemathesis
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support.deployment import Deployment
from tests.support.vendors import Vendors

FILE_TOOLS = """
tools:
  from_a_file:
    description: Look up an account.
    kind: lookup
    parameters:
      code: {sensitive: true, default: default-code, choices: [default-code]}
    http:
      url: http://127.0.0.1:9/hidden-path
      headers: {X-Key: hidden-header, X-Other: "{secrets.SHOP}"}
"""


class Documented(Deployment):
    document = None

    def api(self, method, path, *arguments, **options):
        reply = super().api(method, path, *arguments, **options)
        self.document = self.document or schemathesis.openapi.from_dict(
            super().api("GET", "/openapi.json").json()
        )
        operation = self.document.find_operation_by_path(method, f"/api/v1{path.split('?')[0]}")
        if operation:
            values = {parameter.name: "any" for parameter in operation.path_parameters}
            case = operation.Case(path_parameters=values)
            case.validate_response(reply, checks=[response_schema_conformance])
        return reply


@pytest.fixture(scope="package")
def api_vendors():
    with Vendors("vapi", "flowbot") as mocks:
        yield mocks


@pytest.fixture(scope="package")
def host(api_vendors):
    environment = api_vendors.environment | {"TOOL_SECRET_SHOP": "the-shop-secret"}
    with Documented({"tools.yaml": FILE_TOOLS}, environment, webs=2) as deployment:
        yield deployment
