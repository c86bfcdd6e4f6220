"""A try is a whole call, through the pipeline, and misleads nothing else."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from connector.history.usage import ever_counted
from connector.platforms.registry import PLATFORMS
from tests.console.visitors import Visitor, hidden
from tests.support.deployment import Deployment
from tests.support.hooks import unique
from tests.support.upstream import Respond
from tests.support.waiting import until

TOOLS = """
tools:
  log_in:
    description: Log in.
    kind: lookup
    http: UPSTREAM/log-in
    remember: {member: id}
    deadline: 20
  usual: {description: Keep to the platform's deadline., kind: lookup, reply: Yes.}
  pay:
    description: Pay.
    parameters: {amount: integer}
    prerequisites: [log_in]
    confirm: true
    deadline: 20
    http: {url: UPSTREAM/pay, body: {member: "{member}", amount: "{amount}"}}
  note:
    description: Take a note.
    parameters: {text: string}
    http: UPSTREAM/note
    deadline: 10
  slow: {description: Be slow., http: UPSTREAM/slow, deadline: 1}
  clock:
    description: Read the clock.
    kind: lookup
    parameters: {day: {type: date, future: true}}
    reply: "{now} {today} {day} open={is_open('Mon-Fri 09:00-17:00')}"
    progress_messages: {before: ["It is {today}."]}
  clock_steps:
    description: Read the clock in the worker, in steps that run at once.
    steps:
      - {id: one, tool: clock, with: {day: tomorrow}}
      - {id: two, http: {method: GET, url: "UPSTREAM/clock/{today}"}}
      - http: {url: UPSTREAM/clock, body: {seen: "{one}", now: "{now}"}}
  lines:
    description: Say things.
    kind: lookup
    parameters: {size: {type: integer, required: false}}
    http: UPSTREAM/lines
    sound: typing-1
    progress_messages:
      before: ["Hello {name}.", {text: A big one., condition: size > 5}]
      success: [Found it., "It is {result.colour}."]
  quiet: {description: Fail quietly., http: UPSTREAM/quiet, reaction: listens, deadline: 20}
triggers:
  after: {on: run.succeeded, if: "tool == 'pay'", tool: note, with: {text: paid}}
"""
MONDAY_NOON, SUNDAY_NIGHT = "2001-03-05 12:00", "2001-03-04 23:30"


@pytest.fixture(scope="module")
def deployment(other_system):
    settings = {"CONNECTOR_TIMEZONE": "America/Chicago", "CONNECTOR_UNHEARD_SECONDS": "0.2"}
    tools = {"tools.yaml": TOOLS.replace("UPSTREAM", other_system.url)}
    other_system.on("/", {"id": 7})
    with Deployment(tools, settings) as running:
        yield running


class TriedCall:
    def __init__(self, visitor):
        self.visitor, self.id = visitor, unique("try")

    def use(self, tool, mode="real", arguments=None, **fields):
        """The words of this turn alone."""
        given = {f"argument.{name}": value for name, value in (arguments or {}).items()}
        form = {"call_id": self.id, "mode": mode, **given, **fields}
        self.page = self.visitor.post(f"/tools/{tool}/try", form).text
        turn = self.page.rpartition("The agent uses")[2]
        return " ".join(html.unescape(re.sub("<[^>]+>", "", turn)).split())

    @property
    def run_id(self):
        return re.findall(r'/runs/(run_\w+)">Open this run', self.page)[-1]


@pytest.fixture
def call(owner):
    return TriedCall(owner)


@pytest.mark.parametrize("mode", ["success", "real"])
def test_prerequisites_read_backs_and_repeats_hold(call, other_system, mode):
    amount, before = {"amount": "5"}, len(other_system.received("/pay"))
    assert "Try log_in first" in call.use("pay", mode, amount)
    call.use("log_in", mode, result='{"id": 7}')
    assert "The caller says yes" in call.use("pay", mode, amount)
    assert "Succeeded" in call.use("pay", mode, amount, confirmed="yes")
    assert "already done" in call.use("pay", mode, amount, confirmed="yes")
    sent = [each.json for each in other_system.received("/pay")[before:]]
    assert sent == ([{"member": 7, "amount": 5}] if mode == "real" else [])


def test_the_ticked_box_plays_the_read_back_and_runs_once(call, other_system):
    call.use("log_in", "success", result='{"id": 41}')
    turn = call.use("pay", arguments={"amount": "6"}, confirmed="on")
    assert turn.index("Asked to confirm") < turn.index("Succeeded")
    sent = [each.json for each in other_system.received("/pay") if each.json["amount"] == 6]
    assert sent == [{"member": 41, "amount": 6}]


def test_a_pretended_no_unlocks_nothing_and_a_missing_memory_is_explained(call):
    call.use("log_in", "success", result='{"valid": false}')
    assert "must succeed first" in call.use("pay", "success", {"amount": "1"})
    turn = call.use("log_in", "success")
    assert "Succeeded, with a warning" in turn and "Nothing was remembered as member" in turn
    assert "Why: member has no value" in call.use("pay", "real", {"amount": "1"}, confirmed="on")


def test_another_tools_page_goes_on_with_the_call_until_a_new_one_is_started(call, owner):
    call.use("log_in", caller="202-555-0142", platform="retell")
    page = owner.read("/tools/pay/try")
    assert hidden(page, "call_id") == call.id and "202-555-0142" in page
    assert ">log_in</a>" in page and 'value="retell" selected' in page
    fresh = owner.post("/tools/pay/try", {"call_id": call.id, "new_call": "yes"}).text
    assert hidden(fresh, "call_id") != call.id and ">log_in</a>" not in fresh


@pytest.mark.parametrize("mode", ["slow", "real"])
def test_a_slow_run_is_held_and_the_status_tool_fetches_it(call, other_system, mode):
    other_system.on("/slow", Respond({"table": 9}, delay=3))
    assert "Ask check_status" in call.use("slow", mode, result='{"table": 9}', platform="cmnd")
    reference = call.run_id
    until(lambda: '{"table":9}' in call.use("slow", check=reference, platform="cmnd"), 30)


def test_a_late_result_is_shown_as_the_platform_would_be_sent_it(owner, other_system):
    other_system.on("/slow", Respond({"table": 9}, delay=3))
    form = {"mode": "real", "platform": "vapi"}
    played = owner.post("/tools/slow/try", form, {"Accept": "text/event-stream"}).text
    assert "The result will be sent to you" in played and "&lt;tool_result" in played


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_each_platform_has_its_own_deadline(call, deployment, platform):
    turn = call.use("usual", platform=platform.name)
    assert f"{platform.title}, with {platform.default_deadline:g} s to answer" in turn
    [told] = until(lambda: (run := deployment.host.history.get(call.run_id)) and run.told)
    assert told.deadline == platform.default_deadline


def test_the_set_time_reaches_expressions_lines_and_spoken_dates(call):
    turn = call.use("clock", arguments={"day": "tomorrow"}, at=MONDAY_NOON)
    assert "2001-03-05T12:00:00-06:00 2001-03-05 2001-03-06 open=true" in turn
    assert "It is 2001-03-05." in turn
    assert "2001-03-09 open=false" in call.use(
        "clock", arguments={"day": "Friday"}, at=SUNDAY_NIGHT
    )
    assert "such as Saturday 9 pm" in call.use("clock", at="teatime")


def test_the_set_time_reaches_every_step_in_the_worker(call, other_system):
    assert "Succeeded" in call.use("clock_steps", at=SUNDAY_NIGHT)
    assert other_system.received("/clock/2001-03-04")
    assert other_system.received("/clock")[-1].json == {
        "seen": "2001-03-04T23:30:00-06:00 2001-03-04 2001-03-05 open=false",
        "now": "2001-03-04T23:30:00-06:00",
    }


def test_the_set_time_reaches_no_other_call(owner, deployment, other_system):
    def tried(_):
        return TriedCall(owner).use("clock_steps", at=MONDAY_NOON)

    def real(_):
        forged = {"day": "today", "at": MONDAY_NOON, "trial": {"at": MONDAY_NOON}}
        deployment.finished(deployment.call("clock_steps", forged, unique("call")))
        return deployment.call("clock", forged, unique("call")).text

    before = len(other_system.received("/clock"))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: (tried, real)[n % 2](n), range(8)))
    assert ["2001-03-05" in answer for answer in answers] == [True, False] * 4
    posted = [each.json for each in other_system.received("/clock")[before:] if each.body]
    assert sorted(str(each).count("2001-03-05T12") for each in posted) == [0] * 4 + [2] * 4


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({}, '"Hello {name}.": name has no value.'),
        ({"argument.size": "2"}, '"A big one.": size > 5 was not true.'),
        ({}, '"It is {result.colour}.": result.colour has no value.'),
        ({"agent_spoke": "on"}, "before it runs: the agent had just spoken."),
        ({"model": "speech_to_speech"}, "for a success: a speech-to-speech model"),
        ({"mode": "success", "result": "[]"}, '"Found it.": nothing was found'),
        ({"platform": "vapi", "variables": '{"name": "Al"}'}, "Vapi says it before the host"),
        ({"platform": "flowbot"}, "the sound: FlowbotAI cannot play one."),
    ],
)
def test_a_dropped_line_says_why(call, fields, why):
    turn = call.use("lines", **fields)
    assert why in turn and "Hello Al" not in turn


def test_what_a_platform_can_play_is_played(call):
    turn = call.use("lines", platform="livehub", variables='{"name": "Al"}')
    assert "Hello Al." in turn and "A sound plays" in turn


def test_a_failure_says_why_and_that_the_platform_may_leave_it_unsaid(call, other_system):
    other_system.on("/quiet", Respond("the key has expired", 401))
    turn = call.use("quiet", platform="flowbot")
    assert re.search("Why: .*the key has expired", turn) and "may not be told this" in turn
    assert "may not be told this" not in call.use("quiet", platform="ultravox")


def test_tries_stay_out_of_usage_the_inbox_triggers_and_zaps(other_system):
    other_system.on("/refused", Respond("no", 400))
    tools = TOOLS.replace("UPSTREAM/quiet", "UPSTREAM/refused").replace(
        "UPSTREAM", other_system.url
    )
    with Deployment({"tools.yaml": tools}, {"CONNECTOR_UNHEARD_SECONDS": "0.1"}) as fresh:
        events = ["run.succeeded", "run.failed", "run.unknown", "run.unheard"]
        fresh.api("POST", "/subscriptions", {"url": f"{other_system.url}/zap", "events": events})
        owner = Visitor(fresh)
        owner.sign_in()
        call, notes = TriedCall(owner), len(other_system.received("/note"))
        call.use("slow", "slow")
        late = call.run_id
        call.use("log_in", "success")
        call.use("pay", "success", {"amount": "1"}, confirmed="on")
        call.use("note", "unknown", {"text": "a"})
        call.use("quiet", "failure")
        assert (
            fresh.api("POST", f"/runs/{call.run_id}/replay").json()["error"]["code"] == "pretended"
        )
        until(lambda: fresh.host.history.get(late).heard == "unheard", 30)
        call.use("quiet")

        [event] = until(lambda: other_system.received("/zap"))
        assert event.json["data"]["id"] == call.run_id, "Only what really ran is an event."
        assert fresh.api("GET", "/runs?needs_person=true").json()["data"] == []
        assert len(other_system.received("/note")) == notes

        def counted(*metrics):
            return fresh.host.database.read(lambda sql: ever_counted(sql, "default", metrics))

        assert counted("tried")
        assert not counted("runs:succeeded", "runs:failed", "calls", "unheard", "answers:failed")
