"""The tool form's fields: which key of a definition each one holds, and how it is typed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from connector.model import Stage
from webhooks.console.wording import as_text

LOOKS_LIKE_JSON = re.compile(r'\{\s*["}“]|\[\s*["{\[\]\d]')


def read_value(text: str) -> Any:
    """Text stays text, unless it is plainly meant as JSON. Raises ValueError."""
    if not LOOKS_LIKE_JSON.match(text):
        return text or None
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(
            f"This starts like JSON, but cannot be read ({error}). Use straight double quotes "
            'around names, texts and placeholders, as in {"id": "{order_id}"}.'
        ) from None


def _read_number(text: str) -> Any:
    """Anything else stays text, and the definition's own check says what is wrong."""
    return float(text) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) else text or None


@dataclass(frozen=True, slots=True)
class Field:
    """`read` gives None for a key that is left out. `name` is the key's path, with dots."""

    name: str
    read: Callable[[str], Any] = lambda text: text or None
    write: Callable[[Any], str] = as_text
    default: Any = None  # What an absent key means, where the control has no blank state.
    multiline: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.name.split("."))

    def holds(self, value: Any) -> bool:
        """Whether the value would come back from a browser as it is."""
        text = self.write(value)
        if "\r" in text or ("\n" in text and not self.multiline):
            return False
        try:
            read = self.read(text.strip())
        except ValueError:
            return False
        return bool((self.default if read is None else read) == value)


def switch(name: str, default: bool = False) -> Field:
    def read(text: str) -> bool | None:
        return None if bool(text) is default else bool(text)

    return Field(name, read, lambda value: "on" if value else "", default)


def choice(name: str, default: str) -> Field:
    return Field(name, lambda text: None if text in ("", default) else text, default=default)


def listed(name: str) -> Field:
    def read(text: str) -> list[str] | None:
        return [item.strip() for item in text.split(",") if item.strip()] or None

    return Field(name, read, lambda items: ", ".join(map(as_text, items)))


def statuses(name: str) -> Field:
    def read(text: str) -> list[Any] | None:
        return [_read_status(item) for item in re.findall(r"[^\s,]+", text)] or None

    return Field(name, read, listed(name).write)


def _read_status(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[0-9]{3}", text) else text


def template(name: str) -> Field:
    return Field(name, read_value, lambda value: as_text(value, indent=2), multiline=True)


FIELDS = (
    Field("description", multiline=True),
    choice("kind", "action"),
    template("reply"),
    Field("http.method"),
    Field("http.connection"),
    Field("http.url"),
    template("http.body"),
    Field("http.pick"),
    Field("http.success_when"),
    statuses("http.success_status"),
    Field("zap.url"),
    Field("reaction"),
    choice("sound", "none"),
    Field("post_call_prompt", multiline=True),
    Field("post_call_prompt.success", multiline=True),
    Field("post_call_prompt.failure", multiline=True),
    switch("dynamic_progress"),
    switch("speak_during_execution", True),
    Field("deadline", _read_number),
    Field("timeout", _read_number),
    switch("wait_for_response", True),
    switch("announce_result"),
    switch("confirm"),
    switch("internal"),
    switch("idempotent"),
    Field("rerun"),
    listed("prerequisites"),
    Field("lock"),
)
PARAMETER_FIELDS = (
    choice("type", "string"),
    Field("description"),
    switch("required", True),
    listed("choices"),
    Field("default"),
    # Unticked is not `false`, which shows a name such as `pin` and stays under Other rules.
    Field("sensitive", lambda text: bool(text) or None, lambda value: "on" if value else ""),
    switch("future"),
    switch("past"),
)
MESSAGE_FIELDS = (Field("text"), Field("condition"))
PAIR_VALUE = Field("value")

PAIR_GROUPS = ("http.headers", "http.query", "http.errors")
MESSAGE_GROUPS = tuple(f"progress_messages.{stage}" for stage in Stage)
GROUPS = ("parameters", "sensitive", *PAIR_GROUPS, *MESSAGE_GROUPS)
