"""Trying a tool: what the caller would hear, as it happens."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

from flask import Blueprint, get_template_attribute, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.admin.steps import steps_of
from connector.admin.tools import current_tool
from connector.expressions.json_data import too_deep
from connector.model import Call, Kind, RequestError, ToolRequest
from connector.pipeline.replies import PendingRequest
from connector.pipeline.stream import Fake, StreamEvent, rehearse, stream
from connector.platforms.reading import (
    limit_size,
    read_call_id,
    read_number,
    read_variables,
    tool_request,
)
from connector.speech.plan import Listener
from connector.tools.tool import Tool
from webhooks.console.form_fields import read_value
from webhooks.console.rules import Rule, allow
from webhooks.console.tool_form import ToolForm
from webhooks.context import current_host
from webhooks.tools import event_stream

blueprint = Blueprint("trying", __name__)

ARGUMENT = "argument."
FAKES = {fake.value: fake for fake in Fake}


@blueprint.route("/tools/<name>/try", methods=["GET", "POST"])
@allow(Rule.EDITOR)
def show(name: str) -> ResponseReturnValue:
    tool = current_tool(current_host(), name)
    if request.method != "POST":
        usual = "real" if tool.kind is Kind.LOOKUP and not tool.uses_zap else "success"
        return _page(tool, {"mode": usual, "call_id": f"try-{secrets.token_hex(4)}"}, [])
    entries = _entries(tool)
    if request.accept_mimetypes.best == "text/event-stream":
        return event_stream(entries)
    return _page(tool, request.form.to_dict(), [entry.data["html"] for entry in entries])


def _page(tool: Tool, values: dict[str, str], entries: list[str]) -> str:
    return render_template("tool_try.html", tool=tool, form=ToolForm(values), entries=entries)


def _entries(tool: Tool) -> Iterator[StreamEvent]:
    """Each moment as a line of the timeline. They are drawn after the request's context ends."""
    draw, runs_url = get_template_attribute("moment.html", "moment"), url_for("runs.index")
    host, started = current_host(), time.monotonic()
    try:
        moments = _play(tool)
    except RequestError as error:
        moments = iter([StreamEvent("error", {"text": error.message})])

    def entry(moment: StreamEvent) -> StreamEvent:
        seconds = time.monotonic() - started
        run_id = moment.answer.run_id if moment.answer and tool.parts else None
        html = str(draw(moment, seconds, runs_url, steps_of(host, run_id) if run_id else ()))
        said = moment.data["text"] if moment.event == "say" else None
        return StreamEvent(moment.event, {"html": html, "say": said})

    return map(entry, moments)


def _play(tool: Tool) -> Iterator[StreamEvent]:
    host, form, asked = current_host(), request.form, _request(tool)
    listener = Listener("agent_spoke" in form, form.get("model") == "speech_to_speech")
    if form.get("mode") == "real":
        pending = PendingRequest(asked, host.runtime, time.monotonic(), allow_internal=True)
        return stream(host.pipeline, host.spawn, tool, pending, listener)
    fake = FAKES.get(form.get("mode", ""), Fake.SUCCESS)
    return rehearse(tool, asked, listener, fake, _faked_result())


def _request(tool: Tool) -> ToolRequest:
    form = request.form
    limit_size(request.content_length or 0)
    call = Call(
        read_call_id(form.get("call_id"), "The call id"),
        read_number(form.get("caller"), "The caller's number", current_host().settings.region),
        read_variables(form.get("variables", ""), "Call variables"),
        "console",
    )
    fields = {name: form.get(ARGUMENT + name) for name in tool.parameters.names}
    fields |= {key: form.get(key) for key in ("confirmed", "progress_message")}
    return tool_request(tool.name, {key: text for key, text in fields.items() if text}, call)


def _faked_result() -> Any:
    try:
        result = read_value(request.form.get("result", "").strip())
    except ValueError as error:
        raise RequestError(422, "invalid", f"The pretend result: {error}") from None
    if too_deep(result):
        raise RequestError(422, "invalid", "The pretend result is nested too deeply.")
    return result
