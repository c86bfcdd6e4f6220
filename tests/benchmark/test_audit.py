"""The scripted call's audit finds wrong bookings, and counts only what a caller waited for."""

import json
from collections import Counter
from datetime import date, timedelta

import pytest

from bench.call import audit
from bench.call.business import SLOT, open_slots
from bench.call.callers import ACCOUNT, BOOKING, FREE_TIMES, Caller
from bench.call.stand_ins import Entry
from bench.timing import Exchange

ASKED = {ACCOUNT: 10, FREE_TIMES: 20, BOOKING: 30}
CALLER = Caller(
    "+12025550100",
    open_slots(date(2030, 3, 9)),
    {step: Exchange(at, at + 1, 200, "succeeded", "") for step, at in ASKED.items()},
)
START, EVENTS = CALLER.free[0], "/calendars/a@example.com/events"


def entry(at, path, query=None, body="", connected=None):
    return Entry("POST" if body else "GET", path, query or {}, body, 200, at, at + 0.15, connected)


def listing(at, length=SLOT, **more):
    window = {"timeMin": START.isoformat(), "timeMax": (START + length).isoformat()}
    return entry(at, EVENTS, window, **more)


def write(at, start=START):
    times = {"start": start, "end": start + SLOT}
    event = {edge: {"dateTime": moment.isoformat()} for edge, moment in times.items()}
    return entry(at, EVENTS, body=json.dumps(event | {"summary": CALLER.name}))


@pytest.mark.parametrize(
    ("log", "is_right"),
    [
        ([listing(30.1), write(30.3)], True),
        ([listing(30.1)], False),
        ([write(30.3)], False),
        ([listing(25), write(30.3)], False),
        ([listing(30.2), write(30.3)], False),
        ([listing(30.1), write(30.3), write(30.5)], False),
        ([listing(30.1), write(30.3, START + SLOT)], False),
    ],
)
def test_a_booking_is_written_once_after_its_own_check(log, is_right):
    assert (audit.wrong_bookings([CALLER], log) == []) is is_right


def test_only_what_a_caller_waited_for_is_counted():
    phone = {"phone": CALLER.phone}
    ahead = [
        entry(1, "/token", body="grant_type=client_credentials"),
        entry(2, "/customers", phone, connected=1.9),
        entry(10.2, "/customers", {"phone": "+12025550199"}),
        listing(20.2, timedelta(61)),
    ]
    awaited = [
        entry(10.1, "/tickets", phone, connected=5),
        entry(10.3, "/customers/C00105552021/invoices"),
        entry(20.1, "/token", body="grant_type=client_credentials"),
        listing(20.3, timedelta(1)),
        listing(30.2, connected=30.1),
        write(30.4),
    ]

    assert not +audit.on_callers_time([CALLER], ahead)
    assert audit.on_callers_time([CALLER], ahead + awaited) == Counter(
        {ACCOUNT: 2, FREE_TIMES: 1, BOOKING: 2, audit.TOKENS: 1, audit.CONNECTIONS: 1}
    )
