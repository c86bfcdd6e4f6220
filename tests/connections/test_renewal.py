"""Single-use refresh tokens, over four web processes and with no worker to renew them early."""

import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from connector.connections.oauth import NoToken
from tests.connections.steps import connect, health, owner_of, sign_in, tool_for
from tests.support.deployment import BIN, TOOL_TOKEN, Deployment, Process, free_port
from tests.support.waiting import until


@pytest.fixture(scope="module")
def deployment():
    with Deployment(workers=0) as running:
        yield running


@pytest.fixture
def signed_in(deployment, oauth):
    def make():
        name = connect(deployment, oauth.connection())
        tool = tool_for(deployment, name)
        assert "is signed in" in sign_in(owner_of(deployment), name)
        return name, tool

    return make


def answers(url):
    with contextlib.suppress(requests.RequestException):
        return requests.get(f"{url}/healthz", timeout=5).ok


@pytest.fixture(scope="module")
def urls(deployment):
    """Each process has a port of its own, so that each surely gets its share."""
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(3)]
    commands = [[BIN / "gunicorn", "app:app", "--bind", address] for address in addresses]
    with contextlib.ExitStack() as stack:
        for command in commands:
            stack.callback(Process(command, deployment.log, deployment.environment).start().kill)
        until(lambda: all(answers(f"http://{address}") for address in addresses), 60, 0.1)
        yield [deployment.url, *(f"http://{address}" for address in addresses)]


@pytest.mark.parametrize("end", ["expired", "refused with 401"])
def test_200_calls_over_four_processes_cause_one_refresh(urls, oauth, signed_in, end):
    oauth.life = 1 if end == "expired" else 3600
    _, tool = signed_in()
    oauth.life, oauth.token_delay = 3600, 0.5
    if end == "expired":
        until(lambda: time.time() > oauth.issued[0].ends)
    oauth.end_access_tokens()

    def call(number):
        headers = {"Authorization": f"Bearer {TOOL_TOKEN}"}
        url = f"{urls[number % 4]}/tools/{tool}"
        return requests.post(url, json={}, headers=headers, timeout=30).text

    with ThreadPoolExecutor(200) as pool:
        replies = list(pool.map(call, range(200)))

    assert [reply for reply in replies if "dana" not in reply] == []
    assert (len(oauth.asked("refresh_token")), oauth.reused, len(oauth.served)) == (1, 0, 200)


def test_a_kill_at_the_new_tokens_first_use_loses_no_sign_in(deployment, oauth, signed_in):
    _, tool = signed_in()
    oauth.end_access_tokens()
    oauth.life, oauth.on_api = 2, lambda: deployment.web.signal(signal.SIGKILL)
    with pytest.raises(requests.ConnectionError):
        deployment.call(tool)

    oauth.life, oauth.on_api = 3600, lambda: None
    deployment.web.kill()
    deployment.web.start()
    deployment.wait_until_ready()
    until(lambda: time.time() > oauth.issued[-1].ends)

    assert "dana" in deployment.call(tool).text
    assert (len(oauth.asked("refresh_token")), oauth.reused) == (2, 0)


def test_a_caller_who_gives_up_loses_no_rotated_token(deployment, oauth, signed_in):
    name, tool = signed_in()
    connections = deployment.host.connections
    connection = connections.require(name)
    oauth.token_delay = 0.3
    with pytest.raises(NoToken, match="No token came in time"):
        connections.tokens.replace(connection, connections.tokens.get(connection, 1), 0.05)
    connections.tokens.drain()
    oauth.end_access_tokens()

    until(lambda: "dana" in deployment.call(tool).text, interval=0.5)
    assert oauth.reused == 0


def test_a_sign_in_survives_a_lost_redis_and_is_in_a_backup(deployment, oauth, signed_in, tmp_path):
    name, tool = signed_in()
    oauth.end_access_tokens()
    assert "dana" in deployment.call(tool).text
    backup = tmp_path / "backup"
    assert deployment.cli("backup", str(backup)).returncode == 0
    deployment.redis.client.flushall()
    assert health(deployment, name).status == "working"

    with Deployment(workers=0) as restored:
        assert (done := restored.cli("restore", str(backup))).returncode == 0, done.stderr
        restored.redis.client.delete(*restored.redis.client.keys("vc:connection:*"))
        assert restored.cli("connections", "test", name).stdout == "The service gave a token.\n"
    assert (len(oauth.asked("refresh_token")), oauth.reused) == (2, 0)
