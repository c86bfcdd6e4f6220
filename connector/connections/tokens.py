"""One token for all processes. Whichever holds the lock renews it, and the others wait for that."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from msgspec import structs

from connector.connections import oauth
from connector.connections.connection import Connection
from connector.connections.oauth import EXCHANGE_SECONDS, NoToken
from connector.connections.state import Problem, State, Token
from connector.connections.storage import States
from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.model import new_id
from connector.outbound.client import Client
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.leases import Lease

LOCK_SECONDS = EXCHANGE_SECONDS + 10
LOCK_POLL = 0.02
TRUSTED_SECONDS = 2  # A process's own copy is used for so long before Redis is asked again.
PAUSE_AFTER_FAILURE = 1
PAUSE_AFTER_REFUSAL = 60
# A 401 for a token that an earlier 401 has only just brought is not about the token.
PAUSE_AFTER_401 = 10
NOT_SIGNED_IN = "Nobody has signed in."


class Tokens:
    def __init__(
        self, states: States, store: RedisStore, client: Client, spawn: Callable[..., Any]
    ) -> None:
        self._states = states
        self._store = store
        self._client = client
        self._spawn = spawn
        self._known: dict[str, tuple[Token | None, float]] = {}
        self._renewals: dict[str, Future[State]] = {}
        self._starting = threading.Lock()

    def get(self, connection: Connection, seconds: float) -> Token:
        """Raises `NoToken`."""
        token, read_at = self._known.get(connection.identity, (None, 0))
        if time.monotonic() - read_at > TRUSTED_SECONDS and self._store.healthy:
            self._known[connection.identity] = token, time.monotonic()  # Others need not ask too.
            with contextlib.suppress(RedisUnavailable):
                if state := self._states.peek(connection):
                    token = self.remember(connection, state).token
        return token if token and token.is_usable else self.replace(connection, token, seconds)

    def after_401(self, connection: Connection, refused: Token, seconds: float) -> Token:
        """It gives the same token back if a new one would not help."""
        if refused.after_401 and time.time() - refused.issued < PAUSE_AFTER_401:
            return refused
        if connection.needs_consent and not refused.refresh:
            return refused
        return self.replace(connection, refused, seconds, after_401=True)

    def replace(
        self, connection: Connection, old: Token | None, seconds: float, *, after_401: bool = False
    ) -> Token:
        try:
            state = self.renew(connection, old, after_401=after_401).result(max(seconds, 0))
        except TimeoutError:
            raise NoToken("No token came in time.", needs_person=False) from None
        if state.token and state.token != old and state.token.is_usable:
            return state.token
        if problem := state.token_problem:
            raise NoToken(problem.message, needs_person=problem.needs_person)
        if state.token is None:
            raise NoToken(NOT_SIGNED_IN, needs_person=True)
        raise NoToken("The new token had expired already.", needs_person=False)

    def renew(
        self,
        connection: Connection,
        old: Token | None,
        *,
        after_401: bool = False,
        at_once: bool = False,
    ) -> Future[State]:
        """On a thread of its own: a caller who gives up must not lose a rotated refresh token.

        `at_once` skips the pause after a failure.
        """
        with self._starting:
            if renewal := self._renewals.get(connection.identity):
                return renewal
            renewal = self._renewals[connection.identity] = Future()
        try:
            self._spawn(self._settle, renewal, connection, old, after_401, at_once)
        except BaseException:
            del self._renewals[connection.identity]
            raise
        return renewal

    def remember(self, connection: Connection, state: State) -> State:
        self._known[connection.identity] = state.token, time.monotonic()
        return state

    def drain(self) -> None:
        """A process that stopped in the middle of a renewal could lose a sign-in."""
        for renewal in list(self._renewals.values()):
            with contextlib.suppress(TimeoutError):
                renewal.exception(EXCHANGE_SECONDS)

    def _settle(
        self,
        renewal: Future[State],
        connection: Connection,
        old: Token | None,
        after_401: bool,
        at_once: bool,
    ) -> None:
        try:
            state = self.remember(connection, self._shared(connection, old, after_401, at_once))
        except Exception as error:
            log("connection.crashed", "error", name=connection.name, error=type(error).__name__)
            message = f"The token could not be renewed ({type(error).__name__})."
            state = State(token_problem=Problem.now(connection, message, needs_person=False))
        del self._renewals[connection.identity]
        renewal.set_result(state)
        if any(state.order):
            self._states.archive(connection, state)

    def _shared(
        self, connection: Connection, old: Token | None, after_401: bool, at_once: bool
    ) -> State:
        duty = f"token:{self._store.workspace}:{connection.identity}"
        lock = Lease(self._store, duty, new_id("renewal"), LOCK_SECONDS)
        try:
            while True:
                held = lock.hold()
                [state] = self._states.read([connection])  # After the lock, so it is the latest.
                if not _wants_renewal(connection, state, old, at_once):
                    return state
                if held:
                    break
                time.sleep(LOCK_POLL)
            renewed = self._asked(connection, state, after_401)
            if connection.needs_consent:
                return self._states.write_surely(connection, renewed)
            with contextlib.suppress(RedisUnavailable):
                return self._states.write(connection, renewed)
            return renewed
        except (RedisUnavailable, DatabaseUnavailable):
            if not connection.needs_consent:  # Nothing is spent by asking, so no lock is needed.
                return self._asked(connection, State(), after_401)
            message = "The sign-in cannot be renewed while Redis or the database is unavailable."
            return State(old, Problem.now(connection, message, needs_person=False))
        finally:
            with contextlib.suppress(RedisUnavailable):
                lock.release()

    def _asked(self, connection: Connection, state: State, after_401: bool) -> State:
        facts = {"workspace": self._store.workspace, "name": connection.name}
        try:
            token = oauth.renew(self._client, connection, state.token)
        except NoToken as error:
            log("connection.failed", "error", **facts, cause=str(error))
            problem = Problem.now(connection, str(error), needs_person=error.needs_person)
            return state.noting(token_problem=problem)
        log("connection.renewed", **facts)
        return state.renewed(structs.replace(token, after_401=after_401))


def _wants_renewal(connection: Connection, state: State, old: Token | None, at_once: bool) -> bool:
    if state.token is None and connection.needs_consent:
        return False
    if state.token and state.token != old and state.token.is_usable:
        return False  # Another process has been quicker.
    if at_once or not (problem := state.token_problem):
        return True
    pause = PAUSE_AFTER_REFUSAL if problem.needs_person else PAUSE_AFTER_FAILURE
    return time.time() - problem.at > pause
