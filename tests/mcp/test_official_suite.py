"""The protocol's own conformance suite, pinned in suite/, against a running deployment."""

import json
import subprocess

import pytest
import requests

from tests.support.deployment import ROOT, TOOL_TOKEN, Deployment
from tests.support.upstream import Respond, Upstream
from tests.support.vendors.mcp import NEW, OLD

# The suite calls these by name.
TOOLS = """
tools:
  test_simple_text: {description: Give a text., kind: lookup, reply: A text.}
  test_logging_tool: {description: Give a text., kind: lookup, reply: A text.}
  test_streaming_elicitation: {description: Ask first., confirm: true, reply: Done.}
  test_error_handling: {description: Fail., kind: lookup, steps: [{fail: It never works.}]}
  test_tool_with_progress:
    description: Take a while.
    kind: lookup
    deadline: 25
    progress_messages: {before: One moment.}
    http: UPSTREAM/slow
"""
# The other scenarios need prompts, resources, logging, sampling, questions, media or sessions.
IN_BOTH = ("tools-list", "tools-call-simple-text", "tools-call-error", "tools-call-with-progress")
IN_BOTH += ("dns-rebinding-protection",)
SCENARIOS = {
    OLD: (*IN_BOTH, "server-initialize", "ping"),
    NEW: (
        *IN_BOTH,
        *("server-stateless", "http-header-validation", "caching", "server-sse-multiple-streams"),
    ),
}
# Checks in those scenarios that need prompts, resources, or a tool that asks something of a client.
NOT_OFFERED = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


@pytest.fixture(scope="module")
def address():
    """The suite cannot send a token, so it talks to a relay that adds one."""
    with Upstream() as relay:
        tools = {"tools.yaml": TOOLS.replace("UPSTREAM", relay.url)}

        def with_token(request):
            headers = {**request.headers, "Authorization": f"Bearer {TOOL_TOKEN}"}
            url = f"{deployment.url}/mcp"
            reply = requests.request(
                request.method, url, data=request.body, headers=headers, timeout=60
            )
            kind = {"Content-Type": reply.headers["Content-Type"]}
            return Respond(reply.content, reply.status_code, kind)

        relay.on("/slow", Respond({"done": True}, delay=4))
        relay.on("/mcp", with_token)
        with Deployment(tools) as deployment:
            yield f"{relay.url}/mcp"


@pytest.mark.parametrize("version", SCENARIOS)
def test_every_check_of_what_a_tools_only_server_offers_passes(address, version, tmp_path):
    options = ["--url", address, "--spec-version", version, "--suite", "all", "-o", tmp_path]
    command = [ROOT / "bin" / "mcp-conformance", "server", *options]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900)

    failed = {}
    for scenario in SCENARIOS[version]:
        reports = list(tmp_path.glob(f"server-{scenario}-2*/checks.json"))
        assert len(reports) == 1, (scenario, ran.stderr[-2000:])
        checks = json.loads(reports[0].read_text("utf-8"))
        assert any(check["status"] == "SUCCESS" for check in checks), scenario
        wrong = (check for check in checks if check["status"] in ("FAILURE", "WARNING"))
        failed |= {check["id"]: check.get("errorMessage") for check in wrong}
    assert failed.keys() == (NOT_OFFERED if version == NEW else set()), failed
