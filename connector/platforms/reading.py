"""Reads JSON, ids and arguments from a request, within the limits."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from connector.expressions.json_data import too_deep
from connector.model import Call, RequestError, ToolRequest
from connector.platforms.callers import read_caller
from connector.settings import KIB, MAX_ARGUMENT_BYTES, MAX_NESTING

MAX_ID_LENGTH = 256
MOST_WRAPPINGS = 4
ABSENT = msgspec.Raw(b"null")  # The default of a field that is read only when it is needed.
ANY_JSON = msgspec.json.Decoder()

# What a platform sends when it has no value for a variable. Shared by every such call, so no id.
NO_VALUE = re.compile(r"null|none|undefined|<\w+>|\[\w+\]|%\w+%|\$\w+|%7b.*", re.IGNORECASE)
UNEXPANDED = re.compile(r"\$?\{+[\w\s.-]+\}+")
# The same on every call: Retell's playground, and an export's own words typed in as a value.
FIXED_WORDS = re.compile(
    r"playground|the call.{0,3}s id|(?:system__|known_param_)\w+|call_?id|conversation_?id"
    r"|caller|outboundTarget",
    re.IGNORECASE,
)

Shape = TypeVar("Shape")


@dataclass(frozen=True, slots=True)
class UnreadableRequest(ToolRequest):
    """A tool call in a batch that cannot be run. It is answered, so that the others can be."""

    problem: str = ""


class NestingError(RequestError):
    def __init__(self, what: str) -> None:
        message = f"{what} is nested more than {MAX_NESTING} levels deep."
        super().__init__(400, "unreadable", message)


def unreadable(message: str) -> RequestError:
    return RequestError(400, "unreadable", message)


def decode(
    decoder: msgspec.json.Decoder[Shape], data: bytes | msgspec.Raw, what: str = "The body"
) -> Shape:
    if isinstance(data, bytes):
        data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise unreadable(f"{what} has the wrong shape: {error}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise unreadable(f"{what} is not valid JSON: {error}.") from None
    except RecursionError:
        raise NestingError(what) from None


def limit_size(size: int) -> None:
    if size > MAX_ARGUMENT_BYTES:
        raise RequestError(
            413,
            "too_large",
            f"The arguments and call variables are over {MAX_ARGUMENT_BYTES // KIB} KiB.",
        )


def read_object(data: bytes | msgspec.Raw, what: str) -> dict[str, Any]:
    """A JSON object, which may be wrapped in strings and in arrays of one. Null is empty."""
    text = bytes(data)
    value = decode(ANY_JSON, text, what)
    for _ in range(MOST_WRAPPINGS):
        if isinstance(value, str):
            text = value.strip().encode()
            value = decode(ANY_JSON, text, what) if text else None
        elif isinstance(value, list) and len(value) == 1:
            value = value[0]
        else:
            break
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise unreadable(f'{what} must be one JSON object, such as {{"name": "value"}}.')
    # Few brackets cannot nest deeply, which spares an ordinary request the walk.
    if text.count(b"{") + text.count(b"[") > MAX_NESTING:
        _limit_nesting(value, what)
    return value


def read_variables(value: Any, what: str) -> dict[str, Any]:
    """Call variables, given as an object or as JSON text."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        value = value.strip()
        if not value or UNEXPANDED.fullmatch(value):
            return {}
    return read_object(msgspec.json.encode(value), what)


def read_id(value: Any, what: str) -> str | None:
    """An id or a caller as text. A blank or an unexpanded placeholder is none."""
    if value is None:
        return None
    if type(value) not in (str, int):
        raise unreadable(f"{what} must be one piece of text.")
    text = str(value).strip()
    if len(text) > MAX_ID_LENGTH:
        raise unreadable(f"{what} is longer than {MAX_ID_LENGTH} characters.")
    if not text.isprintable():
        raise unreadable(f"{what} holds a line break or a control character.")
    return None if not text or "{" in text or NO_VALUE.fullmatch(text) else text


def read_call_id(value: Any, what: str) -> str | None:
    """An id that tells one call from every other, or None."""
    if type(value) is str and FIXED_WORDS.fullmatch(value.strip()):
        return None
    return read_id(value, what)


def read_number(value: Any, what: str, region: str) -> str | None:
    """The other party, from a request's field."""
    text = read_call_id(value, what)
    return text and read_caller(text, region)


def tool_request(
    tool: str | None,
    arguments: dict[str, Any],
    call: Call,
    *,
    headers: Mapping[str, str] | None = None,
    invocation_id: str | None = None,
    control_url: str | None = None,
) -> ToolRequest:
    """Take the reserved keys out of `arguments`, which the request then owns."""
    if not tool:
        raise unreadable("The request names no tool.")
    if len(tool) > MAX_ID_LENGTH:
        raise unreadable(f"The tool's name is longer than {MAX_ID_LENGTH} characters.")
    for key in ("call_id", "caller", "variables"):
        arguments.pop(key, None)
    confirmed = arguments.pop("confirmed", None)
    progress = arguments.pop("progress_message", None)
    repeat_key = None if headers is None else headers.get("Idempotency-Key")
    return ToolRequest(
        tool,
        arguments,
        call,
        confirmed=confirmed is True
        or (isinstance(confirmed, str) and confirmed.strip().lower() in ("true", "yes")),
        idempotency_key=read_id(repeat_key, "Idempotency-Key"),
        progress_message=(" ".join(progress.split()) or None) if type(progress) is str else None,
        invocation_id=invocation_id,
        control_url=control_url,
    )


def _limit_nesting(value: Any, what: str) -> None:
    if too_deep(value):
        raise NestingError(what)
