"""What is known of one connection: its token, and what last went wrong. Times are in seconds."""

import time

from msgspec import Struct, structs

from connector.connections.connection import Connection

RENEW_AFTER = 0.75  # Of a token's life.
ASSUMED_LIFE = 3600  # Of a token whose life is not stated.
LONGEST_MARGIN = 30  # So long before its end, a token could expire on its way.


class Token(Struct, frozen=True):
    access: str
    refresh: str | None
    issued: float
    life: float | None
    after_401: bool = False

    def __repr__(self) -> str:
        return "Token()"

    @property
    def is_usable(self) -> bool:
        if self.life is None:
            return True
        return time.time() < self.issued + self.life - min(self.life / 10, LONGEST_MARGIN)

    @property
    def is_due(self) -> bool:
        return time.time() >= self.issued + (self.life or ASSUMED_LIFE) * RENEW_AFTER


class Problem(Struct, frozen=True):
    message: str
    needs_person: bool
    at: float
    digest: str  # Of the definition that it was met with.

    @classmethod
    def now(cls, connection: Connection, message: str, *, needs_person: bool) -> "Problem":
        return cls(message, needs_person, time.time(), connection.digest)


class State(Struct, frozen=True):
    token: Token | None = None
    token_problem: Problem | None = None
    test_problem: Problem | None = None
    tested: float | None = None
    tested_digest: str = ""
    # Of two copies, the one with the later sign-in is the truth, then the one with the later
    # token. So a slow refresh never undoes a sign-in, and a note never brings a spent token back.
    order: tuple[int, int, int] = (0, 0, 0)

    @property
    def version(self) -> str:
        """Text that sorts as `order` does."""
        return "".join(f"{part:014d}" for part in self.order)

    def under(self, connection: Connection) -> "State":
        """Without what was found out about another definition, such as a wrong secret."""
        state = self
        if self.token_problem and self.token_problem.digest != connection.digest:
            state = structs.replace(state, token_problem=None)
        if self.tested and self.tested_digest != connection.digest:
            state = structs.replace(state, test_problem=None, tested=None)
        return state

    def signed_in(self, token: Token | None) -> "State":
        return State(token, order=(_after(self.order[0]), 0, 0))

    def renewed(self, token: Token) -> "State":
        order = (self.order[0], _after(self.order[1]), 0)
        return structs.replace(self, token=token, token_problem=None, order=order)

    def noting(self, **findings: object) -> "State":
        return structs.replace(self, **findings, order=(*self.order[:2], _after(self.order[2])))


def _after(milliseconds: int) -> int:
    return max(milliseconds + 1, round(time.time() * 1000))
