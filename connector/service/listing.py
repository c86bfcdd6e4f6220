"""Pages of runs and events, narrowed in ways that no index covers."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from connector.events.event import Event
from connector.model import RunStatus
from connector.runs.history import RAN
from connector.runs.identity import ledger_id
from connector.runs.record import Run
from connector.service.host import Host
from connector.store import keys
from connector.store.paging import Page, newest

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


def list_events(
    host: Host, types: Collection[str] = (), cursor: str | None = None, limit: int = 50
) -> Page[dict[str, Any]]:
    if not types:
        return host.events.page(cursor, limit)
    read = partial(newest, host.store, [keys.EVENTS])
    ids = narrowed(read, lambda found: Event.from_id(found).type in types, str, cursor, limit)
    # Nothing sorts between an id and that id with a space after it.
    pages = (host.events.page(f"{event_id} ", 1) for event_id in ids.items)
    return Page([event for page in pages for event in page.items], ids.next_cursor)


def _runs_of_call(host: Host, call_id: str) -> list[Run]:
    ledgers = [ledger_id(name, call_id) for name in (*host.platforms, host.runtime.name)]
    aliases = host.store.command("MGET", *(keys.CALL_ALIAS + ledger for ledger in ledgers))
    calls = {call_id, *filter(None, aliases), *(f"call_{ledger}" for ledger in ledgers)}
    lists = host.store.commands([("LRANGE", keys.CALL_RUNS + call, 0, -1) for call in calls])
    return host.history.many(list({run_id for run_ids in lists for run_id in run_ids}))


def _id(run: Run) -> str:
    return run.id
