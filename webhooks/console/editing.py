"""Creating, changing and deleting a tool."""

import hashlib
from typing import Any

import msgspec
from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.database.connection import DatabaseUnavailable
from connector.host import Host
from connector.model import RequestError, Sound
from connector.tools.definition.errors import DefinitionError
from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key, Outdated, Saved
from webhooks.console.editor.style import step_styles, tool_styles
from webhooks.console.rules import Rule, allow, current_person
from webhooks.console.tool_form import ToolForm
from webhooks.context import current_host

blueprint = Blueprint("editing", __name__)

CHANGED_MEANWHILE = (
    "This tool was changed or deleted after you opened it. Save again to keep your version."
)
NAME_TAKEN = "A tool with this name exists. Choose another name."
NOT_STORED = "The database is unavailable, so the tool may not have been saved. Save again soon."


@blueprint.route("/new-tool", methods=["GET", "POST"])
@allow(Rule.EDITOR)
def create() -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(current_host(), None)
    style = request.args.get("style", "")
    form = ToolForm.showing("", {style if style in tool_styles() else "zap": None})
    form.values["more"] = ""
    form.add_parameter()
    return _page(form, None)


@blueprint.route("/tools/<name>/edit", methods=["GET", "POST"])
@allow(Rule.EDITOR)
def edit(name: str) -> ResponseReturnValue:
    host = current_host()
    if request.method == "POST":
        return _submit(host, name)
    saved = _saved(host, name)
    if saved is None:
        if problem := host.catalog.broken.get(name):
            flash(problem, "bad")
            return redirect(url_for("tools.index"))
        host.catalog.require(name)
        flash("This tool cannot be changed in the console.", "warn")
        return redirect(url_for("tools.show", name=name))
    form = ToolForm.showing(name, saved.source)
    form.values["version"] = _version(saved)
    _check(host, name, form)  # A secret that it reads may have gone since it was saved.
    return _page(form, name)


@blueprint.post("/tools/<name>/delete")
@allow(Rule.EDITOR)
def delete(name: str) -> ResponseReturnValue:
    current_host().catalog.delete(name, current_person().name)
    flash(f"{name} was deleted.", "good")
    return redirect(url_for("tools.index"), 303)


def _submit(host: Host, existing: str | None) -> ResponseReturnValue:
    form = ToolForm.posted(request.form)
    # Without JavaScript, rows come and go by way of the server.
    if (focus := _change_rows(form)) is not None:
        return _page(form, existing, focus=focus)

    name = existing or form.text("name")
    source = _check(host, name, form)
    try:
        stored = _saved(host, name)
        known = host.catalog.known(name)
        if not existing and (stored is not None or (known and known.origin is not Origin.BUILT_IN)):
            form.errors["name"] = [NAME_TAKEN]
        if form.errors:
            return _page(form, existing), 422
        if existing and form.text("version") != _version(stored):
            form.values["version"] = _version(stored)
            return _page(form, existing, problem=CHANGED_MEANWHILE), 409
        host.catalog.save(
            name, source, Origin.CONSOLE, current_person().name, {Key(TOOL, name): stored}
        )
    except Outdated:
        if not existing:
            form.errors["name"] = [NAME_TAKEN]
            return _page(form, existing), 422
        return _page(form, existing, problem=CHANGED_MEANWHILE), 409
    except DefinitionError as error:
        form.blame(error.mistakes)
        return _page(form, existing), 422
    except RequestError as error:
        return _page(form, existing, problem=error.message), error.status
    except DatabaseUnavailable:
        return _page(form, existing, problem=NOT_STORED), 503
    flash(f"{name} was saved, and is live.", "good")
    return redirect(url_for("tools.show", name=name), 303)


def _change_rows(form: ToolForm) -> str | None:
    for button, by in (("remove", None), ("up", -1), ("down", 1)):
        if button in request.form:
            form.move_row(request.form[button], by)
            return ""
    if "add" not in request.form:
        return "" if "refresh" in request.form else None
    group, _, style = request.form["add"].partition(":")
    return form.add_parameter() if group == "parameters" else form.add_row(group, style=style)


def _check(host: Host, name: str, form: ToolForm) -> dict[str, Any]:
    """Finds every mistake at once, even where some field could not be read."""
    source = form.definition()
    try:
        tool = host.library.build(Key(TOOL, name), source, Origin.CONSOLE)
        form.warnings = tool.warnings
    except DefinitionError as error:
        form.blame(error.mistakes)
    return source


def _saved(host: Host, name: str) -> Saved | None:
    """From SQL, which also has the tools that no longer build. A file hides a saved tool."""
    key = Key(TOOL, name)
    return None if key in host.library.from_files else host.library.saved.get(key)


def _version(saved: Saved | None) -> str:
    return hashlib.sha256(msgspec.json.encode(saved and saved.source)).hexdigest()[:16]


def _page(form: ToolForm, name: str | None, focus: str = "", problem: str = "") -> str:
    form.add_parameter("parameters.NEW0.")  # The row that the page's script copies.
    form.values["focus"] = focus
    return render_template(
        "tool_form.html",
        form=form,
        name=name,
        problem=problem,
        host=current_host(),
        tool_styles=tool_styles(),
        step_styles=step_styles(),
        sounds=[sound.value for sound in Sound],
    )
