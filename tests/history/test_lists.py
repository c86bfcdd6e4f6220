"""Filters, searches and downloads, through the API and the command, on both databases."""

import csv
import io
import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.calls.site import Site
from tests.console.visitors import Visitor
from tests.support.deployment import new_call_id
from tests.support.upstream import Respond
from tests.support.waiting import until

ZONE = ZoneInfo("Asia/Kolkata")
TOOLS = """
tools:
  look: {description: A., kind: lookup, parameters: {note: string}, reply: "{note}"}
  bulk: {description: B., kind: lookup, parameters: {note: string}, reply: "{note}"}
  book: {description: C., parameters: {path: string}, http: "UPSTREAM/{path}"}
"""


@pytest.fixture(scope="module")
def site(new_database):
    settings = {"DATABASE_URL": new_database(), "CONNECTOR_TIMEZONE": ZONE.key}
    with Site({"tools.yaml": TOOLS}, settings) as running:
        running.upstream.on("/refuses", Respond("no", 422))
        running.upstream.on("/breaks", Respond("down", 500))
        yield running


@pytest.fixture
def owner(site):
    visitor = Visitor(site.deployment)
    visitor.sign_in()
    return visitor


def run(site, tool, call_id=None, **arguments):
    return site.deployment.finished(site.deployment.call(tool, arguments, call_id)).id


def get(site, path, **query):
    site.deployment.process.archiver.catch_up()
    return site.deployment.api("GET", path, params=query)


def ids(site, path="/runs", **query):
    """From every page."""
    found, cursor = [], ""
    while cursor is not None:
        reply = get(site, path, cursor=cursor, **query)
        assert reply.status_code == 200, reply.text
        found += [item["id"] for item in reply.json()["data"]]
        cursor = reply.json()["next_cursor"]
    return found


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_a_settled_run_is_counted_once(site, owner):
    def figures():
        text = " ".join(re.sub(r"<[^>]+>", " ", owner.read("/")).split())
        found = re.search(r"Tool runs (\d+) .*? (\d+) failed, (\d+) unknown", text)
        return [int(number) for number in found.groups()] if found else [0, 0, 0]

    site.deployment.process.archiver.catch_up()
    runs, failed, unknown = figures()
    doubtful = [run(site, "book", new_call_id(), path="breaks") for _ in range(20)]
    for number in range(21):
        run(site, "look", note=str(number))
    until(lambda: figures() == [runs + 41, failed, unknown + 20])
    for run_id in doubtful:
        assert site.deployment.api("POST", f"/runs/{run_id}/settle", {"status": "succeeded"}).ok
    until(lambda: figures() == [runs + 41, failed, unknown])


def test_the_overview_says_how_many_lookups_went_unrecorded(site, owner):
    run(site, "look", note="any")
    now = round(datetime.now().timestamp() * 1000)
    site.redis.xadd("vc:changes", {"workspace": "default", "dropped": f"{now} 1234"})
    until(lambda: "1,234 lookups in the last 24 hours went unrecorded" in owner.read("/"))


@pytest.mark.parametrize(
    ("said", "typed", "near_miss"),
    [
        ("ring (312) 555-0101. 3 people", "+1 312 555 0101", "+1 412 555 0101"),
        ("+13125550102", "312.555.0102", "312.555.0112"),
        ("on 020 7946 0103", "+44 20 7946 0103", "+44 20 7946 0113"),
        ("+44 (0)20 7946 0104", "+442079460104", "+442079460114"),
        ("order 77-88-99-0", "7788990", "7788991"),
        ("Zoë Straße", "STRASSE zoe", "zoe avenue"),
        ("明日の予約をお願いします", "予約", "解約"),
        ("AND or NEAR", 'NEAR("or" AND*', "near not"),
    ],
)
def test_an_argument_is_found_however_it_was_written(site, said, typed, near_miss):
    run_id = run(site, "look", note=said)
    assert ids(site, search=typed) == [run_id]
    assert ids(site, search=typed, tool="book") == ids(site, search=near_miss) == []


