"""One deployment for all of these tests, with a greeting and a call log in its files."""

import pytest

from tests.support.deployment import Deployment
from tests.support.postgres import PostgresServer
from tests.support.upstream import Upstream
from tests.triggers.platforms import SECRETS

FILE = """
tools:
  find_customer:
    description: Find a customer.
    parameters: {phone: phone}
    kind: lookup
    http: {method: GET, url: "{secrets.CRM}/customers"}
  find_slowly:
    description: Find a customer, on a worker.
    parameters: {phone: phone}
    kind: action
    http: {url: "{secrets.CRM}/customers"}
  say_name:
    description: Say the caller's name.
    kind: lookup
    reply: "You are {name}."
  log_call:
    description: Log a call.
    parameters: {summary: string, pin: {required: false}}
    http: {url: "{secrets.CRM}/log"}

triggers:
  greet:
    on: call.incoming
    if: called == '+12025550100'
    tool: find_customer
    with: {phone: "{caller}"}
    variables: {name: "{result.name}", visits: "{result.visits}", code: "{result.pin}"}
    defaults: {name: there, code: none}
    agent_id: agent-1
  greet_slowly:
    on: call.incoming
    if: called == '+12025550101'
    tool: find_slowly
    with: {phone: "{caller}"}
    variables: {name: "{result.name}"}
    defaults: {name: there}
    agent_id: agent-2
  log:
    on: call.ended
    if: call.outcome == 'completed'
    tool: log_call
    with: {summary: "{call.summary}", pin: "{call.variables.pin}"}
"""


@pytest.fixture(scope="package")
def crm():
    with Upstream() as server:
        server.on("/log", {"id": 1})
        yield server


@pytest.fixture(scope="package")
def site(crm):
    """On PostgreSQL, which unlike SQLite can be made to hang for readers too."""
    with PostgresServer() as postgres:
        settings = {"TOOL_SECRET_CRM": crm.url, "DATABASE_URL": postgres.new_database(), **SECRETS}
        with Deployment({"tools.yaml": FILE}, settings) as deployment:
            deployment.postgres = postgres
            yield deployment
