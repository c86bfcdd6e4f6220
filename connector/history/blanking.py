"""Finds a phone number in any spelling, and says what is left of a record once it is erased."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import phonenumbers
from msgspec.structs import replace

from connector.model import RequestError, RunStatus
from connector.platforms.callers import read_caller
from connector.runs.record import Request, Run, StoredOutcome, to_json

ERASED = "[erased]"
SAID = ("zero|oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
GAP = r"(?:[\s().,/\\\u2010-\u2015-]|%20|%28|%29){0,4}"
OTHER_COUNTRY = re.compile(r"\+\d{1,3}[ (.-]{0,2}\Z")
LONGEST_PREFIX = 24
WORD = re.compile(r"\w")

JSON_FIELDS = ("extracted", "variables", "given")
# Every field is set, and the stage is past any platform's, so a late report adds nothing.
BLANK_CALL = {
    **dict.fromkeys(("caller", "from", "to", "reference", "recording_url"), ""),
    **dict.fromkeys(("summary", "transcript"), ERASED),
    **dict.fromkeys(JSON_FIELDS, "{}"),
    "stage": "1000",
}


def read_number(text: str, region: str) -> str:
    """E.164. Raises `RequestError` for anything less than a whole number."""
    number = read_caller(text.strip()[:200], region) or ""
    try:
        if phonenumbers.is_possible_number(phonenumbers.parse(number)):
            return number
    except phonenumbers.NumberParseException:
        pass
    message = f"{text[:40]!r} is not a whole phone number. Give its country and area codes too."
    raise RequestError(422, "invalid", message)


def _in_digits_or_words(digits: str) -> str:
    return GAP.join(f"(?:{digit}|{SAID[int(digit)]})" for digit in digits)


class Spellings:
    """One number: with or without its country code, with any gaps, in digits or English words."""

    def __init__(self, number: str) -> None:
        parsed = phonenumbers.parse(number)
        code = parsed.country_code or 0
        region = phonenumbers.region_code_for_country_code(code)
        trunk = phonenumbers.ndd_prefix_for_region(region, True) or "0"
        ways = [phonenumbers.national_significant_number(parsed)]
        # At home, a few countries write other digits before a number, or within it.
        at_home = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
        at_home = phonenumbers.normalize_digits_only(at_home)
        if at_home not in (ways[0], trunk + ways[0]):
            ways.append(at_home)
        either = "|".join(map(_in_digits_or_words, ways))
        self._national = re.compile(rf"(?:{either})(?!\d)", re.IGNORECASE)
        country = rf"(?:(?:\+|%2B|00|011)?{GAP}{code}{GAP})?"
        self._prefix = re.compile(rf"(?<!\d){country}\(?(?:{trunk}{GAP})?\Z", re.IGNORECASE)

    def found_in(self, text: str | None) -> bool:
        return any(self._spans(text or ""))

    def stands_alone_in(self, value: Any) -> bool:
        """Whether some part of this JSON value is the number, and no other word."""
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return any(map(self.stands_alone_in, value))
        text = str(value)
        return self.found_in(text) and not WORD.search(self.removed_from(text).replace(ERASED, ""))

    def removed_from(self, value: Any) -> Any:
        """Takes any JSON value."""
        if isinstance(value, Mapping):
            return {
                self.removed_from(name): self.removed_from(each) for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.removed_from(each) for each in value]
        if not isinstance(value, str):
            return ERASED if self.found_in(str(value)) else value
        kept, start = [], 0
        for first, last in self._spans(value):
            kept.append(value[start:first])
            start = last
        return ERASED.join([*kept, value[start:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for found in self._national.finditer(text):
            start = max(found.start() - LONGEST_PREFIX, 0)
            prefix = self._prefix.search(text, start, found.start())
            if prefix and not OTHER_COUNTRY.search(text, start, prefix.start()):
                lead = len(prefix[0]) - len(prefix[0].lstrip(" ,.\n"))
                yield prefix.start() + lead, found.end()


def blank_run(run: Run) -> Run:
    """Its tool, status, times and digests stay. It cannot be replayed, so it needs no person."""
    asked = Request({}, run.request.platform, run.request.call_id and ERASED, masked=True)
    return replace(
        _without_result(run),
        request_json=to_json(asked),
        masked_memory=None,
        values=None,
        variables=None,
        progress=None,
        step=None,
        dismissed=run.dismissed or run.status is not RunStatus.UNKNOWN,
        rung_back=True,
    )


def run_without(run: Run, number: Spellings) -> Run:
    """Another caller's run. A result that has the number may have more of them, so it all goes."""
    mentions = to_json([run.request_json, run.masked_memory, run.outcome_json, run.steps_json])
    if number.found_in(to_json([run.outcome_json, run.told_json, run.steps_json])):
        run = _without_result(run)
    if run.values and number.found_in(mentions):  # So it can no longer go on from a step.
        run = replace(run, values=None, variables=None, progress=None, step=None)
    asked = run.request
    if number.found_in(run.request_json):
        cleaned = number.removed_from(msgspec.to_builtins(asked))
        asked = msgspec.convert({**cleaned, "masked": True}, Request)
    memory = {name: to_json(number.removed_from(value)) for name, value in run.known.items()}
    if number.found_in(to_json(run.masked_memory)):
        asked = replace(asked, masked=True)  # A replay would send the mark in place of the number.
    return replace(run, request_json=to_json(asked), masked_memory=memory or None)


def blank_call(fields: Mapping[str, str]) -> dict[str, str]:
    """What to overwrite. A vendor's reason can quote the number, but a cancellation stays."""
    ending = {} if fields.get("end_reason") == "cancelled" else {"end_reason": "erased"}
    return {**BLANK_CALL, **ending, **({"platform_id": ERASED} if "platform_id" in fields else {})}


def call_without(fields: Mapping[str, str], number: Spellings) -> dict[str, str]:
    """The fields of another caller's call that mention the number, with it taken out."""
    return {
        name: to_json(number.removed_from(msgspec.json.decode(value)))
        if name in JSON_FIELDS
        else number.removed_from(value)
        for name, value in fields.items()
        if number.found_in(value)
    }


def _without_result(run: Run) -> Run:
    succeeded = run.status is RunStatus.SUCCEEDED
    outcome = StoredOutcome(ERASED) if succeeded else StoredOutcome(error=ERASED)
    told = tuple(to_json(replace(each, text=ERASED, warnings=())) for each in run.told)
    emptied = dict.fromkeys(("address", "request", "reply", "error", "detail"))
    steps = run.steps_json and to_json([replace(step, **emptied) for step in run.steps])
    return replace(run, outcome_json=to_json(outcome), told_json=told, steps_json=steps)
