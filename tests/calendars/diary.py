"""A calendar that one test has to itself, on any provider, and the callers who use it."""

import itertools
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.support.deployment import new_call_id
from tests.support.hooks import listed, ok, unique
from tests.support.replies import data, result, status

PROVIDERS = ("built-in", "google", "microsoft")
ZONE = ZoneInfo("America/Chicago")
NUMBERS = (f"+1202555{number:04}" for number in itertools.count(1000))


def connect(client, mocks):
    for name, mock in mocks.items():
        client.host.library.save(Key("connection", name), mock.connection, Origin.CONSOLE, "a test")


def clocks(times):
    return [each[11:16] for each in times]


class Diary:
    def __init__(self, client, provider, mock=None, *, address=None, **keys):
        self.client, self.provider, self.mock = client, provider, mock
        self.name = unique("cal")
        self.address = address or (f"{self.name}@example.com" if mock else self.name)
        self.day = datetime.now(ZONE).date() + timedelta(10)
        source = {"provider": provider, "calendar": self.address, "timezone": ZONE.key}
        source |= {"hours": "09:00-17:00", **({"connection": provider} if mock else {}), **keys}
        client.host.library.save(Key("calendar", self.name), source, Origin.CONSOLE, "a test")

    def at(self, clock, days=0):
        return datetime.combine(self.day + timedelta(days), time.fromisoformat(clock), ZONE)

    def caller(self, number=...):
        return Caller(self, next(NUMBERS) if number is ... else number)

    def api(self, method, path, body=None, **options):
        return self.client.api(method, f"/calendars/{self.name}{path}", body, **options)

    def put(self, start, end, *, all_day=False, weeks=1, state="busy"):
        """An event that staff made where the calendar is kept."""
        if self.mock:
            self.mock.put(self.address, start, end, all_day=all_day, weeks=weeks, state=state)
            return
        days = {"start": str(start.date()), "end": str(end.date() - timedelta(1))}
        times = days if all_day else {"start": start.isoformat(), "end": end.isoformat()}
        block = ok(self.api("POST", "/blocks", times | {"weeks": weeks}), 201)
        if state != "busy":  # A built-in calendar frees a time by removing its block.
            assert self.api("DELETE", f"/bookings/{block['id']}").status_code == 204

    def bookings(self):
        """Each one's start, end and name, as the provider has them."""
        if self.mock:
            return sorted(self.mock.bookings(self.address.lower()))
        return [
            (*map(datetime.fromisoformat, (each["start"], each["end"])), each["name"])
            for each in listed(self.client, f"/calendars/{self.name}/bookings")
            if each["kind"] == "booking"
        ]

    def starts(self):
        return [start for start, _, _ in self.bookings()]

    def free(self, days=0):
        found = ok(self.api("GET", "/free-times", params={"day": self.day + timedelta(days)}))
        return clocks(each["start"] for each in found["data"])

    def meddle(self, meddler):
        self.mock.meddlers[self.address] = meddler


class Caller:
    def __init__(self, diary, number):
        self.diary, self.number, self.call_id = diary, number, new_call_id()

    def ask(self, does, **arguments):
        """Waits out a slow machine, as an agent would."""
        texts = {k: v.isoformat() if hasattr(v, "isoformat") else v for k, v in arguments.items()}
        headers = {"X-Caller": self.number} if self.number else {}
        client = self.diary.client
        reply = client.call(f"{self.diary.name}_{does}", texts, self.call_id, headers)
        while status(reply) == "pending":
            reference = {"reference": reply.headers["X-Connector-Run-Id"]}
            reply = client.call("check_status", reference, self.call_id, headers)
        return reply

    def gets(self, does, **arguments):
        reply = self.ask(does, **arguments)
        assert status(reply) == "succeeded", result(reply)
        return data(reply)

    def book(self, start, name="Dana", **more):
        return self.ask("book", start=start, name=name, **more)

    def books(self, start, name="Dana", **more):
        return self.gets("book", start=start, name=name, **more)

    def confirms(self, does, **arguments):
        assert status(self.ask(does, **arguments)) == "needs_confirmation"
        return self.ask(does, **arguments, confirmed=True)
