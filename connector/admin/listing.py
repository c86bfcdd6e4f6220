"""Pages and downloads of runs and calls, for the API, the console and the command line."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar
from zoneinfo import ZoneInfo

from connector.calls.record import CallRecord
from connector.database.paging import Page
from connector.history import schemas
from connector.history.downloads import as_csv
from connector.history.filters import CallFilter, RunFilter
from connector.host import Host
from connector.runs.record import Run

# A download reads and writes this many at a time, and the process serves others in between.
RUNS_AT_A_TIME = 200
CALLS_AT_A_TIME = 50

Item = TypeVar("Item")


def page_of(items: Iterable[Item], key: Callable[[Item], str], limit: int) -> Page[Item]:
    """The first `limit` of `items`, which are in order and already past the cursor."""
    found = list(items)
    return Page(found[:limit], key(found[limit - 1]) if len(found) > limit else None)


def list_runs(
    host: Host, wanted: RunFilter, cursor: str | None = None, limit: int = 50
) -> Page[Run]:
    window = wanted.window(host.settings).before(cursor)
    return host.history.find(wanted, wanted.terms(host.settings.region), window, limit)


def runs_as_csv(host: Host, wanted: RunFilter, hidden: Collection[str] = ()) -> Iterator[bytes]:
    words, window = wanted.terms(host.settings.region), wanted.window(host.settings)
    return as_csv(
        schemas.Run(exclude=("steps",)),
        hidden,
        lambda cursor: host.history.find(wanted, words, window.before(cursor), RUNS_AT_A_TIME),
        ZoneInfo(host.settings.timezone),
    )


def list_calls(
    host: Host, wanted: CallFilter, cursor: str | None = None, limit: int = 50
) -> Page[CallRecord]:
    window = wanted.window(host.settings).before(cursor)
    return host.call_history.find(wanted, wanted.terms(host.settings.region), window, limit)


def calls_as_csv(host: Host, wanted: CallFilter, hidden: Collection[str] = ()) -> Iterator[bytes]:
    words, window = wanted.terms(host.settings.region), wanted.window(host.settings)
    return as_csv(
        schemas.Call(),
        hidden,
        lambda cursor: host.call_history.find(
            wanted, words, window.before(cursor), CALLS_AT_A_TIME
        ),
        ZoneInfo(host.settings.timezone),
    )
