"""Lets one press of a console button act once, however often its request arrives."""

import hmac
import time

import msgspec

from connector.model import RequestError
from connector.process import Process
from connector.redis import keys

UNDER_WAY = "under way"
KEPT_SECONDS = 300
PATIENCE = 25  # A router gives up on a request after 30 seconds.
POLL_SECONDS = 0.05
ALREADY_SENT = "This was already sent, and is not done twice. Reload the page to see how it went."


class Reply(msgspec.Struct, frozen=True):
    """How the first request was answered. It can hold a key, so it is stored encrypted."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes
    session: str


class Submission:
    def __init__(self, process: Process, content: object) -> None:
        """Requests with the same `content` are one press."""
        self._store, self._cipher = process.store, process.cipher
        secret, message = process.settings.secret_key.encode(), msgspec.json.encode(content)
        self._key = keys.SUBMISSION + hmac.new(secret, message, "sha256").hexdigest()

    def begin(self) -> Reply | None:
        """None if this request is the one to act. Otherwise, the reply of the one that did."""
        give_up = time.monotonic() + PATIENCE
        while stored := self._store.command(
            "SET", self._key, UNDER_WAY, "NX", "GET", "EX", KEPT_SECONDS
        ):
            has_ended = stored != UNDER_WAY
            reply: Reply | None = self._cipher.decrypt(stored, Reply | None) if has_ended else None
            if reply:
                return reply
            if has_ended or time.monotonic() > give_up:
                raise RequestError(409, "already_sent", ALREADY_SENT)
            time.sleep(POLL_SECONDS)
        return None

    def end(self, reply: Reply | None) -> None:
        """With None, a repeat is refused."""
        self._store.command("SET", self._key, self._cipher.encrypt(reply), "EX", KEPT_SECONDS)

    def forget(self) -> None:
        """For a request that changed nothing, so that a repeat may simply be served."""
        self._store.command("DEL", self._key)
