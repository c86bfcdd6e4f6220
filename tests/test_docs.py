"""Runs the examples in the README and the docs, as they are written."""

import json
import re
import subprocess
import textwrap

import pytest

from connector.model import Answer, AnswerStatus, Reaction
from connector.outbound.client import Client
from connector.platforms.base import Inbound
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.tool import Origin
from tests.support.deployment import ROOT, Deployment
from tests.support.replies import data, result, status
from tests.support.upstream import Upstream
from tests.support.vendors import Vendors
from tests.support.waiting import until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TICKET = (
    "tools:\n  create_ticket: {description: Open one., parameters: {summary: string}, reply: T-1}"
)


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [block for kind, block in found if kind == language]


@pytest.fixture(scope="module")
def shop():
    with Upstream() as server:
        server.on("/orders/", {"status": "shipped", "eta": "2027-03-09"})
        server.on("/hooks/", {})
        yield server


@pytest.fixture(scope="module")
def host(shop):
    speech, *prompts = blocks("docs/speech.md", "yaml")
    lookup, *others = blocks("docs/python-tools.md", "python")
    tools = {
        "readme.yaml": blocks("README.md", "yaml")[0],
        "speech.yaml": speech.replace("https://shop.example.com", shop.url),
        "lookup.py": lookup.replace("def order_status", "def python_order_status"),
        "others.py": "\n".join(others),
        "ticket.yaml": TICKET,
    }
    for number, prompt in enumerate(prompts):
        head = f"tools:\n  prompt_{number}:\n    description: Late.\n    reply: {{days_late: 2}}\n"
        tools[f"prompt_{number}.yaml"] = head + textwrap.indent(prompt, "    ")
    with Vendors("vapi") as vendors, Deployment(tools, vendors.environment) as deployment:
        yield deployment


def shell(host, shop, command):
    for written in ("http://127.0.0.1:8000", "https://host.example.com", "$HOST"):
        command = command.replace(written, host.url)
    command = command.replace("https://crm.example.com", shop.url)
    assert "example.com" not in command
    done = subprocess.run(
        ["sh", "-c", command], env=host.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readmes_first_tool_is_short_and_answers_as_shown(host, shop):
    command, *shown = blocks("README.md", "console")[0].splitlines()

    printed = shell(host, shop, command.removeprefix("$ ")).splitlines()

    assert len(blocks("README.md", "yaml")[0].splitlines()) < 10
    assert set(shown) <= set(printed)


def test_the_speech_examples_say_what_the_page_shows(host):
    reply = host.call("order_status", {"order_id": "1042"})

    assert result(reply) == blocks("docs/speech.md", "")[0].strip()
    assert result(host.call("prompt_0")).endswith("Greet them by name.")
    assert result(host.call("prompt_1")).endswith("Offer a text update. Apologise for the delay.")


def test_the_python_examples_run(host):
    callback = host.call("request_callback", {"when": "tomorrow 2pm", "caller": "2025550142"})

    assert data(host.call("python_order_status", {"order_id": 1001})) == {"status": "shipped"}
    assert status(host.call("python_order_status", {"order_id": 1})) == "failed"
    assert data(callback)["phone"] == "+12025550142"
    assert data(host.call("price_stay", {"arrival": "2027-03-12", "nights": 2})) == {"dollars": 280}


def test_the_api_and_event_examples_run(host, shop):
    run = json.loads(shell(host, shop, blocks("docs/api.md", "sh")[0]))
    subscription = json.loads(shell(host, shop, blocks("docs/events.md", "sh")[0]))
    host.call("python_order_status", {"order_id": 2})
    [delivery, *_] = until(lambda: shop.received("/hooks/"))

    class Request:
        headers = delivery.headers

        def get_data(self):
            return delivery.body

    names = {"secret": subscription["secret"], "request": Request()}
    exec(blocks("docs/events.md", "python")[0], names)
    assert names["event"]["type"] == "run.failed"
    assert host.finished(run["id"]).outcome.data == "T-1"


def test_the_call_example_is_accepted(host, shop):
    call = json.loads(shell(host, shop, blocks("docs/calls.md", "sh")[0]))

    assert (call["to"], call["reference"]) == ("+12025550142", "lead-1042")


def test_the_example_platform_parses_renders_and_exports():
    names, settings = {}, Settings()
    exec(blocks("docs/adding-a-platform.md", "python")[0], names)
    acme = names["Acme"](settings, Client())
    source = {"description": "Hours.", "reply": "Open."}
    tool = build_tool("hours", source, origin=Origin.FILE, settings=settings)

    [request] = acme.parse(Inbound({"X-Call-Id": "7"}, b"{}"), "hours")
    reply = acme.render([(request, Answer(AnswerStatus.SUCCEEDED, Reaction.SPEAKS, "Open."))])

    assert "Open." in json.dumps(reply.body)
    assert acme.export([tool], token=None).document[0]["url"].endswith("/acme/tools/hours")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
