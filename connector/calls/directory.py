"""Reads calls back: by any of their ids, by reference, by number, or a page at a time."""

from collections.abc import Collection, Sequence
from hashlib import blake2b

import phonenumbers
from phonenumbers import PhoneNumberFormat

from connector.calls.record import CallRecord, read_call
from connector.platforms.callers import read_caller
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.redis.paging import Page, newest
from connector.runs.identity import ledger_id

MOST_FOUND = 50


def reference_key(reference: str) -> str:
    return blake2b(reference.strip().encode(), digest_size=12).hexdigest()


class Directory:
    def __init__(self, store: RedisStore, platforms: Collection[str], region: str) -> None:
        self._store = store
        self._platforms = platforms
        self._region = region

    def get(self, call_id: str) -> CallRecord | None:
        """By our id, or else by a platform's."""
        return next(iter(self.many([call_id]) or self._by_platform_id(call_id)), None)

    def many(self, call_ids: Sequence[str]) -> list[CallRecord]:
        hashes = [("HGETALL", keys.CALL + call_id) for call_id in call_ids]
        lists = [("LRANGE", keys.CALL_RUNS + call_id, 0, -1) for call_id in call_ids]
        replies = self._store.commands([*hashes, *lists])
        return [
            read_call(call_id, dict(zip(flat[::2], flat[1::2], strict=True)), runs)
            for call_id, flat, runs in zip(call_ids, replies, replies[len(hashes) :], strict=False)
            if flat
        ]

    def page(
        self, number: str | None, reference: str | None, cursor: str | None, limit: int
    ) -> Page[CallRecord]:
        """Newest first. `number` is the other party's."""
        forms = self._forms(number) if number else set()
        if reference:
            index, prefixes = keys.CALLS_BY_REFERENCE, [f"{reference_key(reference)} "]
        elif number:
            index, prefixes = keys.CALLS_BY_NUMBER, [f"{form} " for form in forms]
        else:
            index, prefixes = keys.CALLS, [""]
        # An entry is "created id"; a cursor is the same, fit for a URL.
        before = cursor and cursor.replace("-", " ", 1)
        pages = [newest(self._store, [index], before, limit, prefix) for prefix in prefixes]
        entries = sorted((entry for page in pages for entry in page.items), reverse=True)
        more = len(entries) > limit or any(page.next_cursor for page in pages)
        calls = self.many([entry.partition(" ")[2] for entry in entries[:limit]])
        if reference and number:
            calls = [call for call in calls if call.to in forms]
        return Page(calls, entries[limit - 1].replace(" ", "-", 1) if more else None)

    def find(self, text: str) -> list[CallRecord]:
        if not (text := text.strip()):
            return []
        found = [
            *self.many([text]),
            *self._by_platform_id(text),
            *self.page(None, text, None, MOST_FOUND).items,
            *self.page(text, None, None, MOST_FOUND).items,
        ]
        return _newest_first(found)[:MOST_FOUND]

    def control_url(self, call: CallRecord) -> str | None:
        url: str | None = self._store.command("HGET", f"{keys.LEDGER}{call.ledger}", "control")
        return url

    def _by_platform_id(self, platform_id: str) -> list[CallRecord]:
        ledgers = [ledger_id(platform, platform_id) for platform in self._platforms]
        # A record that was joined to a dialled call is still found by the id that it had.
        ledgers += [platform_id.removeprefix("call_")] if platform_id.startswith("call_") else []
        aliases = self._store.command("MGET", *(keys.CALL_ALIAS + ledger for ledger in ledgers))
        ids = [alias or f"call_{ledger}" for alias, ledger in zip(aliases, ledgers, strict=True)]
        return _newest_first(self.many(ids))

    def _forms(self, number: str) -> set[str]:
        """A tool request's caller is listed as it was sent, since parsing it would cost time."""
        forms = {number.strip(), tidy := read_caller(number.strip(), self._region) or number}
        try:
            parsed = phonenumbers.parse(tidy)
        except phonenumbers.NumberParseException:
            return forms
        forms |= {tidy[1:], phonenumbers.format_number(parsed, PhoneNumberFormat.INTERNATIONAL)}
        if parsed.country_code == phonenumbers.country_code_for_region(self._region):
            national = phonenumbers.format_number(parsed, PhoneNumberFormat.NATIONAL)
            forms |= {national, phonenumbers.normalize_digits_only(national)}
        return forms


def _newest_first(calls: Sequence[CallRecord]) -> list[CallRecord]:
    distinct = {call.id: call for call in calls}
    return sorted(distinct.values(), key=lambda call: call.created, reverse=True)
