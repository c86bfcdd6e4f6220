"""After real calls that use every kind of secret, none is found where data rests or is shown."""

import json
import re
import sqlite3
import zlib
from contextlib import closing

import pytest

from tests.console.visitors import Visitor
from tests.privacy.echoes import ENCODINGS, b64
from tests.privacy.leaks import leaks
from tests.privacy.scene import PIN, SECRETS, played
from tests.support.hooks import listed, ok


@pytest.fixture(scope="module")
def scene():
    with played() as finished:
        yield finished


def redis_files(scene):
    """The append-only file holds every write that was ever made, also those since deleted."""
    return scene.files("*.aof")


def sql_files(scene):
    return scene.files("*.sqlite*")


def api(scene):
    host = scene.host
    paths = [
        "/runs?limit=100",
        "/runs?status=refused",
        "/calls",
        "/events?limit=100",
        "/connections",
    ]
    paths += [f"/runs/{run['id']}" for run in scene.runs()]
    paths += [f"/calls/{call['id']}" for call in listed(host, "/calls")]
    paths += [f"/subscriptions/{one['id']}/deliveries" for one in listed(host, "/subscriptions")]
    shown = [ok(host.api("GET", path)) for path in [*paths, "/subscriptions"]]
    # The API key reads back a definition that it saved itself, in order to edit it.
    tools = [tool for tool in listed(host, "/tools") if tool["name"] != "saved"]
    return json.dumps([*shown, *tools])


def console(scene):
    """Every page that links lead to, but for the forms in which a definition is edited."""
    visitor = Visitor(scene.host)
    assert visitor.sign_in().status_code == 303
    pages, pending = {}, ["/", "/runs?status=refused"]
    while pending:
        if (path := pending.pop()) not in pages:
            pages[path] = visitor.get(path).text
            links = re.findall(r'href="/console(/[^"?#]*)"', pages[path])
            pending += [link for link in links if not re.search(r"/edit$|^/static", link)]
    assert {f"/runs/{run['id']}" for run in scene.runs()} <= pages.keys()
    return "\n".join(pages.values())


def command_line(scene):
    [crash] = listed(scene.host, "/runs", tool="crash")
    commands = [("runs", "list", "--json"), ("runs", "show", crash["id"]), ("connections", "list")]
    return "".join(scene.host.cli(*command).stdout for command in commands)


# Each place, and something that it must hold, to show that the right thing was searched.
PLACES = {
    "Redis's files": (redis_files, "an-echo"),
    "the SQL database's files": (sql_files, "an-echo"),
    "the log": (lambda scene: scene.host.log.read_text(), "Using the key"),
    "the API": (api, "I owe twelve"),
    "the console": (console, "I owe twelve"),
    "the command line": (command_line, "HTTP 500"),
    "events": (lambda scene: json.dumps(scene.events()), "I owe twelve"),
    "the model's text": (lambda scene: "\n".join(scene.told.values()), "from-the-zap"),
}


@pytest.mark.parametrize("place", PLACES)
def test_no_secret_is_found(scene, place):
    read, expected = PLACES[place]
    content = read(scene)

    assert leaks({"expected": expected}, content)
    assert leaks(scene.secrets, content) == []


def test_the_real_values_reached_those_who_needed_them(scene):
    def sent(path):
        requests_sent = scene.upstream.received(path)
        return "".join(f"{got.target} {got.headers} {got.body}" for got in requests_sent)

    def found(content):
        return {line.partition(" (")[0] for line in leaks(scene.secrets, content)}

    assert found(sent("/api/v2/echo")) == {
        "PIN",
        "session token",
        "upstream key",
        "header key",
        "saved tool's key",
    }
    assert found(sent("/zap/")) == {"PIN", "Zap path", "callback URL", "later callback URL"}
    assert found(sent("/api/v2/login-echo")) == {"connection's password", "access token"}
    assert found(sent("/api/v2/no-token")) == {"client secret"}
    assert "invalid_client" in str(listed(scene.host, "/runs", tool="refused"))
    assert found(sent("/hooks/")) == {"hook path"}
    assert found(json.dumps(scene.vapi.dialled[0].variables)) == {"dial's PIN", "dial's token"}


def test_ordinary_results_are_unchanged(scene):
    [run] = listed(scene.host, "/runs", tool="plain")

    assert json.loads(scene.told["plain"].splitlines()[0]) == run["result"] == scene.plain
    assert "150" in scene.told["read-back"]
    transcript = ok(scene.host.api("GET", f"/calls/{scene.call.id}"))["transcript"]
    assert transcript == "user: It is ***. Again: ***. I owe twelve."


@pytest.mark.parametrize("secret", [PIN, SECRETS["upstream key"]])
def test_the_search_finds_a_secret_that_is_there(secret, tmp_path):
    planted = [encode(secret) for encode in ENCODINGS.values()]
    planted += [b64(f"{user}:{secret}") for user in ("ab", "abcde")]
    planted += [zlib.compress(f"<{secret}>".encode() * 9)]
    for number, value in enumerate(planted):
        path = tmp_path / f"{number}.sqlite"
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE kept AS SELECT '\"', ?, '\"'", [value])

        assert leaks({"secret": secret}, path.read_bytes()), value
