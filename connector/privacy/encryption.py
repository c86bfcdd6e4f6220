"""Encrypts the real secrets that must rest in Redis or SQL."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken, MultiFernet


class WrongKey(Exception):
    """A value was encrypted with a key that this process does not have."""


class Cipher:
    """The first key encrypts. Any of them decrypts, which is how a key is rotated."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        self._fernet = MultiFernet([_fernet(key) for key in keys])

    @property
    def newest(self) -> "Cipher":
        return Cipher(self._keys[:1])

    def encrypt(self, value: object) -> str:
        """Takes anything that can be written as JSON."""
        return self._fernet.encrypt(msgspec.json.encode(value)).decode()

    def decrypt(self, token: str, kind: Any = Any) -> Any:
        try:
            return msgspec.json.decode(self._fernet.decrypt(token), type=kind)
        except InvalidToken:
            raise WrongKey("It was encrypted with another CONNECTOR_ENCRYPTION_KEY.") from None

    def can_decrypt(self, token: str) -> bool:
        try:
            self._fernet.decrypt(token)
        except InvalidToken:
            return False
        return True

    def rotate(self, token: str) -> str:
        return self._fernet.rotate(token).decode()


def _fernet(key: str) -> Fernet:
    # The key is long random text and not a password, so one hash makes it the right length.
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
