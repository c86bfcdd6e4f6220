"""The handler that calls an HTTP API."""

import html
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec

from connector.expressions.json_data import jsonable
from connector.expressions.templates import Template, as_text
from connector.model import Kind, Outcome, Reaction, RunStatus
from connector.outbound.client import Response
from connector.tools.definition.findings import Findings
from connector.tools.handlers import outcomes
from connector.tools.handlers.rendering import HOST_NAMES, Renderer, compile_nested
from connector.tools.handlers.urls import Url, compile_url, form_encoded
from connector.tools.tool import Invocation, Origin

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
METHODS_WITH_BODY = ("POST", "PUT", "PATCH")
REACTION_HEADER = "X-FlowbotAI-Agent-Reaction"


@dataclass(frozen=True, slots=True)
class HttpHandler:
    method: str
    url: Url
    headers: Mapping[str, Any]
    content_type: str
    query: Mapping[str, Any] | None
    body: Any
    queried: tuple[str, ...]  # The arguments that go in the query when the builder gave none.
    pick: str | None
    success_when: str | None
    errors: Mapping[int, str]
    reads: frozenset[str]
    style: str = "http"

    def perform(self, invocation: Invocation) -> Outcome:
        try:
            url, headers, body = self._request(invocation)
        except Exception as error:
            return outcomes.unfilled(error)
        try:
            response = invocation.client.send(
                self.method,
                url,
                headers=headers,
                body=body,
                timeout=invocation.timeout,
                trusted=invocation.tool.origin is Origin.FILE,
            )
            return self._outcome(invocation, response)
        except Exception as error:
            return outcomes.unreached(invocation, error)

    def _request(self, invocation: Invocation) -> tuple[str, dict[str, str], bytes | None]:
        renderer = Renderer(invocation, secrets=True)
        arguments = invocation.arguments
        if self.query is None:
            query = {name: arguments[name] for name in self.queried if name in arguments}
        else:
            query = renderer.fill(self.query)
        body = self._body(renderer, arguments)
        headers = {"Idempotency-Key": invocation.run_id}
        if body is not None:
            headers["Content-Type"] = self.content_type
        # The client refuses a header that holds a line break, before anything is sent.
        headers |= {name: as_text(value) for name, value in renderer.fill(self.headers).items()}
        return self.url.render(renderer, query), headers, body

    def _body(self, renderer: Renderer, arguments: Mapping[str, Any]) -> bytes | None:
        if self.body is None and self.method not in METHODS_WITH_BODY:
            return None
        content_type = self.content_type.lower()
        if "json" not in content_type and isinstance(self.body, Template):
            markup = "xml" in content_type or "html" in content_type
            escape = (
                html.escape if markup else partial(quote, safe="") if FORM in content_type else str
            )
            return renderer.text(self.body, escape).encode()
        if isinstance(self.body, str):
            return self.body.encode()
        data = dict(arguments) if self.body is None else renderer.fill(self.body)
        return form_encoded(data).encode() if FORM in content_type else msgspec.json.encode(data)

    def _outcome(self, invocation: Invocation, response: Response) -> Outcome:
        words = self.errors.get(response.status)
        if not response.ok:
            return outcomes.refused(invocation, response, words)
        kind = invocation.tool.kind
        reply = outcomes.reply_data(response)
        unclear = partial(outcomes.unclear, kind, outcomes.BROKEN, http_status=response.status)
        if self.success_when is None and isinstance(reply, str) and reply.strip() == "Accepted":
            return unclear(
                detail="The reply was a bare `Accepted`, which says only that the request was "
                "queued. In Make, end the scenario with a Webhook response, or use a `zap` tool."
            )
        try:
            succeeded = self._succeeded(reply)
        except ValueError as error:
            return unclear(detail=f"success_when: {error}")
        if not succeeded:
            return Outcome(
                RunStatus.FAILED,
                error=words or outcomes.DECLINED,
                detail=f"The reply does not show success. {outcomes.excerpt(invocation, response)}",
                http_status=response.status,
            )
        data, detail = reply, None
        if self.pick:
            try:
                data = jsonable(outcomes.search(self.pick, reply))
            except ValueError as error:
                # The raw reply is no stand-in: `pick` may be there to keep parts of it back.
                data, detail = None, f"pick: {error}"
                if kind is Kind.LOOKUP:
                    return unclear(detail=detail)
        return Outcome(
            RunStatus.SUCCEEDED,
            data,
            detail=detail,
            reaction=upstream_reaction(response),
            http_status=response.status,
            remembered=outcomes.remembered(invocation.tool, reply),
        )

    def _succeeded(self, reply: Any) -> bool:
        if self.success_when:
            return bool(outcomes.search(self.success_when, reply))
        return not reports_failure(reply)


def reports_failure(reply: Any) -> bool:
    return isinstance(reply, dict) and any(
        reply.get(key) in (False, "false") for key in ("ok", "success")
    )


def upstream_reaction(response: Response) -> Reaction | None:
    if REACTION_HEADER in response.headers:
        with suppress(ValueError):
            return Reaction(response.headers[REACTION_HEADER])
    return None


def compile_http(
    spec: Mapping[str, Any],
    kind: Kind,
    parameters: tuple[str, ...],
    findings: Findings,
    secrets: Mapping[str, str],
) -> HttpHandler:
    usual_method = "GET" if kind is Kind.LOOKUP and "body" not in spec else "POST"
    method = spec.get("method", usual_method)
    url = compile_url(spec["url"], ("http", "url"), findings, secrets)
    headers, query, body = (
        compile_nested(spec.get(key), ("http", key), findings)
        for key in ("headers", "query", "body")
    )
    written = {name.lower(): value for name, value in spec.get("headers", {}).items()}
    content_type = written.get("content-type", JSON)
    if problem := _body_problem(body, method, content_type.lower()):
        findings.add(("http", "body"), problem)
    used = findings.names_under("http")
    return HttpHandler(
        method=method,
        url=url,
        headers=headers or {},
        content_type=content_type,
        query=query,
        body=body,
        # One that a header or the body carries, a token say, must not turn up in the URL too.
        queried=()
        if method in METHODS_WITH_BODY
        else tuple(n for n in parameters if n not in used),
        pick=spec.get("pick"),
        success_when=spec.get("success_when"),
        errors={int(status): words for status, words in spec.get("errors", {}).items()},
        reads=used - HOST_NAMES - set(parameters),
    )


def _body_problem(body: Any, method: str, content_type: str) -> str | None:
    if body is not None and method == "GET":
        return "A GET has no body. Use `query`, or set `method` to POST."
    if "json" in content_type:
        if isinstance(body, str) or (isinstance(body, Template) and not body.lone):
            return (
                "Write a JSON body as keys and values, or name its type in a Content-Type header."
            )
    elif not isinstance(body, str | Template):
        if FORM not in content_type and (body is not None or method in METHODS_WITH_BODY):
            return f"Write the body as text, or set Content-Type to {JSON} or {FORM}."
        if not isinstance(body, dict | None):
            return "Write a form's body as keys and values."
    return None
