"""Reads the real values that Redis keeps, encrypted, for a call in progress."""

from collections.abc import Iterable
from typing import Any

from connector.privacy.encryption import Cipher
from connector.redis import keys
from connector.redis.connection import RedisStore, fields_of
from connector.runs.record import decrypt_variables


class CallState:
    def __init__(self, store: RedisStore, cipher: Cipher) -> None:
        self._store = store
        self._cipher = cipher

    def variables(self, ledger: str, timeout: float) -> dict[str, Any]:
        return decrypt_variables(self.encrypted_variables(ledger, timeout), self._cipher)

    def encrypted_variables(self, ledger: str, timeout: float) -> dict[str, str]:
        key = self._store.key(keys.VARIABLES, ledger)
        return fields_of(self._store.command("HGETALL", key, timeout=timeout))

    def has_any(self, ledger: str, fingerprints: Iterable[str], timeout: float) -> bool:
        key = self._store.key(keys.LEDGER, ledger)
        return any(self._store.command("HMGET", key, *fingerprints, timeout=timeout))

    def dialled_number(self, ledger: str, timeout: float) -> str | None:
        key = self._store.key(keys.LEDGER, ledger)
        number: str | None = self._store.command("HGET", key, "dialled", timeout=timeout)
        return number

    def control_url(self, ledger: str) -> str | None:
        stored = self._store.command("HGET", self._store.key(keys.LEDGER, ledger), "control")
        return str(self._cipher.decrypt(stored)) if stored else None

    def secrets(self, ledgers: Iterable[str], timeout: float) -> list[str]:
        """What was sensitive in the call's tool requests, or in the variables of its dial."""
        commands = [("HVALS", self._store.key(keys.CALL_SECRETS, ledger)) for ledger in ledgers]
        stored = [token for tokens in self._store.commands(commands, timeout) for token in tokens]
        return [secret for token in stored for secret in self._cipher.decrypt(token, list[str])]
