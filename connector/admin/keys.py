"""A workspace's own tokens, and its keys for the voice platforms."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import structs

from connector.logs import log
from connector.model import RequestError
from connector.platforms.base import Ability
from connector.process import Process
from connector.settings import DEFAULT_WORKSPACE, VENDORS, Settings
from connector.workspaces.preferences import invalid
from connector.workspaces.profile import PlatformKeys, Profile, Token

TOKENS = {"tool-token": "tool_tokens", "api-key": "api_keys"}  # To the field of `Profile`.
PLATFORM_KEYS = {"api-key": "API key", "webhook-secret": "webhook secret"}
OVERLAP_HOURS = 24
MOST_OVERLAP_HOURS = 30 * 24
MOST_TOKENS = 10
KEY = re.compile(r"[!-~]{1,1000}")
SIGN_WITH_API_KEY = ("retell",)


@dataclass(frozen=True, slots=True)
class PlatformState:
    name: str
    title: str
    events_url: str | None
    keys: dict[str, str | None]  # For each that it uses: "stored", "environment" or None.


class Keys:
    def __init__(self, process: Process, workspace: str) -> None:
        self._process = process
        self._workspace = workspace
        self._given = process.settings if workspace == DEFAULT_WORKSPACE else Settings()

    def tokens(self, kind: str) -> list[Token]:
        """The stored ones that still work, newest first."""
        return _working(self._process.hosts.registry.profile(self._workspace), kind)

    def rotate(self, kind: str, overlap_hours: float = OVERLAP_HOURS) -> Token:
        """Makes a new one. Earlier ones work for the overlap, at most."""
        if not 0 <= overlap_hours <= MOST_OVERLAP_HOURS:
            raise invalid(f"The overlap is from 0 to {MOST_OVERLAP_HOURS} hours.")
        new, end = Token.new(), time.time() + overlap_hours * 3600

        def rotated(tokens: list[Token]) -> list[Token]:
            if len(tokens) >= MOST_TOKENS and overlap_hours:
                raise invalid(f"There are {MOST_TOKENS} already. End the old ones first.")
            return [new, *(Token(old.value, min(old.expires or end, end)) for old in tokens)]

        self._change_tokens(kind, rotated)
        return new

    def end_old(self, kind: str) -> None:
        self._change_tokens(kind, lambda tokens: tokens[:1])

    def platforms(self) -> list[PlatformState]:
        host = self._process.host(self._workspace)
        stored = self._process.hosts.registry.profile(self._workspace).accounts
        states = []
        for name, platform in host.platforms.items():
            reports = Ability.REPORT_CALLS in platform.abilities
            uses_api = platform.abilities - {Ability.REPORT_CALLS, Ability.OVERRIDE_REACTION}
            given, own = self._given.account(name), stored.get(name, PlatformKeys())
            keys = {"api-key": _source(given.api_key, own.api_key)} if uses_api else {}
            if reports and name not in SIGN_WITH_API_KEY:
                keys["webhook-secret"] = _source(given.webhook_secrets, own.webhook_secrets)
            if keys and name in VENDORS:
                url = f"{host.settings.base_url}/{name}/events" if reports else None
                states.append(PlatformState(name, platform.title, url, keys))
        return states

    def set_platform_keys(self, platform: str, typed: dict[str, str | None]) -> None:
        """All or none. `typed` is by the names of `PLATFORM_KEYS`, and None removes a key."""
        known = {state.name: state for state in self.platforms()}
        if platform not in known:
            raise invalid(f"Choose a platform that takes keys: {', '.join(known)}.")
        values: dict[str, object] = {}
        for kind, text in typed.items():
            if kind not in (sources := known[platform].keys):
                raise invalid(f"{known[platform].title} takes only: {', '.join(sources)}.")
            if sources[kind] == "environment":
                raise _from_environment(f"{platform}-{kind}")
            if kind == "api-key":
                values["api_key"] = None if text is None else _key(text)
            else:  # Several while one is being replaced.
                parts = [] if text is None else text.split(",", MOST_TOKENS)
                values["webhook_secrets"] = tuple(map(_key, parts))

        def change(profile: Profile) -> Profile:
            keys = structs.replace(profile.accounts.get(platform, PlatformKeys()), **values)
            return structs.replace(profile, accounts={**profile.accounts, platform: keys})

        self._update(change, platform)

    def _change_tokens(self, kind: str, change: Callable[[list[Token]], list[Token]]) -> None:
        if kind not in TOKENS:
            raise invalid(f"Choose {' or '.join(TOKENS)}.")
        if self._workspace == DEFAULT_WORKSPACE:
            raise _from_environment(f"connector-{kind}")

        def changed(profile: Profile) -> Profile:
            tokens = tuple(change(_working(profile, kind)))
            return structs.replace(profile, **{TOKENS[kind]: tokens})

        self._update(changed, kind)

    def _update(self, change: Callable[[Profile], Profile], what: str) -> None:
        self._process.hosts.registry.update(self._workspace, change)
        self._process.hosts.refresh()
        log("key.changed", workspace=self._workspace, key=what)


def _working(profile: Profile, kind: str) -> list[Token]:
    return [token for token in getattr(profile, TOKENS[kind]) if token.works]


def _source(given: object, stored: object) -> str | None:
    return "environment" if given else "stored" if stored else None


def _key(typed: str) -> str:
    if not KEY.fullmatch(key := typed.removeprefix("\ufeff").strip()):
        raise invalid("Paste the key alone: up to 1,000 characters, no spaces. Nothing was saved.")
    return key


def _from_environment(name: str) -> RequestError:
    variable = name.upper().replace("-", "_")
    message = f"{variable} is set in the environment, which wins. Change it there, and restart."
    return RequestError(409, "from_environment", message)
