"""A run's or a call's row in SQL, and the tags that filters find it by (see database/search.py).

A record gets a tag for each of its states, combined with every choice of the other filters that it
meets. A filter left open is None.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

from connector.calls.record import CallRecord, CallStatus
from connector.database.rows import storable
from connector.database.search import tag, words_of
from connector.model import RunStatus
from connector.runs.record import Run, to_json

# What may be said of a run besides its status.
NEEDS_PERSON, HEARD, UNHEARD = "needs_person", "heard", "unheard"


def run_tag(
    workspace: str, status: RunStatus, mark: str | None, agent: str | None, tool: str | None
) -> str:
    return tag(workspace, status, mark, agent, tool)


def call_tag(workspace: str, state: str, source: str | None, tool: str | None) -> str:
    return tag(workspace, state, source, tool)


def standing(call: CallRecord) -> str:
    """Its status and outcome in one word.

    A call known only by its tool requests may be long over, and has no outcome to doubt.
    """
    if call.status is CallStatus.IN_PROGRESS and call.direction is None:
        return "open"
    if call.status is CallStatus.ENDED and call.end_reason != "idle" and call.outcome:
        return call.outcome
    return call.status


def run_words(workspace: str, run: Run, agent: str | None) -> str:
    marks = (
        NEEDS_PERSON if run.needs_person else None,
        HEARD if run.was_heard else UNHEARD if run.is_unheard else None,
    )
    request = run.request
    words = words_of([request.caller or "", *_texts(request.arguments)])
    return f"{_run_tags(workspace, run.status, marks, agent, run.tool)} {words}".rstrip()


def run_row(
    position: int, workspace: str, run: Run, raw: str, agent: str | None
) -> tuple[Any, ...]:
    trouble = run.trouble
    return (
        *(position, workspace, run.id, run.version, run.tool, run.kind.value, run.status.value),
        *(run.call, run.was_heard, run.needs_person),
        *(trouble and trouble.value, bool(run.ring_back), run.key_expires),
        *(run_words(workspace, run, agent), raw),
    )


def call_row(
    position: int | None,
    workspace: str,
    call: CallRecord,
    fields: Mapping[str, str],
    latest: tuple[int, int],
) -> tuple[Any, ...]:
    texts = [call.from_, call.to, call.reference, call.summary, call.transcript]
    words = words_of([*filter(None, texts), *_texts(call.extracted), *_texts(call.variables)])
    key_expires = fields.get("key_expires")
    return (
        *(position, workspace, call.id, *latest, call.ledger, call.platform),
        *(call.status.value, call.outcome and call.outcome.value),
        *map(storable, (call.agent_id, call.other_party, call.reference)),
        key_expires and int(key_expires),
        " ".join([*_call_tags(workspace, call, fields), words]).rstrip(),
        to_json(fields),
    )


@lru_cache(maxsize=1024)
def _run_tags(
    workspace: str, status: RunStatus, marks: tuple[str | None, ...], agent: str | None, tool: str
) -> str:
    choices = product({None, *marks}, {None, agent}, (None, tool))
    return " ".join(run_tag(workspace, status, *choice) for choice in choices)


def _call_tags(workspace: str, call: CallRecord, fields: Mapping[str, str]) -> Iterator[str]:
    states = [f"status {call.status}", f"standing {standing(call)}"]
    states += [f"outcome {call.outcome}"] if call.outcome else []
    sources = [None, f"platform {call.platform}"]
    sources += [f"agent {call.agent_id}"] if call.agent_id else []
    tools = [name.removeprefix("uses ") for name in fields if name.startswith("uses ")]
    for state, source, tool in product(states, sources, [None, *tools]):
        yield call_tag(workspace, state, source, tool)
    if call.other_party:
        yield tag(workspace, "number", call.other_party)
    if call.reference:
        yield tag(workspace, "reference", call.reference)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
