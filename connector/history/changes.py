"""Reads one batch of changes from Redis's streams, and acknowledges it once SQL has it."""

import contextlib
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from connector.events.event import Event
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable, fields_of
from connector.runs.journal import read_lookups

STREAMS = (keys.CHANGES, keys.LOOKUPS)
LONGEST_WAIT = 0.7
MOST_CHANGES = 400
MOST_LOOKUP_BATCHES = 12


@dataclass(slots=True)
class Changes:
    """One workspace's share of a batch. Records are as they stood when the batch was read."""

    runs: dict[str, str] = field(default_factory=dict)  # By id.
    lookups: list[str] = field(default_factory=list)
    calls: dict[str, dict[str, str]] = field(default_factory=dict)
    events: list[tuple[Event, str]] = field(default_factory=list)  # Each with its record.
    dropped: Counter[int] = field(default_factory=Counter)  # Lookups, by the time they were lost.


@dataclass(slots=True)
class Batch:
    by_workspace: dict[str, Changes]
    entries: dict[str, list[str]]  # The ids of the entries that were read, by stream.
    is_full: bool


def read_batch(store: RedisStore) -> Batch:
    changed, lookups = store.commands(
        [
            ("XRANGE", keys.CHANGES, "-", "+", "COUNT", MOST_CHANGES),
            ("XRANGE", keys.LOOKUPS, "-", "+", "COUNT", MOST_LOOKUP_BATCHES),
        ]
    )
    by_workspace: dict[str, Changes] = {}
    for _, (_, workspace, *pairs) in changed:
        changes = by_workspace.setdefault(workspace, Changes())
        for kind, value in zip(pairs[::2], pairs[1::2], strict=True):
            _note(changes, kind, value)
    for _, flat in lookups:
        entry = fields_of(flat)
        by_workspace.setdefault(entry["workspace"], Changes()).lookups += read_lookups(entry)
    for workspace, changes in by_workspace.items():
        _read_records(store.for_workspace(workspace), changes)
    entries = {keys.CHANGES: changed, keys.LOOKUPS: lookups}
    return Batch(
        by_workspace,
        {stream: [entry[0] for entry in read] for stream, read in entries.items() if read},
        len(changed) == MOST_CHANGES or len(lookups) == MOST_LOOKUP_BATCHES,
    )


def acknowledge(store: RedisStore, batch: Batch, versions: dict[str, Any]) -> None:
    """`versions` has, for each workspace, the argument of release.lua."""
    for workspace, archived in versions.items():
        if archived["runs"] or archived["calls"]:
            store.for_workspace(workspace).script("release", archived)
    store.commands([("XDEL", stream, *ids) for stream, ids in batch.entries.items()])


def _note(changes: Changes, kind: str, value: str) -> None:
    if kind == "run":
        changes.runs[value] = ""
    elif kind == "call":
        changes.calls[value] = {}
    elif kind == "event":
        event_type, at, subject, record = value.split(" ", 3)
        changes.events.append((Event.of(event_type, int(at), subject), record))
    else:
        at, count = value.split()
        changes.dropped[int(at)] += int(count)


def _read_records(store: RedisStore, changes: Changes) -> None:
    """One that is missing was archived from a later entry, or was adopted by another call."""
    runs = [("GET", store.key(keys.RUN, run_id)) for run_id in changes.runs]
    calls = [("HGETALL", store.key(keys.CALL, call_id)) for call_id in changes.calls]
    replies = store.commands([*runs, *calls])
    found_runs = zip(changes.runs, replies[: len(runs)], strict=True)
    found_calls = zip(changes.calls, replies[len(runs) :], strict=True)
    changes.runs = {run_id: raw for run_id, raw in found_runs if raw}
    changes.calls = {call_id: fields_of(flat) for call_id, flat in found_calls if flat}


def wait_for_archiver(store: RedisStore) -> None:
    """Give it a moment to take what has changed so far, so that a list shows one's own writes."""
    give_up = time.monotonic() + LONGEST_WAIT
    with contextlib.suppress(RedisUnavailable):
        if not store.healthy:
            return
        newest = store.commands([("XREVRANGE", name, "+", "-", "COUNT", 1) for name in STREAMS], 1)
        for stream, entries in zip(STREAMS, newest, strict=True):
            for entry_id, _ in entries:
                while store.command("XRANGE", stream, entry_id, entry_id, timeout=1):
                    if time.monotonic() > give_up:
                        return
                    time.sleep(0.02)
