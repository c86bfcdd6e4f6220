"""Checks a payload against a vendor's OpenAPI spec or SDK, with unknown keys refused.

The specs are not ours to ship. VENDOR_SPECS names their folder.
"""

import json
import os
from functools import cache
from pathlib import Path

import pytest

SPECS = Path(os.environ.get("VENDOR_SPECS") or Path(__file__).parents[4] / "shared" / "specs")
SPEC_FILES = {"ultravox": SPECS / "ultravox-openapi.yaml", "vapi": SPECS / "vapi-openapi.json"}
SPEC_FILES |= {name: SPECS / f"{name}.json" for name in ("mcp-2025-11-25", "mcp-2026-07-28")}
SPEC_FILES |= {
    "gohighlevel-calendars": SPECS / "gohighlevel-calendars.json",
    "gohighlevel-contacts": SPECS / "gohighlevel-contacts.json",
    "twilio": SPECS / "twilio-api.json",
}
MISSING = {
    vendor: f"{path.name} is missing: set VENDOR_SPECS to the folder that holds it"
    for vendor, path in SPEC_FILES.items()
    if not path.is_file()
}


def needs_spec(vendor):
    return pytest.mark.skipif(vendor in MISSING, reason=MISSING.get(vendor, ""))


@cache
def spec(vendor):
    from ruamel.yaml import YAML

    text = SPEC_FILES[vendor].read_text(encoding="utf-8")
    return json.loads(text) if vendor != "ultravox" else YAML(typ="safe").load(text)


def _strict(schema):
    """An OpenAPI 3.0 schema as JSON Schema that knows every key."""
    strict = dict(schema)
    if "properties" in schema:
        strict["properties"] = {name: _strict(part) for name, part in schema["properties"].items()}
        strict.setdefault("additionalProperties", False)
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "oneOf" in strict:  # The vendors' alternatives overlap.
        strict["anyOf"] = strict.pop("oneOf")
    for keyword in {"anyOf", "allOf"} & set(strict):
        strict[keyword] = [_strict(part) for part in strict[keyword]]
    if "pattern" in schema:  # Vapi wraps one in slashes.
        strict["pattern"] = schema["pattern"].strip("/")
    return {"anyOf": [strict, {"type": "null"}]} if schema.get("nullable") else strict


@cache
def _validator(vendor, name):
    from jsonschema import Draft7Validator

    root = {"$ref": f"#/components/schemas/{name}", "components": _components(vendor)}
    return Draft7Validator(root)


@cache
def _components(vendor):
    schemas = spec(vendor)["components"]["schemas"]
    return {"schemas": {name: _strict(schema) for name, schema in schemas.items()}}


def check_schema(vendor, name, payload):
    """Return the payload. Without the spec it goes unchecked, and the run's summary says so."""
    if vendor not in MISSING:
        errors = [error.message[:500] for error in _validator(vendor, name).iter_errors(payload)]
        assert not errors, f"{name}: {errors}"
    return payload


def check_operation(vendor, template, request, body=None):
    """The request's method, query and body against the spec's entry for a path."""
    if vendor in MISSING:
        return
    operation = spec(vendor)["paths"][template][request.method.lower()]
    assert "DEPRECATED" not in operation.get("description", ""), f"{template} is deprecated"
    known = {parameter["name"] for parameter in operation.get("parameters", ())}
    assert set(request.query) <= known, f"unknown query keys in {request.target}"
    if request.body:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        check_schema(vendor, schema["$ref"].rpartition("/")[2], body or request.json)


def check_parameters(vendor, template, request):
    """Each required query key and header is there, with a value that the spec lists."""
    if vendor in MISSING:
        return
    for parameter in spec(vendor)["paths"][template][request.method.lower()]["parameters"]:
        name, place = parameter["name"], parameter["in"]
        if parameter.get("required") and place != "path":
            given = request.headers[name] if place == "header" else request.query[name][0]
            assert given, f"{name} is missing"
            assert given in parameter["schema"].get("enum", [given]), f"{name} is {given}"


def check_form(vendor, template, request, form):
    if vendor not in MISSING:
        from jsonschema import validate

        content = spec(vendor)["paths"][template][request.method.lower()]["requestBody"]["content"]
        validate(form, _strict(content[request.headers["Content-Type"]]["schema"]))


def check_model(model, payload):
    """Return the payload, if an SDK's model takes it and knows every key at every level."""
    from pydantic import TypeAdapter

    TypeAdapter(model).validate_python(payload, extra="forbid")
    return payload


def check_like_sdk(request, key_header, send):
    """`send(http_client)` makes the same request through the vendor's SDK. They must agree."""
    import httpx

    class Caught(BaseException):
        """Not an `Exception`, which the SDK would retry."""

    def catch(made):
        raise Caught(made)

    with httpx.Client(transport=httpx.MockTransport(catch)) as client:
        try:
            send(client)
        except Caught as caught:
            [made] = caught.args
    assert (request.method, request.path) == (made.method, made.url.path)
    assert request.query == {name: [value] for name, value in made.url.params.items()}
    assert request.headers[key_header] == made.headers[key_header]
    assert json.loads(request.body or "null") == json.loads(made.content or "null")
