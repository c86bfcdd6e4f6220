"""What one workspace has of its own: its credentials, its place in the world, and its secrets."""

import hmac
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from connector.settings import DEFAULT_WORKSPACE, VENDORS, Account, Settings


class Token(msgspec.Struct, frozen=True, omit_defaults=True):
    value: str
    expires: float | None = None  # Seconds since the epoch. Set once a newer one replaces it.

    @classmethod
    def new(cls) -> "Token":
        return cls(secrets.token_hex(24))

    @property
    def works(self) -> bool:
        return not self.expires or self.expires > time.time()


class PlatformKeys(msgspec.Struct, frozen=True, omit_defaults=True):
    api_key: str | None = None
    webhook_secrets: tuple[str, ...] = ()


class Profile(msgspec.Struct, frozen=True, omit_defaults=True):
    """It is stored whole, encrypted. Where a value is None, the deployment's setting holds."""

    salt: str = ""  # Tells this workspace from an earlier one of the same name.
    paused: bool = False
    removed: float | None = None  # When. Such a profile holds nothing else: see `Registry.remove`.
    timezone: str | None = None
    region: str | None = None
    history_days: float | None = None
    allow_hosts: tuple[str, ...] = ()
    tool_tokens: tuple[Token, ...] = ()  # Newest first.
    api_keys: tuple[Token, ...] = ()
    secrets: Mapping[str, str] = {}
    accounts: Mapping[str, PlatformKeys] = {}

    @property
    def next_expiry(self) -> float:
        """When `settings` will next give something else."""
        times = (token.expires or 0 for token in (*self.tool_tokens, *self.api_keys))
        return min((expires for expires in times if expires > time.time()), default=float("inf"))

    def settings(self, name: str, deployment: Settings) -> Settings:
        """The settings that this workspace's parts are built with.

        The environment's credentials, secrets and allowed hosts serve `default` alone, where they
        win over stored ones.
        """
        given = deployment if name == DEFAULT_WORKSPACE else Settings()
        return replace(
            deployment,
            workspace=name,
            paused=self.paused,
            timezone=self.timezone or deployment.timezone,
            region=self.region or deployment.region,
            history_days=self.history_days or deployment.history_days,
            allow_hosts=(*given.allow_hosts, *self.allow_hosts),
            tool_tokens=(*given.tool_tokens, *_valid(self.tool_tokens)),
            api_keys=(*given.api_keys, *_valid(self.api_keys)),
            tool_secrets={**self.secrets, **given.tool_secrets},
            accounts={vendor: self._account(vendor, given, deployment) for vendor in VENDORS},
            # Whatever is signed or fingerprinted with it then holds in this workspace alone.
            secret_key=given.secret_key or _derived(deployment.secret_key, f"{name} {self.salt}"),
        )

    def _account(self, vendor: str, given: Settings, deployment: Settings) -> Account:
        stored, from_environment = self.accounts.get(vendor, PlatformKeys()), given.account(vendor)
        return Account(
            from_environment.api_key or stored.api_key,
            deployment.account(vendor).api_url,
            from_environment.webhook_secrets or stored.webhook_secrets,
            deployment.account(vendor).max_calls,
        )


def _valid(tokens: tuple[Token, ...]) -> list[str]:
    return [token.value for token in tokens if token.works]


def _derived(key: str, purpose: str) -> str:
    return hmac.new(key.encode(), purpose.encode(), "sha256").hexdigest()
