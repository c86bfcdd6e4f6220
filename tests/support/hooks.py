"""Receivers, subscriptions and tools for tests that share one deployment."""

import json
import uuid

from standardwebhooks import Webhook


def unique(stem):
    return f"{stem}_{uuid.uuid4().hex[:10]}"


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json() if reply.content else None


def refusal(reply, status):
    return ok(reply, status)["error"]


def save_tool(host, **definition):
    """A new tool under a name of its own. By default it is a lookup that replies with `word`."""
    if not {"zap", "http", "reply"} & set(definition):
        word = {"word": {"default": "hello"}}
        definition = {"kind": "lookup", "parameters": word, "reply": "{word}", **definition}
    name = unique("tool")
    ok(host.api("PUT", f"/tools/{name}", {"description": "For a test.", **definition}))
    return name


def start_run(host, tool, **arguments):
    return ok(host.api("POST", "/runs", {"tool": tool, "arguments": arguments}), 202)["id"]


def subscribe(host, url, tool, events=("run.succeeded",), **more):
    wanted = {"url": url, "events": list(events), "tool": tool, **more}
    return ok(host.api("POST", "/subscriptions", wanted), 201)


def listed(host, path, **query):
    return ok(host.api("GET", path, params=query))["data"]


def verified(request, secret):
    Webhook(secret).verify(request.body, dict(request.headers))
    return json.loads(request.body)
