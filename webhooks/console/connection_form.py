"""The connection form: from a definition to its fields, and back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from connector.connections.connection import Grant
from connector.privacy.masking import MASK
from connector.tools.definition.connection_schema import KEYS, method_of
from connector.tools.definition.connections import hide_credentials
from connector.tools.definition.errors import Mistake

PAIRS = ("headers", "auth.authorize_params", "auth.token_params")
DESTINATIONS = ("url", "auth.token_url")
MOVED = "The address has changed, so enter this again. The saved one is not sent to a new place."


@dataclass
class ConnectionForm:
    values: dict[str, str]
    errors: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def showing(cls, source: Mapping[str, Any]) -> Self:
        """A typed credential is shown as `MASK`, which stands for it when the form comes back."""
        hidden = _fields(hide_credentials(source))
        masked = {name: MASK for name, text in hidden.items() if text == MASK}
        return cls(
            _fields(source) | masked | {"method": method_of(source.get("auth", {})) or "none"}
        )

    def text(self, name: str) -> str:
        return self.values.get(name, "").replace("\r\n", "\n").strip()

    def uses(self, *names: str) -> bool:
        return any(self.text(name) or name in self.errors for name in names)

    def definition(self, stored: Mapping[str, Any] | None) -> dict[str, Any]:
        old, method = _fields(stored or {}), self.text("method")
        source: dict[str, Any] = {}
        names = ["url", "headers", "test"]
        if method in KEYS:
            is_oauth = method in tuple(Grant)
            source["auth"] = {"type": "oauth2", "grant": method} if is_oauth else {"type": method}
            names += [f"auth.{key}" for keys in KEYS[method] for key in keys]
        elif method != "none":
            self._add("method", "Choose one.")
        moved = any(self.text(name) != old.get(name, "") for name in DESTINATIONS if name in names)
        for name in filter(self.text, names):
            text = self.text(name)
            if text == MASK and name in old:
                text = old[name]
                if moved:
                    self._add(name, MOVED)
            section, _, key = name.rpartition(".")
            (source[section] if section else source)[key] = self._read(name, text)
        return source

    def blame(self, mistakes: Iterable[Mistake]) -> None:
        for mistake in mistakes:
            path = [str(step) for step in mistake.path]
            depth = 2 if path[:1] == ["auth"] else 1
            name, inner = ".".join(path[:depth]), path[depth:]
            if mistake.kind != "connection" or name not in self.values:
                self._add("method", str(mistake))
            elif name not in self.errors or name in PAIRS:
                self._add(name, f"{inner[0]}: {mistake.message}" if inner else mistake.message)

    def _read(self, name: str, text: str) -> Any:
        if name == "auth.scopes":
            return text.split()
        if name not in PAIRS:
            return text
        pairs = {}
        for line in filter(str.strip, text.split("\n")):
            key, colon, value = (part.strip() for part in line.partition(":"))
            if not colon or "=" in key:
                self._add(name, "Write one on each line, as `name: value`.")
            elif key in pairs:
                self._add(name, f"{key} is there twice. Keep one.")
            else:
                pairs[key] = value
        return pairs

    def _add(self, name: str, message: str) -> None:
        self.errors.setdefault(name, []).append(message)


def _fields(source: Mapping[str, Any]) -> dict[str, str]:
    values = {key: value for key, value in source.items() if key != "auth"}
    values |= {f"auth.{key}": value for key, value in source.get("auth", {}).items()}
    return {name: _text(value) for name, value in values.items()}


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name}: {item}" for name, item in value.items())
    return " ".join(value) if isinstance(value, list) else str(value)
