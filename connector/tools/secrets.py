"""Lets a Python tool read the secrets of the workspace that it is running for."""

from collections.abc import Mapping
from contextvars import ContextVar

current_secrets: ContextVar[Mapping[str, str]] = ContextVar("secrets")


def secret(name: str) -> str:
    """Call it inside the tool's function: a secret may change while the host runs."""
    secrets = current_secrets.get(None)
    if secrets is None:
        raise LookupError("Call secret() inside a tool's function, on its own thread.")
    if not secrets.get(name):
        raise LookupError(f"The secret {name} is not set in this workspace.")
    return secrets[name]
