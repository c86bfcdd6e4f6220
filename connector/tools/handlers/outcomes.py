"""The rules that every handler shares for how an attempt ended."""

import traceback
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jmespath
import msgspec
from jmespath.parser import ParsedResult

from connector.expressions.json_data import jsonable
from connector.expressions.language import ExpressionError, MissingVariable
from connector.model import Kind, Outcome, RunStatus
from connector.outbound.client import OutboundError, Response
from connector.privacy.masking import Masker
from connector.tools.handlers.urls import UnsafeValue
from connector.tools.tool import Invocation, Tool

EXCERPT_CHARACTERS = 300
LONGEST_DECODED_EXCERPT = 64 * 1024

NOT_FOUND = "Nothing was found for those details."
NOT_ALLOWED = "The system did not allow this request."
DECLINED = "The system did not accept the request."
BUSY = "The system is busy right now."
DOWN = "The system is not available right now."
UNCONFIRMED = "The system did not confirm whether this went through."
BROKEN = "The tool ran into a problem."
STATUS_WORDS = {401: NOT_ALLOWED, 403: NOT_ALLOWED, 404: NOT_FOUND, 410: NOT_FOUND}
STATUS_WORDS |= {408: DOWN, 429: BUSY}


def unclear(kind: Kind, lookup_error: str, **facts: Any) -> Outcome:
    """An end that proves nothing: an action may have happened, while a lookup just failed."""
    if kind is Kind.LOOKUP:
        return Outcome(RunStatus.FAILED, error=lookup_error, **facts)
    return Outcome(RunStatus.UNKNOWN, error=UNCONFIRMED, **facts)


def unfilled(error: Exception) -> Outcome:
    """A template could not be filled, so nothing was done."""
    if isinstance(error, UnsafeValue):
        detail = f"The value of {{{error}}} would have changed the URL's path, so it was not sent."
        return Outcome(RunStatus.FAILED, error="One of the details is not valid.", detail=detail)
    if isinstance(error, MissingVariable):
        words = "A detail that this needs is not known on this call."
        return Outcome(RunStatus.FAILED, error=words, detail=str(error))
    detail = str(error) if isinstance(error, ExpressionError) else described(error)
    return Outcome(RunStatus.FAILED, error=BROKEN, detail=detail)


def unreached(invocation: Invocation, error: Exception) -> Outcome:
    """A request got no reply."""
    if not isinstance(error, OutboundError):
        return unclear(invocation.tool.kind, BROKEN, detail=described(error))
    facts: dict[str, Any] = {"detail": str(error), "transient": error.transient}
    if error.sent:
        return unclear(invocation.tool.kind, DOWN, **facts)
    return Outcome(RunStatus.FAILED, error=DOWN if error.transient else BROKEN, **facts)


def refused(invocation: Invocation, response: Response, words: str | None = None) -> Outcome:
    """A reply other than 2xx. `words` are the builder's own for this status."""
    status = response.status
    unsure = not 400 <= status < 500 and invocation.tool.kind is Kind.ACTION
    usual = STATUS_WORDS.get(status, DECLINED if 400 <= status < 500 else DOWN)
    return Outcome(
        RunStatus.UNKNOWN if unsure else RunStatus.FAILED,
        error=words or (UNCONFIRMED if unsure else usual),
        detail=excerpt(invocation, response),
        http_status=status,
        transient=status in (408, 429) or status >= 500,
        retry_after=response.retry_after,
    )


def reply_data(response: Response) -> Any:
    return jsonable(response.data)


def excerpt(invocation: Invocation, response: Response) -> str:
    """Masked before it is cut, since half a secret would no longer be recognised."""
    masker = masker_for(invocation)
    data = reply_data(response) if len(response.body) < LONGEST_DECODED_EXCERPT else None
    if isinstance(data, dict | list):
        text = msgspec.json.encode(masker.mask(data)).decode()
    else:
        text = masker.text(response.text[:LONGEST_DECODED_EXCERPT])
    return f"HTTP {response.status}: {' '.join(text.split())[:EXCERPT_CHARACTERS]}".rstrip(": ")


def masker_for(invocation: Invocation) -> Masker:
    masker = Masker(invocation.tool.parameters.sensitive, invocation.secrets.values())
    return masker.knowing(invocation.arguments)


def described(error: BaseException, file: str | None = None) -> str:
    """The exception's type, and the last line it passed in `file`, or anywhere."""
    places = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    places = [place for place in places if place[0] == file] or places
    return type(error).__name__ + (" at {}:{}".format(*places[-1]) if places else "")


@lru_cache(maxsize=4096)
def _compiled(source: str) -> ParsedResult:
    return jmespath.compile(source)


def search(source: str, data: Any) -> Any:
    """Raises ValueError, with none of the data in its message, when the two do not fit."""
    try:
        return _compiled(source).search(data)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"`{source}` does not fit the reply ({type(error).__name__}).") from None


def remembered(tool: Tool | None, reply: Any) -> Mapping[str, Any] | None:
    if tool is None or not tool.remember:
        return None
    found = {}
    for name, source in tool.remember.items():
        try:
            value = search(source, reply)
        except ValueError:
            continue  # Like a path that matches nothing: the work itself still succeeded.
        if value is not None:
            found[name] = jsonable(value)
    return found or None


def unlocks(tool: Tool, outcome: Outcome) -> bool:
    """Whether this outcome lets the tools run that have `tool` as a prerequisite."""
    if outcome.status is not RunStatus.SUCCEEDED or outcome.provisional:
        return False
    if outcome.verdict is not None:
        return outcome.verdict
    return tool.kind is Kind.ACTION or bool(outcome.data)
