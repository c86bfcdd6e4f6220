"""Checks tokens and vendor signatures, in constant time and on the bytes as they came."""

import hashlib
import hmac
import time
from collections.abc import Iterable, Mapping, Sequence

from connector.model import RequestError

REPLAY_WINDOW = 300


def refusal(message: str) -> RequestError:
    return RequestError(401, "unauthorized", message)


def matches(offered: str, expected: Iterable[str]) -> bool:
    presented = offered.encode(errors="replace")
    found = False
    for value in expected:
        found |= hmac.compare_digest(presented, value.encode())
    return found and bool(offered)


def presents_token(headers: Mapping[str, str], tokens: Sequence[str]) -> bool:
    """Whether `Authorization`, with or without `Bearer`, or `X-API-Key` holds one of the tokens."""
    authorization = headers.get("Authorization", "").strip()
    scheme, _, bearer = authorization.partition(" ")
    if matches(bearer.strip() if scheme.lower() == "bearer" else authorization, tokens):
        return True
    return matches(headers.get("X-API-Key", "").strip(), tokens)


def require_token(headers: Mapping[str, str], tokens: Sequence[str], setting: str) -> None:
    require_secrets(tokens, setting)
    if presents_token(headers, tokens):
        return
    fault = "wrong" if "Authorization" in headers or "X-API-Key" in headers else "missing"
    raise refusal(
        f"The token is {fault}. Send {setting} as `Authorization: Bearer <token>` "
        "or as `X-API-Key: <token>`."
    )


def require_secrets(secrets: Sequence[str], setting: str) -> None:
    if not secrets:
        raise refusal(f"{setting} is not set, so this request cannot be checked.")


def require_header(headers: Mapping[str, str], name: str) -> str:
    value = headers.get(name, "").strip()
    if not value:
        raise refusal(f"The {name} header is missing.")
    return value


def require_signature(
    signatures: Iterable[str],
    signed: Sequence[bytes],
    secrets: Sequence[str],
    setting: str,
    *,
    sent_at: float,
    oldest: int = REPLAY_WINDOW,
) -> None:
    """Pass if any signature is the hex HMAC-SHA256 of the `signed` parts under any secret."""
    expected = [digest(secret, signed) for secret in secrets]
    if not any(matches(signature.strip(), expected) for signature in signatures):
        raise refusal(f"The signature does not match. Check {setting}.")
    age = time.time() - sent_at
    limit = oldest if age > 0 else REPLAY_WINDOW
    if abs(age) > limit:
        raise refusal(
            f"The signature is right, but its timestamp is {abs(age):.0f} seconds "
            f"{'old' if age > 0 else 'ahead'} and the limit is {limit}. "
            "The request is a replay, or a clock is wrong."
        )


def digest(secret: str, parts: Sequence[bytes]) -> str:
    mac = hmac.new(secret.encode(), digestmod=hashlib.sha256)
    for part in parts:
        mac.update(part)
    return mac.hexdigest()
