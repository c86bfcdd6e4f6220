"""Reads which values a platform's tool takes, and the request that it makes with them."""

import re
from dataclasses import dataclass, field
from typing import Any

from connector.outbound.forms import FORM
from connector.tools.importing.credentials import as_secret
from connector.tools.importing.draft import Drafting
from connector.tools.importing.json_schema import SchemaReader, listed, mapping, text_of
from connector.tools.importing.request_parts import Address, fixed, headers_of, variable

Json = dict[str, Any]

OUR_ROUTE = re.compile(r"/(?:vapi/tools|(?:retell|elevenlabs|ultravox|livehub)/tools/[\w-]+)$")
KNOWN_VALUES = {"KNOWN_PARAM_CALL_ID": "call_id"}
ELEVENLABS_PLACES = {"query": "query_params_schema", "body": "request_body_schema"}


@dataclass(slots=True)
class Field:
    """One value of the request. The model gives it, unless its `shape` says what it is."""

    name: str
    shape: Json
    required: bool = True
    place: str = "body"  # Or "query", "path" or "header".


@dataclass(slots=True)
class Endpoint:
    reader: SchemaReader
    url: str = ""
    method: str = "POST"
    fields: list[Field] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    query_keys: dict[str, str] = field(default_factory=dict)  # Credentials, whatever their names.
    header_keys: dict[str, str] = field(default_factory=dict)
    envelope: str | None = None  # The tool's name, where the arguments go under `args` beside it.
    is_ours: bool = False

    def write(self, drafting: Drafting) -> None:
        """Adds the parameters to the draft, and the request if a tool can make it."""
        if self.is_ours:
            drafting.note("Left out the address and its token, which are Voice Connector's own.")
        if self.is_ours or not self.url:
            for each in self.fields:
                if _is_asked(each.shape):
                    self._template(each, drafting)
            return
        address = Address(self.url, drafting)
        places: dict[str, Json] = {"body": {}, "query": {}, "path": {}, "header": {}}
        places["query"] = {name: fixed(name, value, drafting) for name, value in address.query}
        for each in self.fields:
            in_query = each.place == "body" and self.method in ("GET", "DELETE")
            place = "query" if in_query else each.place
            places.get(place, places["body"])[each.name] = self._template(each, drafting)
        headers = headers_of(self.headers, drafting) | places["header"]
        headers |= {"Authorization": address.login} if address.login else {}
        for keys, target in ((self.header_keys, headers), (self.query_keys, places["query"])):
            target |= {name: as_secret(name, key, drafting) for name, key in keys.items()}
        known = {name: str(each) for values in places.values() for name, each in values.items()}
        http: Json = {"method": self.method, "url": address.template(drafting, known)}
        http |= {key: v for key, v in (("headers", headers), ("query", places["query"])) if v}
        if self.method not in ("GET", "DELETE"):
            body = places["body"]
            http["body"] = {"name": self.envelope, "args": body} if self.envelope else body
        drafting.source["http"] = http

    def _template(self, each: Field, drafting: Drafting) -> Any:
        shape = each.shape
        if bound := text_of(shape.get("dynamic_variable")):
            return variable(bound, drafting)
        if not _is_asked(shape):
            return fixed(each.name, _constant(shape), drafting)
        spec = self.reader.parameter(each.name, shape, each.required)
        name = drafting.parameter(each.name, spec)
        if name != each.name:
            drafting.note(f"The parameter `{each.name[:80]}` is named `{name}` here.")
        return f"{{{name}}}"


def _constant(shape: Json) -> Any:
    given = (shape.get(key) for key in ("constant_value", "value"))
    return next((value for value in given if value not in (None, "")), None)


def _is_asked(shape: Json) -> bool:
    return _constant(shape) is None and not shape.get("dynamic_variable")


def of(entry: Json, schema: Json, reader: SchemaReader, drafting: Drafting) -> Endpoint:
    endpoint = Endpoint(reader, text_of(entry.get("url")), _method(entry.get("method")))
    if "api_schema" in entry:
        _elevenlabs(mapping(entry["api_schema"]), endpoint, drafting)
    elif "modelToolName" in entry:
        _ultravox(entry, endpoint, drafting)
    elif entry.get("type") == "apiRequest":
        endpoint.fields = [Field(*each) for each in reader.members(entry.get("body"))]
        for name, shape, _ in reader.members(entry.get("headers")):
            endpoint.headers[name] = str(_constant(shape) or "")
    else:
        endpoint.fields = [Field(*each) for each in reader.members(schema)]
        endpoint.headers = {name: str(v) for name, v in mapping(entry.get("headers")).items()}
        for name, value in mapping(entry.get("query_params")).items():
            endpoint.fields.append(Field(name, {"value": value}, place="query"))
    server = text_of(mapping(entry.get("server")).get("url"))
    endpoint.is_ours = bool(OUR_ROUTE.search(endpoint.url or server))
    if server and not endpoint.is_ours:
        drafting.note("Left out the server, which expects Vapi's own messages.")
    if entry.get("type") == "custom" and not (entry.get("args_at_root") or endpoint.is_ours):
        endpoint.envelope = fixed("", text_of(entry.get("name")), drafting)
        drafting.note("Retell also sends the whole call. This sends only `name` and `args`.")
    if entry.get("credentialId"):
        drafting.note("The platform keeps this tool's credential. Add it here as a secret.")
    return endpoint


