import json

import pytest
import requests
from dotenv import dotenv_values

from tests.support.deployment import free_port


@pytest.mark.parametrize("platform", ["ultravox", "cmnd", "vapi", "retell", "elevenlabs"])
def test_json_goes_to_stdout_and_notes_to_stderr(starter, platform):
    starter.write("tools/noisy.py", "print('loading')")
    done = starter.run("export", platform)
    document = json.dumps(json.loads(done.stdout))
    assert "quote_cleaning" in document and "check_status" in document
    assert "Note: CONNECTOR_PUBLIC_URL is not set" in done.stderr


@pytest.mark.parametrize(("platform", "path"), [("flowbot", ""), ("LiveHub", "/livehub")])
def test_a_sheet_has_the_tunnels_address_and_no_token_unless_asked(served, platform, path):
    token = dotenv_values(served.home / "secrets.env")["CONNECTOR_TOOL_TOKEN"]
    done = served.run("export", platform)
    assert f"https://tunnel.example.com{path}/tools/save_note\n" in done.stdout
    assert "X-Call-Id" in done.stdout and "confirmed" in done.stdout
    assert token not in done.stdout + done.stderr
    assert f"Bearer {token}" in served.run("export", platform, "--with-token").stdout


def test_ultravox_can_use_its_data_connection(served):
    exported = served.run("export", "ultravox", "--data-connection").stdout
    assert "wss://tunnel.example.com/ultravox/data" in exported
    assert "only for ultravox" in served.run("export", "vapi", "--data-connection", status=2).stderr


def test_saved_tools_are_found_while_serve_runs_and_after_it_stops(project):
    server = project.serve()
    key = dotenv_values(project.home / "secrets.env")["CONNECTOR_API_KEY"]
    requests.put(
        f"{server.url}/api/v1/tools/hours",
        json={"description": "Opening hours.", "kind": "lookup", "reply": "Nine to five."},
        headers={"X-API-Key": key},
        timeout=10,
    ).raise_for_status()
    assert f"{server.url}/tools/hours" in project.run("export", "flowbot").stdout
    assert "Nine to five." in project.run("try", "hours").stdout
    server.stop()
    assert "/tools/hours" in project.run("export", "flowbot").stdout
    assert "Faked" in project.run("try", "hours", "--fake", "success").stdout


def test_there_is_no_export_with_a_missing_token_or_missing_saved_tools(starter, served):
    assert "CONNECTOR_TOOL_TOKEN" in starter.run("export", "vapi", "--with-token", status=1).stderr
    secrets = dotenv_values(served.home / "secrets.env")
    away = f"redis://127.0.0.1:{free_port()}"
    failed = starter.run("export", "vapi", status=1, REDIS_URL=away, **secrets)
    assert (failed.stdout, failed.stderr[:28]) == ("", "Error: Not set: DATABASE_URL")
