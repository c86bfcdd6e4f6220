import re
import signal

import psutil
import pytest

from tests.cli.project import Server
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture
def shop(project, upstream):
    upstream.on("/", {"table": 7})
    project.write(
        "tools/shop.yaml",
        f"""
tools:
  book:
    description: Book.
    deadline: 0.5
    parameters:
      party: integer
      phone: {{type: phone, default: "{{caller}}", required: false}}
    http: {{url: "{upstream.url}/book"}}
    reaction: speaks-once
    sound: hold-music-1
    progress_messages:
      before:
        - {{text: "Booking for {{party}}.", condition: "not vip"}}
        - {{text: "At once.", condition: "vip == true"}}
      delayed: [{{text: Still booking.}}]
      success: [{{text: "Table {{result.table}}."}}]
      failure: [{{text: No luck.}}]
  pay: {{description: Pay., confirm: true, http: {{url: "{upstream.url}/pay"}}}}
  menu: {{description: Menu., kind: lookup, http: {{url: "{upstream.url}/menu"}}}}
  ask: {{description: Ask., zap: {{url: "{upstream.url}/hook"}}}}
""",
    )
    return project


def timeline(done):
    entries = re.findall(r"^ *(\d+\.\d\d) s  (\w+) +(.*)$", done.stdout, re.MULTILINE)
    times = [float(time) for time, _, _ in entries]
    assert times == sorted(times)
    return [f"{label} {text}" for _, label, text in entries if label != "unused"]


def test_an_action_is_faked_unless_asked_for(shop, upstream):
    done = shop.run("try", "book", "party=4", "--variable", "vip=false", "--result", '{"table": 9}')
    assert timeline(done) == [
        'say "Booking for 4."  (before)',
        "sound hold-music-1 starts",
        "sound stops",
        'say "Table 9."  (success)',
        "result succeeded",
        "agent waits for the caller  (reaction: speaks-once)",
    ]
    assert '"At once.": `vip == true` was not true.' in done.stdout
    assert "Add --run" in shop.run("try", "book", "party=4").stdout
    assert upstream.received() == []


@pytest.mark.parametrize(
    ("fake", "line", "result"),
    [
        ("failure", '"No luck."  (failure)', "failed"),
        ("slow", '"Still booking."  (delayed)', "pending"),
    ],
)
def test_other_endings_can_be_faked(shop, fake, line, result):
    entries = timeline(shop.run("try", "book", "party=4", "--fake", fake))
    assert entries[entries.index(f"say {line}") + 1] == f"result {result}"


def test_the_before_line_follows_the_variables_and_the_agent(shop):
    command = ("try", "book", '{"party": 4}', "--variable", "vip=true")
    assert timeline(shop.run(*command))[0] == 'say "At once."  (before)'
    assert timeline(shop.run(*command, "--agent-spoke"))[0] == "sound hold-music-1 starts"
    entries = timeline(shop.run(*command, "--speech-to-speech"))
    assert [entry.split()[0] for entry in entries] == ["agent", "result", "agent"]


def test_run_performs_the_action_once_with_no_server_and_leaves_nothing(shop, upstream):
    done = shop.run("try", "book", "party=4", "--caller", "(202) 555-0142", "--run")
    assert '{"table":7}' in done.stdout
    assert [sent.json for sent in upstream.received()] == [{"party": 4, "phone": "+12025550142"}]
    assert done.stderr == ""
    assert not shop.home.exists()


def test_the_caller_is_read_in_the_deployments_region(shop, upstream):
    command = ("try", "book", "party=4", "--caller", "sip:02079460958@pbx.example", "--run")
    shop.run(*command, CONNECTOR_REGION="GB")
    assert upstream.received()[0].json["phone"] == "+442079460958"


