"""Decides what is masked for each tool, from the secrets and definitions of a whole catalog."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from connector.privacy.encodings import LONG
from connector.privacy.masking import Masker
from connector.privacy.names import Fields, words_of
from connector.privacy.parts import names_a_key
from connector.settings import Settings
from connector.tools.tool import Invocation, Origin, Tool
from connector.tools.typed_secrets import typed_secrets

HOST = re.compile(r"(?:(?:[a-z0-9-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3}|localhost)(?::\d+)?(?:/\S*)?")
HOST_NAME = re.compile(r"\b(?:host|hostname|domain|subdomain)$")
NAME_IN_PATH = re.compile(r"[^\W\d][\w-]*")
# Masking a password that a person chose would let callers test guesses at it, by what is hidden.
UNGUESSABLE = 20


class Maskers:
    """`secrets` are those that tools may use, and `own` those of `own_secrets`."""

    def __init__(
        self, tools: Collection[Tool], secrets: Mapping[str, str], own: Iterable[str] = ()
    ) -> None:
        # What a tool made with the API key holds must not change what other tools answer.
        typed = [
            secret
            for tool in tools
            if tool.origin is not Origin.API
            for secret in typed_secrets(tool.source)
            if len(secret) >= LONG
        ]
        self._variables = frozenset(name for tool in tools for name in _sensitive_variables(tool))
        self._shared = Masker((), [*_searched(secrets), *own, *typed], self._variables)
        self._by_name: dict[str, tuple[Tool, Masker]] = {}

    def for_tool(self, tool: Tool | None) -> Masker:
        if tool is None:
            return self._shared
        known = self._by_name.get(tool.name)
        if known is None or known[0] is not tool:
            masker = self._shared.with_names(marked_fields(tool), self._variables)
            typed = [secret for each in tool.with_parts for secret in typed_secrets(each.source)]
            known = tool, masker.with_secrets(typed)
            self._by_name[tool.name] = known
        return known[1]


def own_secrets(settings: Settings) -> list[str]:
    """The host's credentials and the platforms' keys, which no tool uses but any could echo."""
    found = [*settings.tool_tokens, *settings.api_keys, *settings.metrics_tokens]
    found.append(settings.secret_key)
    found += [settings.redis_url or "", settings.database_url or "", *settings.encryption_keys]
    for account in settings.accounts.values():
        found += [account.api_key or "", *account.webhook_secrets]
    if len(settings.admin_password) >= UNGUESSABLE:
        found.append(settings.admin_password)
    return [secret for secret in found if len(secret) >= LONG]


def process_masker(settings: Settings) -> Masker:
    """For text that belongs to no tool, such as a library's log."""
    return Maskers((), settings.tool_secrets, own_secrets(settings)).for_tool(None)


def masker_for(invocation: Invocation) -> Masker:
    """Knows all that one attempt may have sent, for a handler that cuts a reply short."""
    tool = invocation.tool
    masker = Maskers((), invocation.secrets).for_tool(tool)
    sent = masker.secrets_in([dict(invocation.arguments), dict(invocation.call.variables)])
    return masker.with_secrets(
        [*sent, *(invocation.zap_subscription or ()), *filter(None, [invocation.callback_url])]
    )


def marked_fields(tool: Tool) -> dict[str, bool]:
    """The names that the tool says are sensitive, or are not. Of the two, sensitive wins."""
    marked = dict.fromkeys(_plain_parameters(tool.source.get("parameters", {})), False)
    marked.update(tool.source.get("sensitive", {}))
    for part in tool.parts:  # What the tools of its steps hide stays hidden in its own runs.
        marked |= {name: True for name, hides in marked_fields(part).items() if hides}
    return marked | dict.fromkeys(tool.parameters.sensitive, True)


def _plain_parameters(specs: Mapping[str, Any]) -> Iterator[str]:
    for name, spec in specs.items():
        if spec.get("sensitive") is False:
            yield name
        for holder in (spec, spec.get("items", {})):
            yield from _plain_parameters(holder.get("properties", {}))


def _sensitive_variables(tool: Tool) -> Iterator[str]:
    """`session: access_token` is as secret under its new name as under its old one."""
    if not tool.remember:
        return
    marked = marked_fields(tool)
    fields = Fields(marked)
    for name, path in tool.remember.items():
        by_path = any(fields.hides(step, "value") for step in NAME_IN_PATH.findall(path))
        if marked.get(name, by_path):
            yield name


def _searched(secrets: Mapping[str, str]) -> Iterator[str]:
    """A secret that is only a host's name is part of ordinary links, and is left in them."""
    for name, value in secrets.items():
        if HOST.fullmatch(value) and not names_a_key(name, value):
            yield f"https://{value}"
        elif not (HOST_NAME.search(words_of(name)) and value.replace("-", "").isalnum()):
            yield value
