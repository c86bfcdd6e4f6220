"""Signing in, the throttle, cookies, CSRF, and what the rest of the host is spared."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from connector.admin import login
from connector.redis import keys
from tests.console.visitors import Visitor
from tests.support.deployment import ADMIN_PASSWORD, API_KEY, TOOL_TOKEN, Deployment
from webhooks.console.application import build_console
from webhooks.console.rules import Rule, rule_of


def some_value(argument):
    """One that the argument's converter takes."""
    if choices := re.match(r"<any\((\w+)", argument[0]):
        return choices[1]
    return "1" if argument[0].startswith("<int:") else "book"


def addresses(deployment, method):
    """Every page that takes `method`, apart from those that are open to all."""
    console = build_console()
    with console.app_context():
        return [
            re.sub("<.*?>", some_value, rule.rule)
            for rule in console.url_map.iter_rules()
            if method in rule.methods and rule_of(rule.endpoint) is not Rule.OPEN
        ]


@pytest.fixture(autouse=True)
def fresh_allowances(deployment):
    for key in deployment.redis.client.keys(f"{keys.LOGIN_TRIES}*"):
        deployment.redis.client.delete(key)


def from_address(address):
    return {"X-Forwarded-For": address}


def test_the_root_leads_to_the_sign_in_page(deployment):
    reply = requests.get(deployment.url, timeout=10)
    assert reply.url.startswith(f"{deployment.url}/console/login")
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert reply.headers["Cache-Control"] == "no-store"


def test_every_page_needs_a_login_and_no_other_secret_is_one(deployment):
    stranger = Visitor(deployment, {"Authorization": f"Bearer {API_KEY}"})
    for password in ("", API_KEY, TOOL_TOKEN, "pässword"):
        assert stranger.sign_in(password).status_code == 401
    for path in addresses(deployment, "GET"):
        assert stranger.get(path).headers["Location"].startswith("/console/login"), path
    assert {stranger.post(path).status_code for path in addresses(deployment, "POST")} == {401}


def test_every_change_needs_this_browsers_csrf_token(owner, deployment):
    for path in (*addresses(deployment, "POST"), "/login"):
        for token in ("", Visitor(deployment).token):
            reply = owner.post(path, {"csrf_token": token, "password": ADMIN_PASSWORD})
            assert (reply.status_code, "expired" in reply.text) == (400, True), path


@pytest.mark.parametrize(
    ("headers", "secure"),
    [
        ({}, False),
        ({"Host": "localhost:8000"}, False),
        ({"Host": "[::1]:8000"}, False),
        ({"Host": "voice.example.com"}, True),
        ({"Host": "127.0.0.1.example.com"}, True),
        ({"X-Forwarded-Proto": "https"}, True),
    ],
)
def test_cookies_are_secure_except_on_plain_loopback(deployment, headers, secure):
    cookies = Visitor(deployment, headers).sign_in().raw.headers.getlist("Set-Cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        flags = set(cookie.split("; "))
        assert {"HttpOnly", "Path=/console"} <= flags
        assert flags & {"SameSite=Lax", "SameSite=Strict"}
        assert ("Secure" in flags) is secure


@pytest.mark.parametrize(
    "wanted",
    [
        "https://example.com/console",
        "//example.com",
        "/\\example.com",
        "/console/../..//example.com",
        "/console@example.com",
        "/console/?a\r\nb",
    ],
)
def test_signing_in_never_leads_out_of_the_console(deployment, wanted):
    assert Visitor(deployment).sign_in(next=wanted).headers["Location"] == "/console/"


def test_signing_in_leads_back_to_the_page_that_was_wanted(deployment):
    visitor = Visitor(deployment)
    wanted = "/console/runs?status=failed"
    assert f'value="{wanted}"' in visitor.follow(visitor.get("/runs", status="failed"))
    assert visitor.sign_in(next=wanted).headers["Location"] == wanted


def test_a_guesser_is_stopped_on_every_process_and_stops_nobody_else(deployment):
    guesser = Visitor(deployment)

    def guess(number):
        # Only the last address is the proxy's own word.
        return guesser.sign_in("wrong", from_address(f"192.0.2.{number}, 203.0.113.9")).status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(guess, range(login.TRIES_FOR_ALL_STRANGERS + 20)))
    assert (set(statuses), statuses.count(401)) == ({401, 429}, login.TRIES_EACH)
    assert "Try again in" in guesser.sign_in(headers=from_address("203.0.113.9")).text
    assert Visitor(deployment, from_address("203.0.113.10")).sign_in().status_code == 303


def test_forged_addresses_run_out_but_a_known_browser_still_gets_in(deployment, owner):
    guesser = Visitor(deployment)
    guesser.cookies["connector_browser"] = "made.up"
    statuses = [
        guesser.sign_in("wrong", from_address(f"192.0.2.{number}")).status_code
        for number in range(login.TRIES_FOR_ALL_STRANGERS + 1)
    ]
    assert statuses[-1] == 429
    assert owner.sign_in().status_code == 303
    client = deployment.redis.client
    lives = [client.ttl(key) for key in client.keys(f"{keys.LOGIN_TRIES}*")]
    assert 0 < min(lives) <= max(lives) <= login.WINDOW_SECONDS


def test_a_copied_cookie_is_useless_after_signing_out(owner):
    copied = dict(owner.cookies)
    assert owner.post("/logout").status_code == 303
    owner.cookies = copied
    assert owner.get("/tools").status_code == 302


def test_a_form_that_outlived_its_login_can_be_sent_after_the_next(owner, deployment):
    deployment.redis.client.delete(*deployment.redis.client.keys(f"{keys.LOGIN}*"))
    form = {"csrf_token": owner.token, "name": "late", "description": "Hi."}
    form |= {"style": "reply", "reply": "Hello."}
    assert owner.post("/new-tool", form).status_code == 401
    owner.sign_in()
    assert owner.post("/new-tool", form).status_code == 303


def test_webhooks_have_no_session_and_still_fail_as_json(owner, deployment):
    reply = deployment.call("nothing", {}, cookies=owner.cookies)
    assert reply.json()["error"]["code"] == "unknown_tool"
    assert not {"Set-Cookie", "Vary", "Content-Security-Policy"} & set(reply.headers)


def test_a_new_password_ends_logins_and_a_lost_redis_is_a_page():
    with Deployment(workers=0) as deployment:
        owner = Visitor(deployment)
        owner.sign_in()
        assert "No worker is running" in owner.read("/")
        deployment.web.kill()
        deployment.environment["CONNECTOR_ADMIN_PASSWORD"] = "another-password-for-tests"
        deployment.web.start()
        deployment.wait_until_ready()
        assert owner.get("/").status_code == 302
        assert owner.sign_in("another-password-for-tests").status_code == 303

        deployment.redis.kill()
        reply = owner.get("/runs")
        assert reply.status_code == 503
        assert "<h1>Redis is unavailable</h1>" in reply.text
