"""Reads the words that name a day. Each rule must match all of them."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

from marshmallow import ValidationError

from connector.tools.arguments import holidays
from connector.tools.arguments.languages import MONTHS, WEEKDAYS
from connector.tools.arguments.spans import SPAN, add_months, find_span
from connector.tools.arguments.years import Years

NEAR_DAYS = {"today": 0, "tomorrow": 1, "yesterday": -1}
STEPS = {"last": -1, "this": 0, "the": 0, "current": 0, "next": 1}

WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
MONTH = f"(?P<month>{'|'.join(MONTHS)})"
DAY = r"(?:the )?(?P<day>\d\d?)(?P<ordinal>th)?"
YEAR = (
    r"(?: (?:of |in )?(?:the year )?(?P<year>\d{4}|(?:19|20) \d\d|'?\d\d)"
    r"| (?:of )?(?P<step>this|next|last) year)?"
)
ANY_MONTH = rf"(?:{MONTH}{YEAR}|(?:the )?(?P<month_step>{'|'.join(STEPS)}) month)"
WEEK = r"(?:the )?(?:(?P<step>this|current|next|last) weeks?|week after next)"
CLOSEST = "(?:closest|nearest)"
LONE_WEEKDAY = re.compile(
    rf"(?:(?P<which>(?:this )?(?:coming|past)|this|next|last) |the )?{WEEKDAY}"
)

Found = re.Match[str]


@dataclass(frozen=True, slots=True)
class Days(Years):
    """Finds days as seen from `today`. None means that the words were not understood."""

    order: str | None  # Of a date in numbers, such as "MDY". None when it is not known.
    region: str

    def find(self, text: str, weekday: int | None = None) -> date | None:
        for pattern, rule in RULES:
            if found := pattern.fullmatch(text):
                with suppress(ValueError, OverflowError):  # There is no such day.
                    if day := rule(self, found, weekday):
                        return day
        return None

    def _near(self, found: Found, _: int | None) -> date:
        return self.today + timedelta(NEAR_DAYS[found["name"]])

    def _weekday(self, found: Found, _: int | None) -> date | None:
        ahead = WEEKDAYS.index(found["weekday"]) - self.today.weekday()
        which = found["which"] or ""
        if which == "last" and ahead < 0:
            return None  # On a Wednesday, "last Monday" is two days ago or nine.
        if which.endswith("ast"):
            return self.today - timedelta(-ahead % 7 or 7)
        if self.lean < 0 and which in ("", "this"):
            return self.today - timedelta(-ahead % 7)
        return self.today + timedelta(ahead % 7 or (7 if which not in ("", "this") else 0))

    def _later_weekday(self, found: Found, _: int | None) -> date | None:
        count = int(found.groupdict().get("count", 2))
        ahead = (WEEKDAYS.index(found["weekday"]) - self.today.weekday()) % 7 or 7
        return self.today + timedelta(ahead + 7 * (count - 1)) if count else None

    def _weekday_of_week(self, found: Found, _: int | None) -> date:
        ahead = WEEKDAYS.index(found["weekday"]) - self.today.weekday()
        return self.today + timedelta(ahead + 7 * STEPS.get(found["step"], 2))

    def _weekday_in_weeks(self, found: Found, _: int | None) -> date | None:
        ahead = WEEKDAYS.index(found["weekday"]) - self.today.weekday()
        # Once this week's Monday has gone, "Monday in 2 weeks" may count from either Monday.
        return self.today + timedelta(ahead + 7 * int(found["count"])) if ahead >= 0 else None

    def _weekday_from(self, found: Found, _: int | None) -> date | None:
        start = self.find(found["start"])
        if start is None:
            return None
        sign = -1 if found["way"] == "before" else 1
        apart = sign * (WEEKDAYS.index(found["weekday"]) - start.weekday()) % 7 or 7
        return start + timedelta(sign * (apart + 7 * (int(found["nth"] or 1) - 1)))

    def _closest_weekday(self, found: Found, _: int | None) -> date | None:
        start = self.find(found["start"])
        if start is None:
            return None
        return start + timedelta((WEEKDAYS.index(found["weekday"]) - start.weekday() + 3) % 7 - 3)

    def _counted(self, found: Found, _: int | None) -> date | None:
        parts = found.groupdict()
        span = find_span(parts.get("span", "a day"))
        start = parts.get("start") or "today"
        day = self.today if start == "now" else self.find(start)
        if span is None or span.minutes or day is None:
            return None
        return span.added_to(day, -1 if parts.get("way") in ("ago", "before") else 1)

    def _day_of_month(self, found: Found, weekday: int | None) -> date | None:
        is_bare = found[0].isdigit()  # It may be an hour or a count, unless a weekday bears it out.
        if is_bare and weekday is None:
            return None

        def first(step: int, most_days: int) -> date | None:
            days = (self.today + timedelta(count * step) for count in range(most_days))
            return next((day for day in days if day.day == int(found["day"])), None)

        day = first(self.lean or 1, 62)
        if day and not self.lean and weekday not in (None, day.weekday()):
            day = first(-1, 8) or day  # "Friday the 5th" may have just gone by.
        if day and is_bare:
            may_be_hour = day.day <= 12 and not 0 <= (day - self.today).days < 7
            return None if may_be_hour or day.weekday() != weekday else day
        return day

    def _named_month(self, found: Found, weekday: int | None) -> date | None:
        parts, number = found.groupdict(), int(found["day"])
        # "March 9 10" may end in an hour, and "May 19 84" be May of 1984.
        is_bare_year = len(parts["year"] or "") == 2 and not found[0].endswith(
            f"of {found['year']}"
        )
        if is_bare_year and (
            int(found["year"]) < 32 or (number in (19, 20) and not found["ordinal"])
        ):
            return None
        return self._in_month(found, lambda year, month: date(year, month, number), weekday)

    def _counted_in_month(self, found: Found, _: int | None) -> date | None:
        def pick(year: int, month: int) -> date:
            length = calendar.monthrange(year, month)[1]
            days = [date(year, month, number + 1) for number in range(length)]
            if found["weekday"]:
                days = [day for day in days if WEEKDAYS[day.weekday()] == found["weekday"]]
            position = int(found["nth"] or 1)
            if position > len(days):
                raise ValueError(position)
            return days[-position if found["last"] else position - 1]

        if found["month"] and not (found["year"] or found["step"]):
            month = MONTHS.index(found["month"]) + 1
            day = self.coming(lambda year: pick(year, month))
            # A fifth Friday that this year lacks is a slip, not a day in another year.
            return day if day and abs(day - self.today).days < 366 else None
        return self._in_month(found, pick, None)

    def _holiday(self, found: Found, _: int | None) -> date | None:
        name = holidays.clear_name(found["name"], self.region)
        if name is None:
            return None
        pick = partial(holidays.holiday, name)
        if found["step"]:
            return pick(self.today.year + STEPS[found["step"]])
        return self.in_year(found["year"], pick) if found["year"] else self.coming(pick)

    def _next_or_last(self, found: Found, weekday: int | None) -> date | None:
        lean = -1 if found["which"].endswith("ast") else 1
        day = replace(self, lean=lean).find(found["rest"], weekday)
        if found["which"] == "this":  # Clear when this year's is also the coming one.
            return day if day and day.year == self.today.year and self.lean >= 0 else None
        return day if day and 0 < (day - self.today).days * lean <= 366 else None

    def _numeric(self, found: Found, weekday: int | None) -> date | None:
        first, second, last = found["first"], found["second"], found["last"]
        if len(first) == 4 or (self.order == "YMD" and len(first) == 2 and last and len(last) < 4):
            if not last or len(last) > 2:
                return None
            return self.in_year(first, lambda year: date(year, int(second), int(last)))
        readings = {"MDY": (int(first), int(second)), "DMY": (int(second), int(first))}
        possible = {reading for reading in readings.values() if reading[0] <= 12}
        usual = readings.get("MDY" if self.order == "YMD" and not last else self.order or "")
        if usual in possible:
            month, number = usual
        elif len(possible) == 1 and (last or int(first) > 12):  # "4/28" may be April 2028.
            month, number = possible.pop()
        else:
            return None
        if last:
            return self.in_year(last, lambda year: date(year, month, number))
        return self.nearest(lambda year: date(year, month, number), weekday)

    def _joined_month(self, found: Found, _: int | None) -> date | None:
        month = MONTHS.index(found["month"]) + 1
        return self.in_year(found["year"], lambda year: date(year, month, int(found["day"])))

    def _with_weekday(self, found: Found, known: int | None) -> date | None:
        weekday = WEEKDAYS.index(found["weekday"])
        day = self.find(found["rest"], weekday) if known is None else None
        if day and day.weekday() != weekday:
            raise ValidationError("names a weekday and a date that differ. Ask which is meant.")
        return day

    def _with_near_day(self, found: Found, weekday: int | None) -> date | None:
        day = self._near(found, weekday)
        return day if self.find(found["rest"], weekday) == day else None

    def _in_month(
        self, found: Found, pick: Callable[[int, int], date], weekday: int | None
    ) -> date | None:
        if step := found.groupdict().get("month_step"):
            first = add_months(self.today, STEPS[step])
            return pick(first.year, first.month)
        month = MONTHS.index(found["month"]) + 1
        if found["step"]:
            return pick(self.today.year + STEPS[found["step"]], month)
        if found["year"]:
            return self.in_year(found["year"], lambda year: pick(year, month))
        return self.nearest(lambda year: pick(year, month), weekday)


NEAR = f"(?P<name>{'|'.join(NEAR_DAYS)})"
HOLIDAY = f"(?P<name>{'|'.join(holidays.NAMES)})"
RULES: list[tuple[re.Pattern[str], Callable[[Days, Found, int | None], date | None]]] = [
    (re.compile(pattern), rule)
    for pattern, rule in (
        (NEAR, Days._near),
        (LONE_WEEKDAY.pattern, Days._weekday),
        (rf"{WEEKDAY} (?:of |in )?{WEEK}", Days._weekday_of_week),
        (rf"{WEEK} (?:on )?{WEEKDAY}", Days._weekday_of_week),
        (rf"(?:the )?{WEEKDAY} after next", Days._later_weekday),
        (rf"(?P<count>\d) {WEEKDAY}s from (?:now|today)", Days._later_weekday),
        (rf"{WEEKDAY} (?:in )?(?P<count>\d) weeks?(?: from now)?", Days._weekday_in_weeks),
        (DAY, Days._day_of_month),
        (rf"{MONTH} {DAY}{YEAR}", Days._named_month),
        (rf"{DAY} (?:day of |of )?{ANY_MONTH}", Days._named_month),
        (
            rf"(?:the )?(?=\d|last)(?:(?P<nth>[1-5])th )?(?P<last>(?:to )?last )?"
            rf"(?:{WEEKDAY}|day) (?:of|in) {ANY_MONTH}",
            Days._counted_in_month,
        ),
        (
            r"(?:the )?(?P<first>\d\d?|\d{4})(?P<mark>[/.-])(?P<second>\d\d?)"
            r"(?:(?P=mark)(?P<last>\d\d?|\d{4}))?",
            Days._numeric,
        ),
        (r"(?P<first>(?:19|20)\d\d) ?(?P<second>\d\d) ?(?P<last>\d\d)", Days._numeric),
        (r"(?P<first>(?:19|20)\d\d) (?P<second>\d\d?) (?P<last>\d\d?)", Days._numeric),
        (r"(?P<first>\d\d?)\.?[ /](?P<second>\d\d?)\.? (?P<last>(?:19|20) ?\d\d)", Days._numeric),
        (rf"(?P<day>\d\d?)[/.-]{MONTH}[/.-](?P<year>\d\d|\d{{4}})", Days._joined_month),
        (rf"{MONTH}[/.-](?P<day>\d\d?)[/.-](?P<year>\d\d|\d{{4}})", Days._joined_month),
        # A month's name and a whole year leave no doubt, in any order.
        (
            rf"(?=.*\b{MONTH}\b)(?=.*\b(?P<year>\d{{4}})\b)(?=.*\b(?P<day>\d\d?)(?:th)?\b)"
            r"\w+[/. -]\w+[/. -]\w+",
            Days._joined_month,
        ),
        (rf"{HOLIDAY}{YEAR}", Days._holiday),
        (
            r"(?P<which>next|last|this|(?:this |the )?(?:coming|past)) "
            rf"(?P<rest>{HOLIDAY}|{MONTH} {DAY}|\d\d?th (?:of )?[a-z]+|\d\d?/\d\d?)",
            Days._next_or_last,
        ),
        (rf"in (?P<span>{SPAN})(?: time| from now| from today)?", Days._counted),
        (rf"(?P<span>{SPAN}) (?P<way>ago|hence)", Days._counted),
        (rf"(?P<span>{SPAN}) (?P<way>from|after|before) (?P<start>.+)", Days._counted),
        (r"(?:the )?day (?P<way>after|before) (?P<start>.+)", Days._counted),
        (
            rf"(?P<span>(?:a|\d) (?:weeks?|fortnight)) (?:on )?(?P<start>today|tomorrow|{WEEKDAY})",
            Days._counted,
        ),
        (
            rf"(?:the )?(?=.*{CLOSEST})(?:{CLOSEST} )?{WEEKDAY} (?:{CLOSEST} )?to (?P<start>.+)",
            Days._closest_weekday,
        ),
        (  # In "Friday after 3.10", the number is a time.
            rf"(?:the )?(?:(?P<nth>[1-5])th )?{WEEKDAY} (?P<way>after|following|before) "
            r"(?![\d.-]{1,5}$)(?P<start>.+)",
            Days._weekday_from,
        ),
        (rf"(?:this (?:coming )?|next |the )?{WEEKDAY} (?P<rest>.+)", Days._with_weekday),
        # "The 2nd Friday" is not Friday the 2nd, and "12 Friday" may be noon.
        (rf"(?!(?:the )?(?:[1-5]th|\d+) \w+$)(?P<rest>.+?) (?:on )?{WEEKDAY}", Days._with_weekday),
        (rf"{NEAR} (?P<rest>.*\d.*)", Days._with_near_day),
        (rf"(?=.*{MONTH})(?P<rest>.*\d.*) {NEAR}", Days._with_near_day),
    )
]
