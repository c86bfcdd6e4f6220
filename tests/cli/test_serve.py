import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import threading

import pytest
import requests
from dotenv import dotenv_values

from tests.cli.project import Project
from tests.support.deployment import ROOT, RedisServer, free_port
from tests.support.upstream import Respond
from tests.support.waiting import until


def booking(upstream):
    return f"""
tools:
  book: {{description: Book., deadline: 0.2, http: {{url: "{upstream.url}/book"}}}}
"""


def pid_of(project, name):
    return int((project.home / f"{name}.pid").read_text())


def test_the_printed_curl_line_returns_header_and_body(served):
    head, body = served.servers[0].curl()
    assert "X-FlowbotAI-Agent-Reaction: speaks" in head
    assert body["responseType"] == "tool-response"
    assert json.loads(body["result"].split("\n")[0])["dollars"] == 115


def test_the_printed_command_gives_the_console_password(served):
    [server] = served.servers
    [line] = [line for line in server.output.splitlines() if "Password" in line]
    printed = subprocess.check_output(line.split(None, 1)[1], shell=True, text=True)
    password = dotenv_values(served.home / "secrets.env")["CONNECTOR_ADMIN_PASSWORD"]
    assert password in printed
    assert password not in server.output
    assert f"{server.url}/console" in server.output


def test_data_and_secrets_are_private_and_only_loopback_listens(served):
    [server] = served.servers
    modes = {
        name: stat.S_IMODE((served.home / name).stat().st_mode)
        for name in (".", "redis", "secrets.env", "serving.json")
    }
    assert modes == {".": 0o700, "redis": 0o700, "secrets.env": 0o600, "serving.json": 0o600}
    listening = {
        tuple(connection.laddr)
        for process in server.family
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    }
    assert listening == {("127.0.0.1", server.port)}


def test_the_starter_save_listens_and_the_background_job_writes_it_up(served):
    [server] = served.servers
    saved = server.call("save_note", {"note": "Zoë has two cats"}, "starter")
    assert saved.headers["X-FlowbotAI-Agent-Reaction"] == "listens"
    server.call("save_note", {"note": "Another caller's"}, "other")
    started = server.call("write_summary", {"summary": "Wants a quote."}, "starter")
    assert started.headers["X-Connector-Status"] == "accepted"
    report = served.home / "notes" / f"{started.headers['X-Connector-Run-Id']}.txt"
    text = until(lambda: report.exists() and report.read_text(encoding="utf-8"))
    assert text.endswith("Wants a quote.\n\n- Zoë has two cats\n")


def test_the_example_runtime_plays_the_stream(served):
    example = [sys.executable, ROOT / "examples" / "stream_runtime.py"]
    lines = subprocess.check_output(
        [*example, served.servers[0].url, "quote_cleaning", '{"rooms": 2}'],
        env=served.environment | dotenv_values(served.home / "secrets.env"),
        text=True,
    ).splitlines()
    assert lines[0].startswith("speak: ")
    assert lines[1:4] == ["play: typing-1", "stop the sound", "speak: That comes to 90 dollars."]
    assert lines[-1] == "the model speaks"


def test_a_second_serve_on_the_same_home_is_refused_and_harms_nothing(served):
    refused = served.run("serve", "--port", str(free_port()), status=1)
    assert "Another `connector serve`" in refused.stderr
    assert served.run("runs", "list").stdout
    assert served.servers[0].curl()[1]["agent_reaction"] == "speaks"


def test_the_procfile_processes_do_not_borrow_the_secrets_of_serve(served):
    assert "CONNECTOR_SECRET_KEY" in served.run("worker", status=1).stderr
    command = ["gunicorn", "app:app", "--bind", f"127.0.0.1:{free_port()}"]
    environment = served.environment | {"CONNECTOR_HOME": str(served.home)}
    web = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert web.returncode != 0
    assert "Not set: REDIS_URL, DATABASE_URL, CONNECTOR_TOOL_TOKEN" in web.stderr


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} is in use" in project.run("serve", status=1, PORT=port).stderr
    assert not (project.home / "redis").exists()


def test_a_wrong_tool_file_stops_serve_before_anything_starts(project):
    project.write("tools/a.yaml", "tools:\n  a:\n    description: A.\n    reply: hi\n    knd: x\n")
    assert "tools/a.yaml:5" in project.run("serve", status=1).stderr
    assert not project.home.exists()


def test_a_machine_without_redis_is_told_how_to_get_it(project):
    refused = project.run("serve", status=1, PATH=str(project.folder), PORT=str(free_port()))
    assert "apt install redis-server" in refused.stderr


def test_a_redis_url_that_does_not_answer_stops_serve(project):
    url = f"redis://127.0.0.1:{free_port()}"
    refused = project.run("serve", status=1, REDIS_URL=url, PORT=str(free_port()))
    assert refused.stderr.startswith("Error: Redis is unavailable")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_finishes_the_work_in_hand_and_leaves_nothing(project, upstream, number):
    gate = threading.Event()
    upstream.on("/book", Respond({"booked": 1}, gate=gate))
    project.write("tools/book.yaml", booking(upstream))
    server = project.serve()
    run_id = server.call("book", {}).headers["X-Connector-Run-Id"]
    until(upstream.received)

    server.signal(number)
    until(lambda: "for the worker process to finish" in server.output)
    server.signal(number)
    gate.set()

    assert server.child.wait(30) == 0
    assert server.survivors() == []
    assert project.json("runs", "show", run_id, "--json")["result"] == {"booked": 1}


