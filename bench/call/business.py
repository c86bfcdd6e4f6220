"""The business that is rung: what its two services hold, and how they are reached."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

CLIENT_ID, CLIENT_SECRET = "bench", "not-a-secret"
OPENS, CLOSES = 6, 22  # Hours of every day, in UTC.
BUSY_HOURS = (6, 12)  # Taken on every day before anybody rings.
SLOT = timedelta(minutes=30)
DAYS_AHEAD = 60


@dataclass(frozen=True, slots=True)
class Services:
    """Each has its own OAuth endpoint, at `/token`."""

    crm_url: str
    calendar_url: str
    authority: Path
    log: Path

    def events_url(self, calendar: str) -> str:
        return f"{self.calendar_url}/calendars/{calendar}/events"


def at_hour(day: date, hour: int) -> datetime:
    return datetime.combine(day, time(hour), UTC)


def open_slots(day: date) -> list[datetime]:
    """The starts that are free before anybody rings."""
    hours = (at_hour(day, hour) for hour in range(OPENS, CLOSES) if hour not in BUSY_HOURS)
    return [start for hour in hours for start in (hour, hour + SLOT)]
