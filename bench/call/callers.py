"""The script of the call, and what each of its answers must be."""

import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from bench.call.business import open_slots
from bench.timing import Exchange, post, sleep_until

CALLS = 50
STAGGER_SECONDS = 4  # From the first call's start to the last's.
ACCOUNT, FREE_TIMES, BOOKING = STEPS = ("account", "free times", "booking")
MINUTE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d")


@dataclass(slots=True)
class Caller:
    """Each wants a day of their own, and takes its first free time."""

    phone: str
    free: list[datetime]
    waits: dict[str, Exchange] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"Customer {self.phone[1:]}"

    @property
    def total_ms(self) -> float:
        return sum(wait.milliseconds for wait in self.waits.values())

    def ring(self, tools_url: str, events_url: str, pause: float) -> None:
        """Speaks Live Hub's format. Before each request somebody talks for `pause` seconds."""
        call_id = secrets.token_hex(8)

        def ask(step: str, tool: str, **arguments: str) -> str:
            time.sleep(pause)
            headers = {"X-Call-Id": call_id, "X-Caller": self.phone}
            wait = self.waits[step] = post(f"{tools_url}/{tool}", arguments, headers)
            return wait.text if wait.succeeded else ""

        numbers = {"caller": self.phone, "callee": "+13125550100"}
        event = {"event": "init", "conversation_id": call_id, "conversation_data": numbers}
        if (started := post(events_url, event, {})).status != 200:
            self.faults.append(f"start: {started.status} {started.text[:200]}")

        told = ask(ACCOUNT, "account")
        digits = self.phone[1:]
        self._expect(ACCOUNT, f"{self.name}, Invoice {digits}, Ticket {digits}" in told)

        offer = [f"{self.free[at]:%Y-%m-%dT%H:%M}" for at in (0, (len(self.free) - 1) // 2, -1)]
        told = ask(FREE_TIMES, "dental_find_slots", day=offer[0][:10])
        self._expect(FREE_TIMES, MINUTE.findall(told) == offer)

        told = ask(BOOKING, "dental_book", start=self.free[0].isoformat(), name=self.name)
        self._expect(BOOKING, "booked" in told and offer[0] in told)

    def _expect(self, step: str, is_right: bool) -> None:
        if not is_right:
            wait = self.waits[step]
            self.faults.append(f"{step}: {wait.status} {wait.outcome} {wait.text[:300]}")


class Crowd:
    """The people who ring one system. Each time they ring, their days are a little fuller."""

    def __init__(self, tools_url: str, events_url: str) -> None:
        self._urls = tools_url, events_url
        self._first_day: date = datetime.now(UTC).date() + timedelta(3)
        self._booked = 0

    def ring(self, pause: float) -> list[Caller]:
        days = (self._first_day + timedelta(number) for number in range(CALLS))
        callers = [
            Caller(f"+120255501{number:02}", open_slots(day)[self._booked :])
            for number, day in enumerate(days)
        ]
        self._booked += 1
        start, calls = time.monotonic(), []
        with ThreadPoolExecutor(CALLS) as pool:
            for number, caller in enumerate(callers):
                sleep_until(start + number * STAGGER_SECONDS / CALLS)
                calls.append(pool.submit(caller.ring, *self._urls, pause))
        for call in calls:
            call.result()
        return callers
