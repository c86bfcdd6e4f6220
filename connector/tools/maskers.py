"""Decides what is masked for each tool, from the secrets and definitions of a whole catalog."""

from collections.abc import Collection, Mapping

from connector.privacy.masking import Masker, is_sensitive
from connector.tools.tool import Tool


class Maskers:
    def __init__(self, tools: Collection[Tool], secrets: Mapping[str, str]) -> None:
        self._secrets = secrets
        # `session: access_token` is as secret under its new name as under its old one.
        self._sensitive_variables = frozenset(
            name for tool in tools for name, path in tool.remember.items() if is_sensitive(path)
        )
        self._by_keys: dict[frozenset[str], Masker] = {}

    def for_tool(self, tool: Tool | None) -> Masker:
        keys = tool.parameters.sensitive if tool else frozenset()
        if (masker := self._by_keys.get(keys)) is None:
            masker = Masker(keys | self._sensitive_variables, self._secrets.values())
            self._by_keys[keys] = masker
        return masker
