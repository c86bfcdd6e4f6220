"""What the pages show, hide and do, over plain HTTP."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from connector.database.tables import deliveries
from connector.platforms.registry import PLATFORMS
from tests.console.visitors import hidden, saved_definition
from tests.support.deployment import TOOL_TOKEN, new_call_id
from tests.support.upstream import Respond
from tests.support.waiting import until

MARKUP = "<i onclick='x'>\"hi"
REPLY_TOOL = {"description": "Greet.", "style": "reply", "reply": "Hello."}


def told(deployment, reply):
    until(lambda: deployment.finished(reply).told)
    return deployment.run(reply)


def pages_about(run):
    return [f"/runs/{run.id}", f"/calls/{run.call}", f"/tools/{run.tool}", "/runs", "/calls"]


def older(page):
    link = re.search(r'rel="next" href="/console([^"]*)"', page)
    return link and link[1].replace("&amp;", "&")


@pytest.mark.parametrize("status", [200, 400])
def test_caller_and_upstream_text_stays_text(owner, deployment, other_system, status):
    other_system.on("/orders", Respond({MARKUP: MARKUP}, status))
    headers = {"X-Caller": MARKUP, "X-Call-Variables": json.dumps({MARKUP: MARKUP})}
    run = told(deployment, deployment.call("order_status", {"order_id": MARKUP}, MARKUP, headers))
    pages = [owner.read(path) for path in pages_about(run)]
    pages += [owner.read("/calls", q=MARKUP), owner.read("/tools", q=MARKUP)]
    pages += [owner.read("/runs", tool=MARKUP), owner.get("/runs/<i onclick>").text]
    pages.append(owner.post("/tools/order_status/try", {"argument.order_id": MARKUP}).text)
    for page in pages:
        assert "&lt;i onclick" in page
        assert "<i onclick" not in page


def test_sensitive_values_stay_masked(owner, deployment, other_system):
    other_system.on(
        "/orders", Respond({"token": "t-55512", "echo": "a-77319 the-shop-secret"}, 400)
    )
    arguments = {"order_id": "1", "account": "a-77319"}
    run = told(deployment, deployment.call("order_status", arguments, new_call_id()))
    pages = [owner.read(path) for path in pages_about(run)]
    typed = {f"argument.{name}": value for name, value in arguments.items()}
    pages.append(owner.post("/tools/order_status/try", typed | {"mode": "real"}).text)
    assert "***" in pages[0] and "cannot be replayed" in pages[0]
    assert not re.search("t-55512|a-77319|the-shop-secret|typed-in", "".join(pages))


@pytest.mark.parametrize("platform", [platform.name for platform in PLATFORMS])
def test_a_copy_sheet_shows_the_token_only_when_asked(owner, platform):
    path = f"/tools/book/connect?platform={platform}"
    sheet = owner.read(path)
    assert "Book a visit." in sheet and TOOL_TOKEN not in sheet
    assert TOOL_TOKEN in owner.post(path).text


def test_yaml_shows_typed_credentials_only_when_asked(owner):
    page = owner.read("/tools/order_status/yaml")
    assert "typed-in" not in page and "Bearer {secrets.SHOP}" in page
    page = owner.post("/tools/order_status/yaml").text
    assert "typed-in-the-url" in page and "typed-in-a-header" in page
    assert "the-shop-secret" not in page


def test_a_tool_from_a_file_is_read_only(owner, deployment):
    assert "cannot be changed" in owner.follow(owner.get("/tools/book/edit"))
    assert owner.post("/tools/book/edit", REPLY_TOOL).status_code == 409
    assert owner.post("/tools/book/delete").status_code == 409
    assert saved_definition(deployment, "book") is None


def test_creating_overwrites_nothing(owner, deployment):
    assert owner.post("/new-tool", REPLY_TOOL | {"name": "first"}).status_code == 303
    for name in ("first", "book"):
        reply = owner.post("/new-tool", REPLY_TOOL | {"name": name, "reply": "Another."})
        assert reply.status_code == 422
        assert 'id="name-error"' in reply.text and "Another." in reply.text
    assert saved_definition(deployment, "first")["reply"] == "Hello."


def test_an_edit_warns_before_it_undoes_a_later_one(owner, deployment):
    owner.post("/new-tool", REPLY_TOOL | {"name": "shared"})
    form = REPLY_TOOL | {"version": hidden(owner.read("/tools/shared/edit"), "version")}
    assert owner.post("/tools/shared/edit", form | {"reply": "Theirs."}).status_code == 303
    reply = owner.post("/tools/shared/edit", form | {"reply": "Mine."})
    assert reply.status_code == 409
    assert saved_definition(deployment, "shared")["reply"] == "Theirs."
    owner.post(
        "/tools/shared/edit", form | {"reply": "Mine.", "version": hidden(reply.text, "version")}
    )
    assert saved_definition(deployment, "shared")["reply"] == "Mine."
    assert "was deleted" in owner.follow(owner.post("/tools/shared/delete"))
    assert owner.get("/tools/shared").status_code == 404


def test_a_saved_tool_that_no_longer_builds_can_be_opened(owner, deployment):
    source = {"description": "Old.", "http": {"url": "https://example.com/{secrets.GONE}"}}
    deployment.save_unchecked("stale", source)
    assert "stale has a mistake" in owner.read("/tools")
    assert 'id="http.url-error"' in owner.read("/tools/stale/edit")
    assert "has a mistake" not in owner.follow(owner.post("/tools/stale/delete"))


def test_a_try_runs_an_action_only_when_told_to(owner, other_system):
    other_system.on("/book", {"booking": "B-1"})
    before = len(other_system.received("/book"))
    form = {"argument.day": "Monday", "call_id": new_call_id()}
    assert "a faked result" in owner.post("/tools/book/try", form).text
    assert "a faked failure" in owner.post("/tools/book/try", form | {"mode": "failure"}).text
    assert "Nothing was run" in owner.post("/tools/book/try", form | {"variables": "{oops"}).text
    assert len(other_system.received("/book")) == before
    assert "B-1" in owner.post("/tools/book/try", form | {"mode": "real"}).text


@pytest.mark.parametrize(
    ("choices", "heard", "unheard"),
    [
        ({}, "Checking 7.", "keeps talking"),
        ({"agent_spoke": "on"}, "Found it.", "Checking 7."),
        ({"model": "speech_to_speech"}, "keeps talking", "Found it."),
    ],
)
def test_a_try_follows_the_listener(owner, choices, heard, unheard):
    page = owner.post("/tools/order_status/try", {"argument.order_id": "7", **choices}).text
    assert heard in page and unheard not in page


def test_a_refused_request_is_in_the_story_at_the_local_time(owner, deployment):
    run = told(deployment, deployment.call("book", {}, new_call_id()))
    local = datetime.fromtimestamp(run.created / 1000, ZoneInfo("Asia/Kolkata"))
    for path in (f"/calls/{run.call}", "/tools/book"):
        page = owner.read(path)
        assert "day is missing" in page and f", {local:%H:%M:%S}</time>" in page


def test_an_unknown_run_is_found_settled_and_replayed_once(owner, deployment, other_system):
    other_system.on("/book", Respond("down", 500), {"booking": "B-2"})
    run = told(deployment, deployment.call("book", {"day": "Friday"}, new_call_id()))
    assert "Unknown outcomes (1)" in owner.read("/")
    assert run.id in owner.read("/runs", status="unknown", tool="book")
    assert run.id not in owner.read("/runs", status="failed")
    assert "Did it go through?" in owner.follow(owner.get("/calls", q=f" {run.id} "))
    assert owner.post(f"/runs/{run.id}/replay").status_code == 409

    settled = owner.post(
        f"/runs/{run.id}/settle", {"status": "failed", "note": "Not in the diary."}
    )
    assert "Not in the diary." in owner.follow(settled)
    assert "Unknown outcomes (" not in owner.read("/")
    [later] = {owner.post(f"/runs/{run.id}/replay").headers["Location"] for _ in range(2)}
    assert deployment.finished(later.rpartition("/")[2]).outcome.data == {"booking": "B-2"}


def test_unheard_results_and_missing_call_ids_need_a_person(owner, deployment, other_system):
    other_system.on("/slow", Respond({"late": "answer"}, delay=0.6))
    reply = deployment.call("slow", {})
    until(lambda: deployment.run(reply).was_heard is False)
    page, run_id = owner.read("/?period=week"), deployment.run(reply).id
    assert "Callers to ring back" in page and "1 request to slow with no call id" in page
    assert run_id in owner.read("/runs", status="unheard")
    owner.follow(owner.post(f"/runs/{run_id}/rung-back"))
    until(lambda: run_id not in owner.read("/runs", status="unheard"))


def test_paging_shows_each_call_and_run_once(owner, deployment, other_system):
    other_system.on("/orders", {"state": "shipped"})
    caller = {"X-Caller": "+12025550177"}
    replies = [deployment.call("order_status", {"order_id": 1}, f"p{n}", caller) for n in range(60)]
    runs = [told(deployment, reply) for reply in replies]
    for path, wanted in (
        ("/calls?q=202-555-0177", [run.call for run in runs]),
        ("/calls?status=open&platform=flowbot", [run.call for run in runs]),
        ("/runs?status=succeeded&tool=order_status", [run.id for run in runs]),
    ):
        seen = []
        while path:
            page = owner.read(path)
            seen += re.findall(r'class="cover" href="/console/\w+/(\w+)"', page)
            path = older(page)
        assert sorted(found for found in seen if found in wanted) == sorted(wanted)
    assert "Nothing matches" in owner.read("/calls", q="202-555-0177", platform="vapi")


def test_a_delivery_shows_its_attempts_and_is_sent_again(owner, deployment, other_system):
    other_system.on("/listener", Respond("busy", 503, {"Retry-After": "3000"}), {})
    wanted = {"url": f"{other_system.url}/listener/private-path", "events": ["run.succeeded"]}
    subscription = deployment.api("POST", "/subscriptions", wanted).json()
    other_system.on("/orders", {"state": "shipped"})
    deployment.call("order_status", {"order_id": "1"}, new_call_id())
    path = f"/zaps/{subscription['id']}"
    until(lambda: "HTTP 503" in owner.read(path))
    pages = owner.read("/zaps") + owner.read(path)
    assert "1 waiting" in pages
    assert "private-path" not in pages and subscription["secret"] not in pages

    owner.follow(owner.post(f"{path}/redeliver", {"delivery": hidden(pages, "delivery")}))
    until(lambda: "HTTP 200" in owner.read(path))
    first, second = other_system.received("/listener")
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert "No Zap is listening" in owner.follow(owner.post(f"{path}/delete"))


@pytest.mark.parametrize(
    "path",
    ["/nothing", "/tools/nothing", "/runs/run_0", "/calls/0", "/zaps/sub_0", "/runs?status=odd"],
)
def test_what_is_missing_is_a_page(owner, path):
    reply = owner.get(path)
    assert (reply.status_code, "<h1>Not found</h1>" in reply.text) == (404, True)


@pytest.mark.parametrize("path", ["/tools", "/calls", "/runs", "/zaps", "/zaps/dead"])
def test_an_odd_query_breaks_no_list(owner, path):
    for cursor in ("-1", "\x00(", "9" * 40):
        reply = owner.get(path, cursor=cursor, _external="1", endpoint="x")
        if path in ("/tools", "/zaps"):
            assert reply.status_code == 200
        else:
            assert (reply.status_code, "Start again without it" in reply.text) == (422, True)


def test_an_event_that_was_given_up_on_needs_a_person(owner, deployment, other_system):
    other_system.on("/broken", Respond("busy", 503, {"Retry-After": "3000"}))
    wanted = {"url": f"{other_system.url}/broken", "events": ["run.succeeded"]}
    path = f"/zaps/{deployment.api('POST', '/subscriptions', wanted).json()['id']}"
    other_system.on("/orders", {"state": "shipped"})
    deployment.call("order_status", {"order_id": "1"}, new_call_id())
    until(lambda: "HTTP 503" in owner.read(path))
    delivery = hidden(owner.read(path), "delivery")
    deployment.sql(deliveries.update().where(deliveries.c.id == delivery).values(since=0, tries=30))
    owner.post(f"{path}/redeliver", {"delivery": delivery})
    until(lambda: "Gave up" in owner.read("/zaps/dead"))
    assert "Zaps that are down (1)" in owner.read("/")

    other_system.on("/broken", {})
    assert "Sending 1 event again" in owner.follow(owner.post(f"{path}/redeliver"))
    until(lambda: "HTTP 200" in owner.read(path))
    assert "Nothing was given up on" in owner.read("/zaps/dead")


def test_a_real_try_tells_no_zap_of_a_call(owner, deployment, other_system):
    other_system.on("/book", {"confirmation": "B-1"})
    other_system.on("/calls-hook", {})
    wanted = {"url": f"{other_system.url}/calls-hook", "events": ["call.started"]}
    subscription = deployment.api("POST", "/subscriptions", wanted).json()

    form = {"argument.day": "Monday", "mode": "real", "call_id": "a-trial"}
    assert "B-1" in owner.post("/tools/book/try", form).text
    deployment.call("book", {"day": "Monday"}, "a-real-call")

    [event] = until(lambda: other_system.received("/calls-hook"))
    assert event.json["data"]["platform_call_id"] == "a-real-call"
    deployment.api("DELETE", f"/subscriptions/{subscription['id']}")
