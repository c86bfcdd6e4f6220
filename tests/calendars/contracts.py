"""Checks requests and replies against what Google and Microsoft publish. Unknown keys fail."""

import json
import re
from datetime import date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tests.support.deployment import ROOT

GRAPH_TYPES = ROOT / "zapier_app/node_modules/@microsoft/microsoft-graph-types/microsoft-graph.d.ts"
KINDS = {"string": str, "boolean": bool, "integer": int, "number": int | float}


@cache
def discovery():
    package = Path(find_spec("googleapiclient").origin).parent
    return json.loads((package / "discovery_cache/documents/calendar.v3.json").read_text("utf-8"))


def google_method(request, base):
    """The discovery document's entry for a request, whose query and body it must allow."""
    [method] = [
        each
        for each in discovery()["resources"]["events"]["methods"].values()
        if each["httpMethod"] == request.method
        and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", f"{base}/{each['path']}"), request.path)
    ]
    assert "https://www.googleapis.com/auth/calendar.events" in method["scopes"]
    known = discovery()["parameters"] | method["parameters"]
    for name, [value] in request.query.items():
        assert known[name]["location"] == "query"
        check_google(known[name], value if known[name]["type"] == "string" else json.loads(value))
    if request.body:
        check_google(method["request"], request.json)
    for name, field in discovery()["schemas"]["Event"]["properties"].items():
        if method["id"] in field.get("annotations", {}).get("required", ()):
            assert name in request.json, f"{name} is required"
    return method


def check_google(schema, value):
    schema = discovery()["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if schema["type"] == "object":
        for name, inner in value.items():
            check_google(schema.get("additionalProperties") or schema["properties"][name], inner)
    elif schema["type"] == "array":
        for item in value:
            check_google(schema["items"], item)
    else:
        assert isinstance(value, KINDS[schema["type"]]), value
        if schema.get("format") == "date-time":
            assert datetime.fromisoformat(value).tzinfo, value
        if schema.get("format") == "date":
            date.fromisoformat(value)
        if choices := re.findall(r'^- "(\w+)" - ', schema.get("description", ""), re.MULTILINE):
            assert value in choices, (value, choices)


def read_mask(text):
    """`a,b(c,d)` as {"a": None, "b": {"c": None, "d": None}}."""
    levels, last = [{}], None
    for token in re.findall(r"\w+|[()]", text):
        if token == "(":
            levels[-1][last] = {}
            levels.append(levels[-1][last])
        elif token == ")":
            levels.pop()
        else:
            levels[-1][last := token] = None
    return levels[0]


def masked(schema, value, mask):
    """What Google sends for a `fields` mask, which may name only fields that exist."""
    schema = discovery()["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if mask is None:
        return value
    if schema["type"] == "array":
        return [masked(schema["items"], item, mask) for item in value]
    known = {name: schema["properties"][name] for name in mask}
    return {name: masked(known[name], value[name], mask[name]) for name in mask if name in value}


@cache
def _graph_source():
    return re.sub(r"/\*.*?\*/|^ *//[^\n]*", "", GRAPH_TYPES.read_text("utf-8"), flags=re.S | re.M)


@cache
def graph_fields(name):
    pattern = rf"^export interface {name}(?: extends (\w+))? \{{(.*?)\}}$"
    parent, body = re.search(pattern, _graph_source(), re.S | re.M).groups()
    own = re.findall(r"(\w+)\?: (?:NullableOption<)?([\w\[\]]+)>?;", body)
    return (graph_fields(parent) if parent else {}) | dict(own)


@cache
def _graph_choices(name):
    found = re.search(rf"^export type {name} =([^;]*);", _graph_source(), re.M)
    return found and re.findall(r'"(\w+)"', found[1])


def check_graph(name, value):
    if name.endswith("[]"):
        for item in value:
            check_graph(name[:-2], item)
    elif name in KINDS:
        assert isinstance(value, KINDS[name]), value
    elif choices := _graph_choices(name):
        assert value in choices, (value, choices)
    else:
        for field, inner in value.items():
            check_graph(graph_fields(name)[field], inner)
    return value