def test_times_are_read_in_the_workspace_zone(site):
    run_id = run(site, "look", note="timely")
    made = datetime.fromtimestamp(site.deployment.run(run_id).created / 1000, ZONE)
    before, after = made - timedelta(minutes=2), made + timedelta(minutes=2)
    for query, found in (
        ({"since": f"{made:%Y-%m-%d}", "until": f"{made:%B %d %Y}"}, True),
        ({"since": f"{before:%Y-%m-%d %H:%M}", "until": f"{after:%Y-%m-%d %H:%M}"}, True),
        ({"since": before.isoformat().replace("+", " ")}, True),
        ({"since": "yesterday", "until": "tomorrow"}, True),
        ({"since": "2 hours ago"}, True),
        ({"since": f"{after:%Y-%m-%d %H:%M}"}, False),
        ({"until": f"{made - timedelta(days=1):%Y-%m-%d}"}, False),
        ({"until": "2 hours ago"}, False),
    ):
        assert (run_id in ids(site, **query)) is found, query
        assert (ids(site, search="timely", **query) == [run_id]) is found, query


def test_calls_and_their_runs_are_found_by_what_only_the_report_says(site, owner):
    vendor = site.vendors["vapi"]
    theirs = [vendor.add_call(agent_id=agent, person="+14155550150") for agent in ("one", "two")]
    runs = [
        site.deployment.finished(site.use_tool("vapi", call.id, tool, {"note": "x"})[1]).id
        for call, tool in zip(theirs, ("look", "bulk"), strict=True)
    ]
    one, two = (site.known(call.id).id for call in theirs)
    assert ids(site, "/calls", status="in_progress", tool="bulk") == [two]
    for call, outcome in zip(theirs, ("completed", "voicemail"), strict=True):
        site.report(*vendor.end_events(call.finish(outcome, summary=f"Told {outcome}.")))
        site.ended(call.id)

    for query, expected in (
        ({"search": "zoe hello"}, [two, one]),
        ({"search": "(415) 555-0150", "outcome": "voicemail,busy"}, [two]),
        ({"number": "415 555 0150", "status": "ended", "outcome": "completed"}, [one]),
        ({"agent_id": "one", "platform": "vapi", "tool": "look"}, [one]),
        ({"agent_id": "one", "tool": "bulk"}, []),
        ({"agent_id": "one", "status": "in_progress"}, []),
        ({"q": "zoe"}, []),
    ):
        assert ids(site, "/calls", limit=1, **query) == expected, query
    assert ids(site, agent_id="one") == ids(site, agent_id="one", call_id=one) == runs[:1]
    assert ids(site, agent_id="two", tool="look") == ids(site, call_id=one, search="y") == []

    page = owner.read("/calls", q="zoe", status="voicemail")
    assert two in page and one not in page
    [row] = table(owner.get("/calls.csv", agent="two").content)
    assert (row["id"], row["from"], row["outcome"]) == (two, "'+14155550150", "voicemail")
    listed = json.loads(site.deployment.cli("calls", "list", "--agent", "one", "--json").stdout)
    assert listed["data"] == [get(site, f"/calls/{one}").json()]


def test_what_needs_a_person_is_listed_until_it_is_dealt_with(site, owner):
    for left_by_another_test in ids(site, needs_person="true"):
        site.host.runs.dismiss(left_by_another_test)
    failed = [run(site, "book", new_call_id(), path="refuses") for _ in range(3)]
    unknown = run(site, "book", new_call_id(), path="breaks")
    run(site, "book", new_call_id(), path="works")
    assert ids(site, needs_person="true") == [unknown, *reversed(failed)]
    assert "Failed actions (3)" in owner.read("/")

    assert site.deployment.api("POST", f"/runs/{unknown}/dismiss").status_code == 409
    assert site.deployment.api("POST", f"/runs/{failed[0]}/dismiss").json()["status"] == "failed"
    assert site.deployment.cli("runs", "dismiss", failed[1]).returncode == 0
    assert failed[2] in owner.read("/runs", status="needs_person")
    owner.follow(owner.post(f"/runs/{failed[2]}/dismiss"))
    assert ids(site, needs_person="true") == [unknown]
    assert set(failed) <= set(ids(site, status="failed"))
    assert site.deployment.api("POST", f"/runs/{unknown}/settle", {"status": "succeeded"}).ok
    assert ids(site, needs_person="true") == [unknown], "Its caller has yet to be rung back."
    assert site.deployment.api("POST", f"/runs/{unknown}/dismiss").ok
    assert "Nothing needs a person" in owner.read("/runs", status="needs_person")


