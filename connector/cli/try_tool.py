"""`connector try`: plays one tool call, for real or with a faked outcome."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click
import msgspec

from connector.cli.children import wait_for
from connector.cli.deployment import (
    has_stored_data,
    running_process,
    stored_host,
    temporary_process,
)
from connector.cli.files import FileTools, build_files
from connector.cli.home import Home, is_set
from connector.cli.options import workspace_option
from connector.cli.runs import require_worker, step_text, wait_until_finished
from connector.cli.terminal import show, typed
from connector.cli.timeline import Timeline
from connector.host import Host
from connector.model import AnswerStatus, Kind, Rerun, RunStatus, ToolRequest, new_id
from connector.pipeline.replies import PendingRequest
from connector.pipeline.stream import Fake, rehearse, stream
from connector.platforms.base import Inbound
from connector.platforms.plain import parse_plain
from connector.platforms.reading import read_object, read_variables
from connector.settings import load_settings
from connector.speech.plan import Listener
from connector.tools.definition.errors import DefinitionError, suggestion
from connector.tools.tool import Tool
from connector.workspaces.profile import Profile

RECORDING_SECONDS = 2
STILL_GOING = (AnswerStatus.PENDING, AnswerStatus.ACCEPTED)


@click.command("try")
@click.argument("name", metavar="TOOL", type=typed)
@click.argument("arguments", nargs=-1, type=typed)
@click.option("--run", is_flag=True, help="Really perform an action.")
@click.option(
    "--fake",
    type=click.Choice([fake.value for fake in Fake], case_sensitive=False),
    help="Run nothing, and pretend that it ended this way.",
)
@click.option("--result", metavar="JSON", type=typed, help="The data of a faked success.")
@click.option("--agent-spoke", is_flag=True, help="The agent spoke along with the tool call.")
@click.option("--speech-to-speech", is_flag=True, help="The agent is a speech-to-speech model.")
@click.option("--caller", metavar="NUMBER", type=typed, help="The caller's number.")
@click.option("--call-id", metavar="ID", type=typed, help="Share one call among several tries.")
@click.option(
    "--variable",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    type=typed,
    help="A call variable, or a JSON object of them. May be repeated.",
)
@workspace_option
def try_tool(
    name: str,
    arguments: Sequence[str],
    run: bool,
    fake: str | None,
    result: str | None,
    agent_spoke: bool,
    speech_to_speech: bool,
    caller: str | None,
    call_id: str | None,
    variables: Sequence[str],
    workspace: str,
) -> None:
    """Show what the caller would hear when the agent calls TOOL.

    ARGUMENTS are name=value pairs, or a JSON object. A lookup really runs; an action is faked
    unless --run is given. The exit status is 1 if the arguments are refused, or if a real run
    does not succeed.
    """
    if run and (fake or result is not None):
        raise click.UsageError("--run cannot be used with --fake or --result.")
    if result is not None and fake not in (None, Fake.SUCCESS):
        raise click.UsageError("--result is only for a faked success.")
    fields = _read_values(arguments)
    known = read_variables(fields.get("variables", ""), "variables")
    fields["variables"] = known | _read_values(variables, as_json=True)
    fields |= {key: value for key, value in (("caller", caller), ("call_id", call_id)) if value}
    listener = Listener(agent_spoke, speech_to_speech)

    is_running = Home.from_environment().adopt_settings()
    inbound = Inbound({}, msgspec.json.encode(fields))
    files = build_files(load_settings(), workspace)
    profile = files.profiles.get(workspace, Profile())
    request = parse_plain(inbound, name, "cli", profile.region or load_settings().region)
    tool, is_saved = _find(name, files, workspace)
    is_real = run or (tool.kind is Kind.LOOKUP and not fake and result is None)
    # In a running deployment a made-up call would set off the Zaps that wait for calls.
    if not request.call.id and (_needs_a_call(tool) or not (is_real and is_running)):
        request = replace(request, call=replace(request.call, id=new_id("try")))
    if is_real:
        if not is_running and (is_saved or tool.uses_zap):
            raise click.ClickException(
                f"{name} can run only in a running deployment. Start `connector serve`, "
                "or use --fake."
            )
        opened = running_process() if is_running else temporary_process(workspace, profile)
        with opened as process:
            host = process.host(workspace)
            if is_running and not tool.runs_in_web:
                require_worker(host)
            process.start()
            worked = _perform(host, host.catalog.require(name), request, listener)
    else:
        ending = Fake(fake or Fake.SUCCESS)
        hint = " Add --run to perform it." if not fake and result is None else ""
        show(f"Faked ({ending}): nothing is run.{hint}", fg="yellow")
        data = None if result is None else _json_or_text(result)
        answer = Timeline().play(rehearse(tool, request, listener, ending, data))
        worked = answer.status is not AnswerStatus.INVALID
    if not worked:
        raise SystemExit(1)


def _read_values(items: Sequence[str], *, as_json: bool = False) -> dict[str, Any]:
    """Arguments stay text, since their tool knows their types. Variables have only their looks."""
    values: dict[str, Any] = {}
    for item in items:
        name, equals, value = item.partition("=")
        if item.lstrip().startswith("{"):
            values |= read_object(item.encode(), "The text in braces")
        elif equals and name.strip():
            values[name.strip()] = _json_or_text(value) if as_json else value
        else:
            raise click.UsageError(f"Write {item[:80]!r} as name=value, or as a JSON object.")
    return values


def _json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            raise click.UsageError(f"{text[:80]!r} is not valid JSON.") from None
        return text


def _find(name: str, files: FileTools, workspace: str) -> tuple[Tool, bool]:
    """The tool, and whether it is a saved one."""
    files.require_sound()
    DefinitionError.raise_any(mistake for mistake in files.left_out if mistake.tool == name)
    tools = {tool.name: tool for tool in files.tools}
    if name in tools:
        return tools[name], False
    if is_set("REDIS_URL") or has_stored_data():
        with stored_host(workspace) as host:
            host.catalog.refresh()
        if problem := host.catalog.broken.get(name):
            raise click.ClickException(problem)
        tools = {tool.name: tool for tool in host.catalog.all()}
    if name not in tools:
        mend = suggestion(name, tools) if tools else "`connector init` writes some."
        raise click.ClickException(f"There is no tool named {name[:80]!r}. {mend}")
    return tools[name], True


def _needs_a_call(tool: Tool) -> bool:
    reads = (tool.handler.reads or frozenset()) | tool.parameters.reads
    return bool(tool.prerequisites) or tool.rerun is Rerun.NEVER or "call_id" in reads


def _perform(host: Host, tool: Tool, request: ToolRequest, listener: Listener) -> bool:
    timeline = Timeline()
    # `confirmed` counts only once the host has asked, so both turns are played.
    for turn in (replace(request, confirmed=False), request):
        pending = PendingRequest(turn, host.runtime, time.monotonic(), allow_internal=True)
        answer = timeline.play(stream(host.pipeline, host.spawn, tool, pending, listener))
        if answer.status is not AnswerStatus.NEEDS_CONFIRMATION or not request.confirmed:
            break
    if answer.status is AnswerStatus.SUCCEEDED and not tool.parts:
        return True
    run_id = answer.run_id or ""
    # Refusals and quick lookups reach history a moment after their answer.
    if not (run_id and wait_for(lambda: host.history.get(run_id), RECORDING_SECONDS)):
        return False
    run = wait_until_finished(host, run_id)
    for step in run.steps:
        timeline.entry("step", step_text(step))
    if answer.status in STILL_GOING:
        timeline.ending(run)
    if run.outcome.detail:
        timeline.entry("detail", run.outcome.detail, fg="yellow")
    return run.status is RunStatus.SUCCEEDED
