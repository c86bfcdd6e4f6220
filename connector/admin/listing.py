"""Pages of runs and calls, narrowed in ways that no index covers."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from connector.calls.record import CallRecord
from connector.host import Host
from connector.model import RequestError, RunStatus
from connector.redis.paging import Page
from connector.runs.history import RAN
from connector.runs.record import Run

BATCH = 500
MOST_BATCHES = 20  # Past this a page comes back short, with a cursor from which to go on.

Item = TypeVar("Item")


def page_of(items: Iterable[Item], key: Callable[[Item], str], limit: int) -> Page[Item]:
    """The first `limit` of `items`, which are in order and already past the cursor."""
    found = list(items)
    return Page(found[:limit], key(found[limit - 1]) if len(found) > limit else None)


def narrowed(
    read: Callable[[str | None, int], Page[Item]],
    wanted: Callable[[Item], bool],
    key: Callable[[Item], str],
    cursor: str | None,
    limit: int,
) -> Page[Item]:
    found: list[Item] = []
    for batch in range(MOST_BATCHES):
        page = read(cursor, BATCH if batch else limit + 1)
        found += filter(wanted, page.items)
        cursor = page.next_cursor
        if len(found) > limit or cursor is None:
            return page_of(found, key, limit)
    return Page(found, cursor)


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
        runs = sorted(filter(wanted, _runs_of_call(host, call_id)), key=_id, reverse=True)
        return page_of((run for run in runs if run.id < (cursor or "~")), _id, limit)
    if heard is None:
        return host.history.page(status, tool, cursor, limit)
    read = partial(host.history.page, status, tool) if heard else host.history.unheard
    return narrowed(read, wanted, _id, cursor, limit)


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
        return host.calls.page(number=number, reference=reference, cursor=cursor, limit=limit)
    if number or reference:
        raise RequestError(422, "invalid", "`q` finds numbers and references too. Send it alone.")
    found = sorted(host.calls.find(text), key=_place, reverse=True)
    return page_of((call for call in found if _place(call) < (cursor or "~")), _place, limit)


def _place(call: CallRecord) -> str:
    return f"{call.created}-{call.id}"


def _runs_of_call(host: Host, call_id: str) -> list[Run]:
    try:
        return host.history.of_call(host.calls.require(call_id).id)
    except RequestError:
        return []


def _id(run: Run) -> str:
    return run.id