def test_a_slow_run_is_followed_to_its_end(shop, upstream):
    upstream.on("/book", Respond({"table": 8}, delay=1.5))
    entries = timeline(shop.run("try", "book", "party=4", "--run"))
    assert "result pending" in entries
    assert entries[-1] == "ended succeeded"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_tool_that_never_returns_leaves_no_redis(project, number):
    project.write(
        "tools/stuck.py",
        "import time\nfrom connector import tool\n"
        "@tool(kind='lookup', deadline=0.2, description='A.')\ndef stuck(): time.sleep(600)\n",
    )
    command = [project.program, "try", "stuck"]
    trying = Server(command, project.folder / "log", project.environment, project.folder).start()
    project.servers.append(trying)
    until(lambda: "pending" in trying.output, 60)
    trying.family = psutil.Process(trying.child.pid).children()
    assert len(trying.family) == 3  # Redis, the Python process and its guard.
    trying.signal(number)
    assert trying.child.wait(30) == 1
    assert trying.survivors() == []


def test_a_lookup_really_runs_and_a_failure_shows_the_builders_detail(shop, upstream):
    upstream.on("/menu", Respond("no menu today", 404))
    entries = timeline(shop.run("try", "menu", status=1))
    assert entries[0] == "result failed"
    assert entries[-1].startswith("detail") and "no menu today" in entries[-1]


def test_a_confirmed_tool_plays_the_read_back_and_then_runs(shop, upstream):
    assert timeline(shop.run("try", "pay", "--run", status=1))[0] == "result needs_confirmation"
    assert upstream.received() == []
    entries = timeline(shop.run("try", "pay", "confirmed=true", "--run"))
    assert entries[::2] == ["result needs_confirmation", "result succeeded"]
    assert len(upstream.received()) == 1


@pytest.mark.parametrize("how", [(), ("--run",)])
def test_a_wrong_argument_shows_what_the_agent_would_ask(shop, how):
    done = shop.run("try", "book", "party=3.7", *how, status=1)
    assert timeline(done)[0] == "result invalid"
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["boko"], 1, "Did you mean 'book'?"),
        (["book", "4"], 2, "name=value"),
        (["book", "{party: 4}"], 1, "not valid JSON"),
        (["book", "--result", "{table: 4}"], 2, "not valid JSON"),
        (["book", "--run", "--fake", "slow"], 2, "--run cannot"),
        (["ask", "--run"], 1, "Start `connector serve`"),
    ],
)
def test_a_wrong_command_is_explained_and_runs_nothing(shop, upstream, arguments, status, words):
    assert words in shop.run("try", *arguments, status=status).stderr
    assert upstream.received() == []


def test_an_upstreams_text_is_not_markup_or_an_escape(shop, upstream):
    upstream.on("/menu", {"dish": "[bold]soup[/bold] \x9b2J \u202e"})
    shown = shop.run("try", "menu").stdout
    assert "[bold]soup[/bold]" in shown
    assert not {"\x9b", "\u202e"} & set(shown)


def test_a_real_run_uses_the_running_deployment_and_invents_no_call(served):
    served.run("try", "save_note", "note=From the terminal", "--run")
    [run] = served.json("runs", "list", "--json")["data"]
    assert (run["arguments"], run["platform"]) == ({"note": "From the terminal"}, "cli")
    assert run["call"] is None
    assert run["id"] in served.servers[0].output


CALL = """
tools:
  log_in: {description: A., reply: {id: 7}, remember: {member: id}}
  pay: {description: B., prerequisites: [log_in], confirm: true, reply: Paid.}
  when:
    description: C.
    kind: lookup
    parameters: {day: date}
    sound: typing-1
    reply: "{day} for {member}"
"""


def test_several_tools_are_one_call_on_a_platform_at_a_set_time(project):
    project.write("tools/call.yaml", CALL)
    assert "log_in must succeed first" in project.run("try", "pay", status=1).stdout
    uses = ("log_in", "+", "pay", "confirmed=true", "+", "when", "day=tomorrow")
    done = project.run("try", *uses, "--run", "--at", "2001-03-05 9pm", "--platform", "vapi")
    results = [entry.split()[1] for entry in timeline(done) if entry.startswith("result")]
    assert results == ["succeeded", "needs_confirmation", "succeeded", "succeeded"]
    assert "2001-03-06 for 7" in done.stdout and "Vapi cannot play one" in done.stdout