def test_a_child_that_dies_is_started_again_and_nothing_is_repeated(project, upstream):
    upstream.on("/book", {"booked": 1})
    project.write("tools/book.yaml", booking(upstream))
    server = project.serve()
    run_id = server.call("book", {}).headers["X-Connector-Run-Id"]
    until(lambda: server.call("book", {}).headers["X-Connector-Status"] == "succeeded", 60, 0.5)
    for count, name in enumerate(("web", "worker", "redis"), 2):
        os.kill(pid_of(project, name), signal.SIGKILL)
        told = f"The {name} process was killed by signal 9. It starts again"
        until(lambda told=told: told in server.output, 60)
        until(lambda: requests.get(f"{server.url}/readyz", timeout=120).ok, 120, 0.1)
        assert server.call("book", {}).headers["X-Connector-Run-Id"] == run_id
        server.call("book", {}, name)
        until(lambda count=count: len(upstream.received()) == count, 120)
    assert server.stop() == 0
    assert server.survivors() == []
    assert list(project.home.glob("*.pid")) == []


def test_after_kill_9_the_next_start_takes_over_port_data_and_secrets(project, upstream):
    upstream.on("/book", {"booked": 1})
    project.write("tools/book.yaml", booking(upstream))
    first = project.serve()
    run_id = first.call("book", {}).headers["X-Connector-Run-Id"]
    first.kill()
    assert first.survivors()

    second = project.serve(port=first.port)

    assert first.survivors() == []
    assert first.call("book", {}).headers["X-Connector-Run-Id"] == run_id
    assert len(upstream.received()) == 1
    assert second.stop() == 0


def test_a_copy_of_the_home_restores_history_and_secrets_after_a_power_cut(starter, tmp_path):
    first = starter.serve()
    run_id = first.call("save_note", {"note": "kept"}).headers["X-Connector-Run-Id"]
    first.end()
    with Project(tmp_path / "elsewhere") as restored:
        shutil.copytree(starter.home, restored.home, ignore=shutil.ignore_patterns("socket"))
        restored.run("init")
        restored.serve(port=first.port)
        assert first.call("save_note", {"note": "kept"}).headers["X-Connector-Run-Id"] == run_id


def test_a_long_odd_folder_with_modules_named_like_ours_works(tmp_path):
    with Project(tmp_path / ("Acme, Inc #1 100% " + "x" * 100)) as project:
        project.run("init")
        for name in ("webhooks.py", "redis.py", "gunicorn.conf.py"):
            project.write(name, "raise SystemExit('the wrong module')")
        assert project.serve().curl()[1]["agent_reaction"] == "speaks"
        until(lambda: project.json("runs", "list", "--json")["data"])


def test_the_curl_line_never_performs_an_action_or_shows_the_operators_token(project, upstream):
    project.write("tools/book.yaml", booking(upstream))
    server = project.serve(CONNECTOR_TOOL_TOKEN="my-own-token,my-older-token")
    head, body = server.curl()
    assert "X-FlowbotAI-Agent-Reaction" in head
    assert body["responseType"] == "tool-response"
    assert upstream.received() == []
    assert "my-own-token" not in server.output
    assert "Bearer my-own-token" in project.run("export", "flowbot", "--with-token").stdout


def test_the_curl_line_fits_any_lookups_parameters(project):
    project.write(
        "tools/a.yaml",
        """
tools:
  hard:
    {description: A., kind: lookup, parameters: {code: {pattern: "[A-Z]{9}"}}, reply: hard}
  typed:
    description: B.
    kind: lookup
    parameters:
      size: {type: integer, min: 10}
      when: {type: datetime, future: true}
      phone: phone
      area: {choices: ["it's outside"]}
    reply: "{area}"
""",
    )
    assert project.serve().curl()[1]["result"] == "it's outside"


def test_a_zap_calls_back_to_the_chosen_port_with_the_users_own_redis(project, upstream):
    upstream.on("/hook", {"status": "success"})
    project.write(
        "tools/zap.yaml",
        f"tools:\n  ask: {{description: A., deadline: 0.2, zap: {{url: '{upstream.url}/hook'}}}}",
    )
    own = RedisServer(project.folder).start()
    try:
        server = project.serve(REDIS_URL=own.url)
        server.call("ask", {})
        [posted] = until(upstream.received)
        assert posted.json["callback_url"].startswith(f"{server.url}/callbacks/")
        assert requests.post(posted.json["callback_url"], json={"result": "yes"}, timeout=9).ok
        assert project.json("runs", "list", "--json")["data"][0]["result"] == "yes"
        assert not (project.home / "redis").exists()
        assert server.stop() == 0
        assert own.client.ping()
    finally:
        own.kill()


def test_commands_know_the_platform_keys_that_serve_was_given(tmp_path):
    with Project(tmp_path) as project:
        project.serve(VAPI_API_KEY="the-given-key", VAPI_API_URL="http://127.0.0.1:9")
        refused = project.run("keys", "remove", "vapi", "api-key", status=1)
        assert "VAPI_API_KEY is set in the environment" in refused.stderr