def test_a_long_history_is_searched_and_downloaded_whole(site):
    notes = [f"bulky {'seventh' if number % 7 == 0 else ''}" for number in range(450)]
    replies = [site.deployment.call("bulk", {"note": note}) for note in notes]
    made = [reply.headers["X-Connector-Run-Id"] for reply in replies]
    site.deployment.run(made[-1])
    assert ids(site, search="bulky seventh", limit=9) == made[::7][::-1]
    assert ids(site, search="bulky seventh", limit=200) == made[::7][::-1]
    reply = get(site, "/runs.csv", search="bulky")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert [row["id"] for row in table(reply.content)] == made[::-1]


def test_a_download_holds_no_formula(site):
    cells = ["=1+1", "@SUM(1)", "-2+3", "+1+1", 'plain, "quoted"; Zoë']
    made = {run(site, "look", note=cell): cell for cell in cells}
    rows = {row["id"]: row for row in table(get(site, "/runs.csv", tool="look").content)}
    assert [rows[run_id]["result"] for run_id in made] == [f"'{c}" for c in cells[:4]] + cells[4:]
    for run_id in made:
        created = datetime.fromtimestamp(site.deployment.run(run_id).created // 1000, ZONE)
        assert rows[run_id]["created_at"] == f"{created:%Y-%m-%d %H:%M:%S}"
    printed = site.deployment.cli("runs", "list", "--tool", "look", "--csv").stdout
    assert [row["id"] for row in table(printed.encode())] == list(rows)


@pytest.mark.parametrize("path", ["/runs", "/calls"])
def test_what_cannot_be_read_is_explained(site, owner, path):
    for query, cause in (
        ({"cursor": "soon"}, "cursor"),
        ({"cursor": "9" * 40}, "cursor"),
        ({"since": "whenever"}, "not a clear date"),
        ({"since": "2027-02-30"}, "not a clear date"),
        ({"until": "9999-12-31"}, "not a clear date"),
        ({"until": "9" * 3000}, "not a clear date"),
        ({"since": "today", "until": "3 days ago"}, "Swap them"),
        ({"since": "today", "until": "yesterday"}, "Swap them"),
        ({"search": "word " * 500}, "at most 200"),
        ({"search": '"*"'}, "a letter or a digit"),
    ):
        typed = {name.replace("search", "q"): value for name, value in query.items()}
        replies = [get(site, path, **query), owner.get(path, **typed)]
        replies += [] if "cursor" in query else [get(site, f"{path}.csv", **query)]
        for reply in replies:
            assert (reply.status_code, cause in reply.text) == (422, True), reply.url
    for text in ("q\0z", "§qz", "qz' OR '1' --", 'qz" OR "x', "qz:* | !b", "qz%_\\", "語" * 200):
        for name in ("search", "tool", "agent_id"):
            assert ids(site, path, **{name: text}) == []
        assert owner.get(path, q=text, tool=text).status_code == 200


def test_a_caller_is_erased_through_the_api_and_the_console(site, owner):
    numbers = ["+13125550171", "+13125550172", "+13125550173"]
    for number in numbers:
        run(site, "look", note=f"erasable {number}")
    assert site.deployment.api("POST", "/erasures", {"number": "someone"}).status_code == 422
    assert "Nothing was erased" in owner.post("/erase", {"number": numbers[2]}).text
    reply = site.deployment.api("POST", "/erasures", {"number": "(312) 555-0171"})
    assert (reply.status_code, reply.json()) == (202, {"number": numbers[0]})
    page = owner.follow(owner.post("/erase", {"number": "312 555 0172", "sure": "on"}))
    assert f"{numbers[1]} is being erased" in page
    until(lambda: [len(ids(site, search=number)) for number in numbers] == [0, 0, 1], 30, 0.3)
    assert "History reaches back to" in owner.read("/")
