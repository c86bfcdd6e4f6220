"""What the stand-ins' log says of some calls: the bookings, and what their callers waited for."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from bench.call.business import DAYS_AHEAD, SLOT
from bench.call.callers import ACCOUNT, BOOKING, FREE_TIMES, STEPS, Caller
from bench.call.stand_ins import Entry, span_of

TOKENS, CONNECTIONS = "tokens", "new connections"


def wrong_bookings(callers: Sequence[Caller], log: Sequence[Entry]) -> list[str]:
    """Each caller's time must be written once, after a check that was made while they waited."""
    writes = [entry for entry in log if entry.method == "POST" and entry.path != "/token"]
    written = [(json.loads(entry.body), entry) for entry in writes]
    faults = [f"{entry.path} got {entry.status}" for entry in log if entry.status != 200]
    if len(writes) != len(callers):
        faults.append(f"{len(writes)} events were written for {len(callers)} callers")
    for caller in callers:
        own = [(span_of(event), at) for event, at in written if event["summary"] == caller.name]
        if [span for span, _ in own] != [(caller.free[0], caller.free[0] + SLOT)]:
            faults.append(f"{caller.name} is not booked once, at {caller.free[0]}")
        elif not any(
            caller.waits[BOOKING].asked < entry.received < entry.answered < own[0][1].received
            for entry in log
            if _checks(entry, caller)
        ):
            faults.append(f"{caller.name} was booked without a check")
    return faults


def on_callers_time(callers: Sequence[Caller], log: Sequence[Entry]) -> Counter[str]:
    """Requests for each step, token requests and new connections, while somebody waited."""
    counts: Counter[str] = Counter()
    for entry in log:
        step, whose = _purpose(entry, callers)
        waits = [each.waits[name] for each in whose for name in STEPS if step in (name, TOKENS)]
        asked = [w.asked for w in waits if w.asked < entry.answered and entry.received < w.answered]
        if asked:
            counts[step] += 1
            counts[CONNECTIONS] += entry.connected is not None and entry.connected > min(asked)
    return counts


def _purpose(entry: Entry, callers: Sequence[Caller]) -> tuple[str, Sequence[Caller]]:
    """The step that a request serves, and those for whom it may have been sent."""
    if entry.path == "/token":
        return TOKENS, callers
    if not entry.path.startswith("/calendars/"):
        number = entry.query.get("phone") or entry.path.split("/")[2][:0:-1]
        return ACCOUNT, [each for each in callers if each.phone.endswith(number)]
    if "timeMax" not in entry.query:  # A write, or a search for a confirmation code.
        return BOOKING, callers
    if checked := [each for each in callers if _checks(entry, each)]:
        return BOOKING, checked
    first, last = _window(entry)
    is_prefetch = last - first >= timedelta(DAYS_AHEAD - 1)
    return FREE_TIMES, [] if is_prefetch else callers


def _checks(entry: Entry, caller: Caller) -> bool:
    """Whether it lists the events around this caller's time."""
    if "timeMax" not in entry.query:
        return False
    first, last = _window(entry)
    return caller.free[0] - first == last - (caller.free[0] + SLOT) >= timedelta()


def _window(entry: Entry) -> tuple[datetime, datetime]:
    first, last = (datetime.fromisoformat(entry.query[edge]) for edge in ("timeMin", "timeMax"))
    return first, last