def _method(written: Any) -> str:
    return text_of(written).upper() or "POST"


def _elevenlabs(api: Json, endpoint: Endpoint, drafting: Drafting) -> None:
    endpoint.url, endpoint.method = text_of(api.get("url")), _method(api.get("method") or "GET")
    schemas = {place: api.get(key) for place, key in ELEVENLABS_PLACES.items()}
    for name, shape in mapping(api.get("path_params_schema")).items():
        endpoint.fields.append(Field(name, mapping(shape), place="path"))
    schemas = {"path": listed(api.get("path_params_schema")), **schemas}
    for place, schema in schemas.items():
        for each in endpoint.reader.members(_keyed(schema)):
            endpoint.fields.append(Field(*each, place))
    given = api.get("request_headers")
    rows = {text_of(row.get("name")): row.get("value", row) for row in map(mapping, listed(given))}
    for name, value in (mapping(given) | rows).items():
        if isinstance(value, str):
            endpoint.headers[name] = value
        elif bound := text_of(mapping(value).get("variable_name")):
            endpoint.fields.append(Field(name, {"dynamic_variable": bound}, place="header"))
        else:
            endpoint.header_keys[name] = ""  # It names a secret that ElevenLabs keeps.
    if api.get("content_type") == FORM:
        endpoint.headers["Content-Type"] = FORM
    if api.get("auth_connection"):
        drafting.note("ElevenLabs keeps this tool's login. Add it here as a connection.")


def _keyed(schema: Any) -> Json:
    """ElevenLabs' dashboard lists properties, each with an `id`, where its API keys them."""
    shape: Json = {"properties": schema} if isinstance(schema, list) else mapping(schema)
    if isinstance(shape.get("properties"), list):
        rows = map(mapping, shape["properties"])
        shape["properties"] = {text_of(row.get("id")): _keyed(row) for row in rows}
    return shape


def _ultravox(entry: Json, endpoint: Endpoint, drafting: Drafting) -> None:
    http = mapping(entry.get("http"))
    endpoint.url = text_of(http.get("baseUrlPattern"))
    endpoint.method = _method(http.get("httpMethod"))
    for key in ("dynamicParameters", "staticParameters", "automaticParameters"):
        for row in map(mapping, listed(entry.get(key))):
            name, known = text_of(row.get("name")), text_of(row.get("knownValue"))
            place = text_of(row.get("location")).rpartition("_")[2].lower()
            if key == "staticParameters" and place == "header":
                endpoint.headers[name] = str(row.get("value", ""))
            elif key == "staticParameters":
                endpoint.fields.append(Field(name, {"value": row.get("value")}, place=place))
            elif key == "dynamicParameters":
                required = row.get("required") is True or place == "path"
                endpoint.fields.append(Field(name, mapping(row.get("schema")), required, place))
            elif known in KNOWN_VALUES:
                shape = {"dynamic_variable": KNOWN_VALUES[known]}
                endpoint.fields.append(Field(name, shape, place=place))
            elif name != "variables":
                drafting.note(f"Left out `{name}`, which only Ultravox can fill in.")
    security = mapping(mapping(entry.get("requirements")).get("httpSecurityOptions"))
    for option in listed(security.get("options"))[:1]:
        for label, need in mapping(mapping(option).get("requirements")).items():
            token, need = text_of(mapping(entry.get("authTokens")).get(label)), mapping(need)
            if scheme := text_of(mapping(need.get("httpAuth")).get("scheme")):
                endpoint.header_keys["Authorization"] = f"{scheme} {token or '<token>'}"
            elif header := text_of(mapping(need.get("headerApiKey")).get("name")):
                endpoint.header_keys[header] = token
            elif name := text_of(mapping(need.get("queryApiKey")).get("name")):
                endpoint.query_keys[name] = token
