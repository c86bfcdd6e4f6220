import json

import pytest

from tests.cli.project import Project
from tests.support.deployment import Deployment, new_call_id
from tests.support.upstream import Respond, Upstream


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Upstream() as upstream:
        parameters = "parameters: {name: string, note: {required: false}}"
        http = f'http: {{url: "{upstream.url}/{{name}}"}}, {parameters}'
        tools = (
            f"tools:\n  book: {{description: A., {http}}}\n  cancel: {{description: B., {http}}}"
        )
        with Deployment({"tools.yaml": tools}) as deployment:
            shell = Project(tmp_path_factory.mktemp("shell"))
            shell.environment = deployment.environment

            def make(name, *replies, tool="book", **arguments):
                upstream.on(f"/{name}", *replies)
                answer = deployment.call(tool, {"name": name, **arguments}, new_call_id())
                return deployment.finished(answer).id

            yield shell, make, upstream


def test_list_filters_and_pages_newest_first(site):
    shell, make, _ = site
    first, second = make("a", {"n": 1}, tool="cancel"), make("b", {"n": 2}, tool="cancel")
    failed = make("c", Respond(status=409), tool="cancel")
    command = ("runs", "list", "--tool", "cancel", "--status", "succeeded", "--limit", "1")
    page = shell.json(*command, "--json")
    assert [run["id"] for run in page["data"]] == [second]
    older = shell.json(*command, "--before", page["next_cursor"], "--json")
    assert ([run["id"] for run in older["data"]], older["next_cursor"]) == ([first], None)
    rows = [row.split() for row in shell.run(*command[:4]).stdout.splitlines()[1:]]
    assert [(row[0], row[4]) for row in rows] == [
        (failed, "failed"),
        (second, "succeeded"),
        (first, "succeeded"),
    ]
    assert shell.run("runs", "list", "--unheard").stdout == "No runs.\n"


def test_show_keeps_a_callers_words_as_text(site):
    shell, make, _ = site
    words = "[red]hi\x1b]0;title\x07\x9b2J"
    run_id = make("words", json.dumps(f"{words}\nstatus       forged"), note=words)
    for command in (("show", run_id), ("show", run_id, "--json"), ("list",)):
        shown = shell.run("runs", *command).stdout
        assert "[red]hi" in shown
        assert not {"\x1b", "\x07", "\x9b"} & set(shown)
        assert "\nstatus       forged" not in shown
    run = shell.json("runs", "show", run_id, "--json")
    assert (run["arguments"]["note"], run["told"][0]["status"]) == (words, "succeeded")


def test_an_unknown_run_is_settled_and_then_replayed_once(site):
    shell, make, upstream = site
    run_id = make("unclear", Respond(status=500), {"booked": True})
    assert "Settle it as failed first" in shell.run("runs", "replay", run_id, status=1).stderr

    settled = shell.json("runs", "settle", run_id, "failed", "--note", "Not in the diary", "--json")
    assert (settled["status"], settled["error"]) == ("failed", "Not in the diary")
    replayed = shell.json("runs", "replay", run_id, "--json")
    assert replayed["result"] == {"booked": True}
    assert replayed["id"] in shell.run("runs", "replay", run_id).stdout
    assert len(upstream.received("/unclear")) == 2
    assert "Nothing changed" in shell.run("runs", "settle", run_id, "succeeded", status=1).stderr


def test_a_run_that_is_not_there_is_named(site):
    assert "no run 'run_x'" in site[0].run("runs", "show", "run_x", status=1).stderr


def test_with_no_deployment_the_mend_is_given(project):
    assert "Start `connector serve`" in project.run("runs", "list", status=1).stderr
