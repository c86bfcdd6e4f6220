"""A connection as it is defined, with its secrets filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from connector.outbound.messages import Endpoint

CONNECTION = "connection"  # Its kind of definition.


class Grant(StrEnum):
    CLIENT_CREDENTIALS = "client_credentials"
    AUTHORIZATION_CODE = "authorization_code"
    SERVICE_ACCOUNT = "service_account"


@dataclass(frozen=True, slots=True, repr=False)
class OAuth:
    grant: Grant
    token_url: str
    scope: str = ""
    token_params: Mapping[str, str] = field(default_factory=dict)
    client_id: str = ""
    client_secret: str = ""
    client_auth: str = "body"
    authorize_url: str = ""
    authorize_params: Mapping[str, str] = field(default_factory=dict)
    private_key: str = ""
    key_id: str = ""
    issuer: str = ""
    subject: str = ""
    audience: str = ""


@dataclass(frozen=True, slots=True, repr=False)
class Connection:
    name: str
    url: str  # With no slash at its end.
    endpoint: Endpoint
    trusted: bool  # It was written in a file, so it may reach private hosts.
    headers: Mapping[str, str]  # A tool's own take their place.
    auth_headers: Mapping[str, str]  # Nothing takes their place.
    auth_query: str
    oauth: OAuth | None
    test_path: str | None
    credentials: tuple[str, ...]  # To mask.
    # Whose token it needs, and for where. Tokens are kept under this, so that a changed
    # connection never finds the one that was issued before.
    identity: str
    digest: str  # Of the whole definition. Failures under another one say nothing about this.
    source: Mapping[str, Any]
    warnings: tuple[Any, ...] = ()

    @property
    def needs_consent(self) -> bool:
        return self.oauth is not None and self.oauth.grant is Grant.AUTHORIZATION_CODE
