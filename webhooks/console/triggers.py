"""Triggers: the list, each one's recent firings, and the form."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.admin.triggers import current_trigger, current_triggers
from connector.database.connection import DatabaseUnavailable
from connector.events.event import EVENT_TYPES
from connector.expressions.values import as_text
from connector.model import RequestError
from connector.tools.definition.errors import DefinitionError
from connector.tools.definition.triggers import INCOMING, MAPPINGS, TRIGGER, shown_trigger
from connector.tools.definition.writing import write_yaml
from connector.tools.tool import Origin
from connector.workspaces.definitions import Key, Saved
from webhooks.console.listing import requested_page
from webhooks.console.menu import in_menu
from webhooks.console.rules import Rule, allow, current_person
from webhooks.context import current_host

blueprint = Blueprint("triggers", __name__)

TEXTS = ("on", "if", "tool", "agent_id", "deadline")
CHANGED_MEANWHILE = "This trigger was changed after you opened it. Save again to keep your version."
NOT_STORED = "The database is unavailable, so the trigger may not have been saved. Save again soon."


@dataclass
class TriggerForm:
    """Each mapping is typed as lines of `name: value`. A value is text, and needs no quotes."""

    values: dict[str, str]
    errors: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def showing(cls, source: Mapping[str, Any]) -> "TriggerForm":
        values = {key: as_text(source[key]) for key in TEXTS if key in source}
        for key in MAPPINGS:
            values[key] = "\n".join(_line(*pair) for pair in source.get(key, {}).items())
        return cls(values)

    def definition(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        """A line that is as it was shown keeps its value, which may be a number or a list."""
        source: dict[str, Any] = {key: self.values.get(key, "") for key in TEXTS}
        for key in MAPPINGS:
            kept = {_line(name, value): value for name, value in earlier.get(key, {}).items()}
            pairs = {}
            for line in filter(None, map(str.strip, self.values.get(key, "").split("\n"))):
                name, colon, text = map(str.strip, line.partition(":"))
                if not (name and colon) or name in pairs:
                    self.blame(key, f"Write each name once, as `name: value`. See: {line[:60]}")
                is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and text.count('"') == 2
                pairs[name] = kept.get(line, text[1:-1] if is_quoted else text)
            source[key] = pairs
        return {key: value for key, value in source.items() if value}

    def blame(self, key: object, message: str) -> None:
        self.errors.setdefault(str(key), []).append(message)


def _line(name: str, value: Any) -> str:
    return f"{name}: {' '.join(as_text(value).splitlines())}".strip()


@blueprint.get("/triggers")
@allow(Rule.EDITOR)
@in_menu("Triggers", "triggers", 25)
def index() -> str:
    host = current_host()
    page = requested_page(current_triggers(host))
    return render_template(
        "triggers.html",
        page=page,
        latest={each.name: host.triggers.firings(each.name, 1) for each in page.items},
        broken=host.triggers.broken(),
        alerts=host.triggers.alerts(),
    )


@blueprint.get("/triggers/<trigger>")
@allow(Rule.EDITOR)
def show(trigger: str) -> str:
    host = current_host()
    found = current_trigger(host, trigger)
    return render_template(
        "trigger.html",
        trigger=found,
        firings=host.triggers.firings(trigger),
        yaml=write_yaml({"triggers": {trigger: shown_trigger(found.source)}}),
        base_url=host.settings.base_url,
    )


@blueprint.route("/new-trigger", methods=["GET", "POST"])
@allow(Rule.EDITOR)
def create() -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(None)
    current_host().configuration.refresh()  # For a tool that was saved a moment ago.
    return _page(TriggerForm({"on": "call.ended"}), None)


@blueprint.route("/triggers/<trigger>/edit", methods=["GET", "POST"])
@allow(Rule.EDITOR)
def edit(trigger: str) -> ResponseReturnValue:
    if request.method == "POST":
        return _submit(trigger)
    if (saved := _saved(trigger)) is None:
        current_trigger(current_host(), trigger)
        flash("This trigger comes from a file. Change it there.", "warn")
        return redirect(url_for(".show", trigger=trigger))
    form = TriggerForm.showing(saved.source)
    form.values["version"] = _version(saved)
    return _page(form, trigger)


@blueprint.post("/triggers/<trigger>/delete")
@allow(Rule.EDITOR)
def delete(trigger: str) -> ResponseReturnValue:
    current_host().library.delete(Key(TRIGGER, trigger), current_person().name)
    flash(f"{trigger} was deleted.", "good")
    return redirect(url_for(".index"), 303)


def _submit(existing: str | None) -> ResponseReturnValue:
    form = TriggerForm(request.form.to_dict())
    name = existing or form.values.get("name", "").strip()
    key = Key(TRIGGER, name)
    try:
        saved = _saved(name)
        source = form.definition(saved.source if saved else {})
        if saved and not existing:
            form.blame("name", "A trigger with this name exists. Choose another name.")
        if form.errors:
            return _page(form, existing), 422
        if existing and form.values.get("version") != _version(saved):
            form.values["version"] = _version(saved)
            return _page(form, existing, CHANGED_MEANWHILE), 409
        author = current_person().name
        current_host().library.save(key, source, Origin.CONSOLE, author, {key: saved})
    except DefinitionError as error:
        others = [str(each) for each in error.mistakes if (each.kind, each.tool) != key]
        for each in (each for each in error.mistakes if (each.kind, each.tool) == key):
            place, *inner = each.path or ("name",)
            form.blame(place, " ".join([*(f"`{step}`:" for step in inner[:1]), each.message]))
        return _page(form, existing, "" if form.errors else " ".join(others)), 422
    except RequestError as error:
        return _page(form, existing, error.message), error.status
    except DatabaseUnavailable:
        return _page(form, existing, NOT_STORED), 503
    flash(f"{name} was saved. It takes events from now on.", "good")
    return redirect(url_for(".show", trigger=name), 303)


def _saved(name: str) -> Saved | None:
    """A file hides a saved trigger of the same name."""
    library, key = current_host().library, Key(TRIGGER, name)
    return library.saved.get(key) if name.isprintable() and key not in library.from_files else None


def _version(saved: Saved | None) -> str:
    return hashlib.sha256(msgspec.json.encode(saved and saved.source)).hexdigest()[:16]


def _page(form: TriggerForm, name: str | None, problem: str = "") -> str:
    host = current_host()
    tools = [tool for tool in host.catalog.all() if tool.origin is not Origin.BUILT_IN]
    return render_template(
        "trigger_form.html",
        form=form,
        name=name,
        problem=problem,
        events=(INCOMING, *EVENT_TYPES),
        tools={tool.name: tool.parameters.names for tool in tools}
        | dict.fromkeys(host.catalog.broken, ()),
    )
