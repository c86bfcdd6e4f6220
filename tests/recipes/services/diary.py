"""The appointments behind the two booking services."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.recipes.business import ZONE

DAY = date.today() + timedelta(days=30)
LATER_DAY = DAY + timedelta(days=3)
LENGTH = timedelta(minutes=45)


def at(hour, day=DAY):
    return datetime.combine(day, time(hour), ZoneInfo(ZONE))


# At 20:00 it is already the next day in UTC.
OPEN = [at(9), at(10), at(20), at(9, LATER_DAY)]


@dataclass
class Booking:
    id: str
    start: datetime
    phone: str
    status: str
    note: str = ""


class Diary:
    """It takes any booking, as a real service can when two requests race."""

    def __init__(self):
        self.bookings = {}

    def add(self, start, phone, status="confirmed", note=""):
        booking = Booking(f"booking{len(self.bookings)}", start, phone, status, note)
        self.bookings[booking.id] = booking
        return booking

    def held(self):
        live = (each for each in self.bookings.values() if each.status != "cancelled")
        return sorted((each.start, each.phone) for each in live)

    def free(self, start, end):
        """By day, the latest first, since an object's keys have no order."""
        taken, days = {start for start, _ in self.held()}, {}
        for slot in OPEN:
            if start <= slot <= end and slot not in taken:
                days.setdefault(slot.date().isoformat(), []).append(slot)
        return dict(reversed(days.items()))
