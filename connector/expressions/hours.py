"""Weekly hours as people type them, such as `Mon-Fri 09:00-12:00, 13:00-17:00; Sat 9am-noon`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import groupby, pairwise

DAY = 24 * 60
LONGEST_TEXT = 1000

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_NAME = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?\b\.?"
DAY_GROUPS = {"weekday": range(5), "weekend": range(5, 7)}
UNTIL = r" ?(?:[-\u2010-\u2015]|to|until|till|through|thru) ?"
CLOCK = r"(?:([0-9]{1,2})(?:[:.]([0-5][0-9])(?::00)?)?(?: ?([ap])(?:\.? ?m)?\b\.?)?)"
NAMED_TIMES = {r"\b(12 ?)?(noon|midday)\b": "12pm", r"\b(12 ?)?midnight\b": "12am"}
PIECE = re.compile(
    r"(?P<all_day>any ?time|any|always|24/7|24 ?h(?:ours|rs)?|all day)\b"
    r"|(?P<closed>closed)\b"
    rf"|(?P<times>{CLOCK}{UNTIL}{CLOCK})(?![0-9])"
    rf"|(?P<days>(?P<first>{DAY_NAME})(?:{UNTIL}(?P<last>{DAY_NAME}))?"
    r"|(?:(?P<group>weekday|weekend)s?|daily|every ?day)\b)"
    r"|(?P<filler>[ ,:.&/|]|(?:and|from|on|open)\b)"
)

Span = tuple[int, int]  # From and until, in minutes after a midnight. It may pass the next one.


class UnclearHours(ValueError):
    """The message ends a sentence about the text, and does not quote it."""


@dataclass(frozen=True, slots=True)
class Hours:
    days: tuple[tuple[Span, ...], ...]  # The spans that begin on each day, Monday first.

    @property
    def always(self) -> bool:
        return all(spans == ((0, DAY),) for spans in self.days)

    def include(self, moment: datetime, zone: tzinfo) -> bool:
        local = moment.astimezone(zone)
        day, minute = local.weekday(), local.hour * 60 + local.minute
        return any(opens <= minute < closes for opens, closes in self.days[day]) or any(
            minute + DAY < closes for _, closes in self.days[day - 1]
        )

    def on(self, day: date, zone: tzinfo) -> list[tuple[datetime, datetime]]:
        """From and until, in UTC, for each span that begins on `day`."""

        def moment(minutes: int) -> datetime:
            midnight = datetime.combine(day, time(), zone)
            return (midnight + timedelta(minutes=minutes)).astimezone(UTC)

        return [(moment(opens), moment(closes)) for opens, closes in self.days[day.weekday()]]

    def next_opening(self, now: datetime, zones: Sequence[tzinfo]) -> datetime | None:
        """`now`, or the first moment that is within hours in every zone. None if there is none."""
        openings = {
            opens
            for zone in zones
            for days in range(15)  # A change of the clocks can skip one week's only opening.
            for opens, _ in self.on(now.astimezone(zone).date() + timedelta(days), zone)
        }
        for moment in sorted({now, *openings}):
            if moment >= now and all(self.include(moment, zone) for zone in zones):
                return moment
        return None


@lru_cache(maxsize=256)
def read_hours(text: str) -> Hours:
    """Times without days hold every day. Raises `UnclearHours`."""
    if len(text) > LONGEST_TEXT:
        raise UnclearHours(f"is over {LONGEST_TEXT} characters")
    rules = [rule for clause in _tidied(text).split(";") for rule in _rules(clause)]
    if len({days is None for days, _ in rules}) > 1:
        raise UnclearHours("has times without their days")
    week: list[set[Span | None]] = [set() for _ in DAY_NAMES]
    for days, spans in rules:
        for day in days or range(7):
            week[day].update(spans)
    open_days = tuple(() if None in spans else tuple(sorted(filter(None, spans))) for spans in week)
    if not any(open_days):
        raise UnclearHours("has no times")
    # "Mon-Fri 9am-5pm; Fri 9am-1pm" may add to Friday's hours, or replace them.
    if any(later[0] < earlier[1] for spans in open_days for earlier, later in pairwise(spans)):
        raise UnclearHours("gives one day two ranges that overlap")
    return Hours(open_days)


def read_clock(text: str) -> time:
    """A time of day such as 14:30, 2:30pm or noon."""
    if not (found := re.fullmatch(CLOCK, _tidied(text[:LONGEST_TEXT]))):
        raise UnclearHours("is not a time")
    return time(*divmod(_minutes(*found.groups()), 60))


def _tidied(text: str) -> str:
    words = " ".join(text.lower().split())
    for name, clock in NAMED_TIMES.items():
        words = re.sub(name, clock, words)
    return words


def _rules(clause: str) -> list[tuple[list[int] | None, list[Span | None]]]:
    """Days with their spans, whichever of the two is written first. A span of None is `closed`."""
    days, spans = [], []
    for are_days, pieces in groupby(_pieces(clause), lambda piece: bool(piece["days"])):
        if are_days:
            days.append([day for piece in pieces for day in _days(piece)])
        else:
            spans.append([_span(piece) for piece in pieces])
    if not days:
        return [(None, each) for each in spans]
    if len(days) != len(spans):
        raise UnclearHours("has days without their times, or times without their days")
    return list(zip(days, spans, strict=True))


def _pieces(clause: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(clause):
        if not (piece := PIECE.match(clause, position)):
            raise UnclearHours("holds something that is neither a day nor a range of times")
        position = piece.end()
        if not piece["filler"]:
            yield piece


def _days(piece: re.Match[str]) -> Sequence[int]:
    if not piece["first"]:
        return DAY_GROUPS.get(piece["group"], range(7))
    first = DAY_NAMES.index(piece["first"][:3])
    last = DAY_NAMES.index((piece["last"] or piece["first"])[:3])
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _span(piece: re.Match[str]) -> Span | None:
    if not piece["times"]:
        return None if piece["closed"] else (0, DAY)
    start, end = re.findall(CLOCK, piece["times"])
    opens, closes = _minutes(*start), _minutes(*end)
    # Read as they stand, "9-5", "11-10" and "1-5pm" would hold through the night.
    may_be_evening = len(end[0]) == 1 or (not end[0].startswith("0") and closes < opens < 13 * 60)
    if bool(start[2]) != bool(end[2]) or (not end[2] and may_be_evening):
        raise UnclearHours("could mean morning or evening")
    if closes - opens == DAY:
        return 0, DAY
    if not (length := (closes - opens) % DAY):
        raise UnclearHours("ends when it starts")
    return opens % DAY, opens % DAY + length


def _minutes(hour_text: str, minute_text: str | None, half: str | None) -> int:
    hour = int(hour_text)
    minutes = (hour % 12 + 12 * (half == "p") if half else hour) * 60 + int(minute_text or 0)
    if minutes > DAY or (half and not 1 <= hour <= 12):
        raise UnclearHours("holds a time that does not exist")
    return minutes
