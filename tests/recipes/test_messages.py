"""The recipes for Google Sheets, Twilio and Slack."""

import threading
from datetime import datetime

import pytest

from tests.recipes.business import CALLER, ESCAPED, MARKUP, OTHER_CALLER
from tests.recipes.services.messages import Sheets, Slack, Twilio
from tests.support.deployment import new_call_id
from tests.support.hooks import listed, save_tool, start_run
from tests.support.replies import status
from tests.support.upstream import Respond, Upstream
from tests.support.waiting import until


@pytest.fixture
def desk():
    with Upstream() as server:
        yield server


def test_each_call_is_one_row_of_text(business):
    with Sheets() as sheets:
        assert "Working" in business.add("google-sheets", sheets, tab="Q1/Q2 {x} 'calls'?#")
        sheets.refuse("append", Respond({}, 429, {"Retry-After": "0"}))
        calls = [("=IMPORTXML(A1)", CALLER), (None, None), ("02134", "=1+1"), (MARKUP, CALLER)]
        for count, (summary, number) in enumerate(calls, 1):
            business.hang_up(summary, number)
            runs = business.ended_runs("sheet_log_call", count)

        assert {cells for cells, _ in sheets.rows} == {"'Q1/Q2 {x} ''calls''?#'!A:G"}
        rows = [row for _, row in sheets.rows]
        assert [row[5] for row in rows] == ["'=IMPORTXML(A1)", "", "02134", MARKUP]
        assert [row[6] for row in rows] == [run["id"] for run in runs]
        assert rows[0][1:5] == [CALLER, "inbound", "completed", 0]
        assert rows[1][1] == "withheld"
        assert not rows[2][1].startswith("=")
        datetime.strptime(rows[0][0], "%Y-%m-%d %H:%M:%S")

        sheets.garble("append", Respond({}, 503))
        business.hang_up("Lost.")
        assert business.ended_runs("sheet_log_call", 5)[-1]["status"] == "unknown"
        assert len(sheets.rows) == 5


def miss(business, desk, tool, reply, number=CALLER):
    """The caller is told to hold, and never asks again."""
    reply.gate = threading.Event()
    desk.on("/", reply)
    headers = {"X-Caller": number} if number else {}
    held = business.call(tool, {}, new_call_id(), headers)
    assert status(held) == "pending"
    reply.gate.set()
    business.finished(held)


def test_only_a_caller_who_missed_a_sure_result_is_texted(business, desk):
    tool, other = (save_tool(business, http={"url": desk.url}, deadline=0.2) for _ in range(2))
    with Twilio() as twilio:
        answers = {"tool": tool, "reference": "ticket", "worked": "R&D {caller} did it. \\"}
        assert "Working" in business.add("twilio", twilio, **answers)
        miss(business, desk, other, Respond({"ticket": 1}))
        miss(business, desk, tool, Respond({"ticket": 2}), None)
        miss(business, desk, tool, Respond({}, 500))
        miss(business, desk, tool, Respond({"ticket": 4821}))
        miss(business, desk, tool, Respond({}, 400), OTHER_CALLER)

        until(lambda: len(listed(business, "/triggers/twilio_worked/firings")) == 5, 60)
        business.ended_runs("twilio_send_text", 2)
        worked, failed = sorted(twilio.texts)
        assert worked == (CALLER, "R&D {caller} did it. \\ Reference: 4821")
        assert (failed[0], failed[1][:5]) == (OTHER_CALLER, "Sorry")


def test_a_text_is_never_sent_twice_and_an_opt_out_is_explained(business, desk):
    tool = save_tool(business, http={"url": desk.url}, deadline=0.2)
    with Twilio() as twilio:
        business.add("twilio", twilio, tool=tool)
        twilio.garble("send", Respond(drop=True))
        miss(business, desk, tool, Respond({"ticket": 1}))
        business.ended_runs("twilio_send_text", 1)
        twilio.refuse("send", Respond({"code": 21610, "message": "Unsubscribed"}, 400))
        miss(business, desk, tool, Respond({"ticket": 2}))

        lost, refused = business.ended_runs("twilio_send_text", 2)
        assert (lost["status"], refused["status"]) == ("unknown", "failed")
        assert "opted out" in refused["error"]
        assert twilio.texts == [(CALLER, "Thanks for calling. Your request went through.")]


def test_slack_hears_when_a_tool_starts_failing_and_when_it_recovers(business, desk):
    tool = save_tool(business, http={"url": desk.url})
    with Slack() as slack:
        business.add("slack", slack, client="Smith & <Co>")
        for count, reply in enumerate((Respond({}, 500), Respond({"id": 1})), 1):
            desk.on("/", reply)
            for _ in range(3):
                business.caller()(tool)
            business.ended_runs("slack_post_alert", count)
        for _ in range(3):
            business.call("no_such_tool", {}, new_call_id())
        business.ended_runs("slack_post_alert", 3)

        assert all(post.startswith("Smith &amp; &lt;Co&gt;: ") for post in slack.posts)
        assert [tool in post for post in slack.posts] == [True, True, False]


def test_slacks_errors_are_not_success_and_text_mentions_nobody(business):
    def post():
        return business.finished(start_run(business, "slack_2_post_alert", text=MARKUP), 60)

    with Slack() as slack:
        for _ in range(2):
            business.add("slack", slack)
        errors = ("not_in_channel", "internal_error")
        slack.refuse("post", *(Respond({"ok": False, "error": error}) for error in errors))
        refused, unclear, posted = post(), post(), post()

        assert (refused.status, unclear.status, posted.status) == ("failed", "unknown", "succeeded")
        assert "Invite the Slack app" in refused.outcome.error
        assert slack.posts == [f"Voice Connector: {ESCAPED}"]
