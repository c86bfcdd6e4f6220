"""Pages of runs and calls, narrowed in ways that no index covers."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from connector.calls.record import CallRecord
from connector.database.paging import Page
from connector.history.runs import RAN
from connector.host import Host
from connector.model import RequestError, RunStatus
from connector.runs.record import Run

Item = TypeVar("Item")


def page_of(items: Iterable[Item], key: Callable[[Item], str], limit: int) -> Page[Item]:
    """The first `limit` of `items`, which are in order and already past the cursor."""
    found = list(items)
    return Page(found[:limit], key(found[limit - 1]) if len(found) > limit else None)


def list_runs(
    host: Host,
    *,
    status: Sequence[RunStatus] = RAN,
    tool: str | None = None,
    heard: bool | None = None,
    call_id: str | None = None,
    cursor: str | None = None,
    limit: int = 50,
) -> Page[Run]:
    """`call_id` is the platform's id for a call, or ours."""

    def wanted(run: Run) -> bool:
        return run.status in status and tool in (None, run.tool) and heard in (None, run.was_heard)

    if call_id:
        runs = sorted(filter(wanted, host.history.of_call(call_id.strip())), key=_id, reverse=True)
        return page_of((run for run in runs if run.id < (cursor or "~")), _id, limit)
    return host.history.page(status, tool, cursor, limit, heard)


def list_calls(
    host: Host,
    *,
    text: str | None = None,
    number: str | None = None,
    reference: str | None = None,
    cursor: str | None = None,
    limit: int = 50,
) -> Page[CallRecord]:
    if text is None:
        return host.call_history.page(
            number=number, reference=reference, cursor=cursor, limit=limit
        )
    if number or reference:
        raise RequestError(422, "invalid", "`q` finds numbers and references too. Send it alone.")
    return host.call_history.search(text, cursor, limit)


def _id(run: Run) -> str:
    return run.id
