"""Every setting, limit and default, read from the environment once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environs
import phonenumbers
from marshmallow import validate

KIB = 1024
MIB = 1024 * KIB

MAX_REQUEST_BYTES = 10 * MIB
MAX_ARGUMENT_BYTES = 256 * KIB
MAX_NESTING = 32
MAX_UPSTREAM_BYTES = 5 * MIB
# Between garbage collections. At the default, a batch or a crowd is walked again and again.
YOUNG_OBJECTS = 50_000
MAX_STORED_RESULT_BYTES = 64 * KIB
MAX_TRANSCRIPT_BYTES = 64 * KIB
MAX_CALL_FIELDS_BYTES = 16 * KIB  # Of a call's variables as shown, and of its extracted fields.
MAX_SPOKEN_CHARACTERS = 8000
MAX_REQUESTS_PER_CALL = 200
LOOPING_REQUESTS = 15  # This many for one tool put a warning on the call.
MAX_DEADLINE = 25.0
USUAL_MAX_CALLS = 5

IDEMPOTENCY_SECONDS = 48 * 3600
LATE_REPORT_SECONDS = 48 * 3600  # How long after a call its platform may still report on it.
LINGER_SECONDS = 10  # How long a finished record stays in Redis once SQL has it.

SECRET_NAMES = (
    "CONNECTOR_TOOL_TOKEN",
    "CONNECTOR_API_KEY",
    "CONNECTOR_ADMIN_PASSWORD",
    "CONNECTOR_SECRET_KEY",
    "CONNECTOR_ENCRYPTION_KEY",
)
DEFAULT_WORKSPACE = "default"
VENDORS = {
    "flowbot": "FlowbotAI",
    "ultravox": "Ultravox",
    "livehub": "Live Hub",
    "vapi": "Vapi",
    "retell": "Retell",
    "elevenlabs": "ElevenLabs",
}


class SettingsError(Exception):
    """A setting is missing or wrong. The message names it and the mend."""


@dataclass(frozen=True, slots=True)
class Account:
    """The operator's account with one voice platform."""

    api_key: str | None = field(default=None, repr=False)
    api_url: str | None = None  # None stands for the vendor's own address.
    webhook_secrets: tuple[str, ...] = field(default=(), repr=False)
    max_calls: int = USUAL_MAX_CALLS  # A held call waits while this many of the key's are live.


@dataclass(slots=True)
class LearnedUrl:
    """The address at which the operator last reached this host. It alone changes while running."""

    url: str | None = None


@dataclass(frozen=True, slots=True)
class Settings:
    """As read, they are the process's and the default workspace's. See `Profile.settings`."""

    workspace: str = DEFAULT_WORKSPACE
    paused: bool = False
    port: int = 8000
    redis_url: str | None = field(default=None, repr=False)
    redis_tls_verify: bool = True
    database_url: str | None = field(default=None, repr=False)
    home: Path = Path(".connector")
    public_url: str | None = None
    learned: LearnedUrl = field(default_factory=LearnedUrl)
    tool_paths: tuple[Path, ...] = (Path("tools"),)
    tool_tokens: tuple[str, ...] = field(default=(), repr=False)
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    metrics_tokens: tuple[str, ...] = field(default=(), repr=False)
    admin_password: str = field(default="", repr=False)
    secret_key: str = field(default="", repr=False)
    encryption_keys: tuple[str, ...] = field(default=(), repr=False)
    timezone: str = "UTC"
    region: str = "US"
    allow_hosts: tuple[str, ...] = ()
    tool_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    accounts: Mapping[str, Account] = field(default_factory=dict)
    history_days: float = 30
    history_mb: float = 2000
    call_idle_seconds: float = 3600
    call_poll_seconds: float = 30
    call_analysis_seconds: float = 120
    unknown_dial_seconds: float = 900
    unheard_seconds: float = 60
    max_waiting: int = 4000
    python_mb: float = 300
    live_slots: int = 128
    background_slots: int = 256
    delivery_slots: int = 256

    @property
    def known_url(self) -> str | None:
        return self.public_url or self.learned.url

    @property
    def root_url(self) -> str:
        """Where others reach this host; loopback until a public URL is known."""
        return self.known_url or f"http://127.0.0.1:{self.port}"

    @property
    def base_url(self) -> str:
        """Where others reach this workspace."""
        is_default = self.workspace == DEFAULT_WORKSPACE
        return self.root_url if is_default else f"{self.root_url}/w/{self.workspace}"

    def account(self, platform: str) -> Account:
        return self.accounts.get(platform) or Account()

    @property
    def secrets(self) -> dict[str, tuple[str, ...]]:
        """The values of each of `SECRET_NAMES`. One that is being rotated has several."""
        single = [(value,) if value else () for value in (self.admin_password, self.secret_key)]
        values = (self.tool_tokens, self.api_keys, *single, self.encryption_keys)
        return dict(zip(SECRET_NAMES, values, strict=True))

    def require_secrets(self) -> None:
        needed = {"REDIS_URL": self.redis_url, "DATABASE_URL": self.database_url, **self.secrets}
        if missing := [name for name, value in needed.items() if not value]:
            raise SettingsError(
                f"Not set: {', '.join(missing)}. Give each secret a long random value "
                "(`openssl rand -hex 32`) and each URL the address of its store, or run "
                "`connector serve`, which makes its own."
            )
        if set(self.tool_tokens) & set(self.api_keys):
            raise SettingsError(
                "CONNECTOR_TOOL_TOKEN and CONNECTOR_API_KEY share a value, which would let a voice "
                "platform use the API. Give each its own."
            )
        if any(set(self.metrics_tokens) & set(values) for values in self.secrets.values()):
            raise SettingsError(
                "CONNECTOR_METRICS_TOKEN shares a value with another secret. Give it its own."
            )


def load_settings() -> Settings:
    try:
        return _read(environs.Env())
    except environs.EnvError as error:
        raise SettingsError(str(error)) from None


def _read(env: environs.Env) -> Settings:
    default = Settings()
    positive = validate.Range(min=0, min_inclusive=False)

    def number(name: str, fallback: float) -> float:
        return env.float(f"CONNECTOR_{name}", fallback, validate=positive)

    def count(name: str, fallback: int) -> int:
        return env.int(f"CONNECTOR_{name}", fallback, validate=positive)

    return Settings(
        port=env.int("PORT", default.port, validate=validate.Range(1, 65535)),
        redis_url=_url("REDIS_URL", "redis", "rediss", "unix"),
        redis_tls_verify=env.bool("REDIS_TLS_VERIFY", default.redis_tls_verify),
        database_url=_url("DATABASE_URL", "postgresql", "postgres", "sqlite"),
        home=Path(_text("CONNECTOR_HOME") or default.home),
        public_url=_url("CONNECTOR_PUBLIC_URL", "https", "http"),
        tool_paths=tuple(map(Path, _items("CONNECTOR_TOOLS"))) or default.tool_paths,
        tool_tokens=_items("CONNECTOR_TOOL_TOKEN"),
        api_keys=_items("CONNECTOR_API_KEY"),
        metrics_tokens=_items("CONNECTOR_METRICS_TOKEN"),
        admin_password=_text("CONNECTOR_ADMIN_PASSWORD"),
        secret_key=_text("CONNECTOR_SECRET_KEY"),
        encryption_keys=_items("CONNECTOR_ENCRYPTION_KEY"),
        timezone=_timezone(_text("CONNECTOR_TIMEZONE") or default.timezone),
        region=_region(_text("CONNECTOR_REGION").upper() or default.region),
        allow_hosts=_items("CONNECTOR_ALLOW_HOSTS"),
        tool_secrets={
            name.removeprefix("TOOL_SECRET_"): _text(name)
            for name in os.environ
            if name.startswith("TOOL_SECRET_")
        },
        accounts={vendor: _account(env, vendor.upper()) for vendor in VENDORS},
        history_days=number("HISTORY_DAYS", default.history_days),
        history_mb=number("HISTORY_MB", default.history_mb),
        call_idle_seconds=number("CALL_IDLE_SECONDS", default.call_idle_seconds),
        call_poll_seconds=number("CALL_POLL_SECONDS", default.call_poll_seconds),
        call_analysis_seconds=number("CALL_ANALYSIS_SECONDS", default.call_analysis_seconds),
        unknown_dial_seconds=number("UNKNOWN_DIAL_SECONDS", default.unknown_dial_seconds),
        unheard_seconds=number("UNHEARD_SECONDS", default.unheard_seconds),
        max_waiting=count("MAX_WAITING", default.max_waiting),
        python_mb=number("PYTHON_MB", default.python_mb),
        live_slots=count("LIVE_SLOTS", default.live_slots),
        background_slots=count("BACKGROUND_SLOTS", default.background_slots),
        delivery_slots=count("DELIVERY_SLOTS", default.delivery_slots),
    )


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _items(name: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in _text(name).split(",") if item.strip())


def _url(name: str, *schemes: str) -> str | None:
    url = _text(name).rstrip("/")
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018  Reading it checks it.
    except ValueError:
        raise SettingsError(
            f"{name} is not a valid URL. Check its port, and percent-encode its password."
        ) from None
    if url and parts.scheme not in schemes:
        raise SettingsError(f"{name} must start with {' or '.join(f'{s}://' for s in schemes)}.")
    return url or None


def _account(env: environs.Env, prefix: str) -> Account:
    return Account(
        api_key=_text(f"{prefix}_API_KEY") or None,
        api_url=_url(f"{prefix}_API_URL", "https", "http"),
        webhook_secrets=_items(f"{prefix}_WEBHOOK_SECRET"),
        max_calls=env.int(f"{prefix}_MAX_CALLS", USUAL_MAX_CALLS, validate=validate.Range(min=1)),
    )


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise SettingsError(
            f"CONNECTOR_TIMEZONE is {name!r}. Use an IANA name such as America/Chicago."
        ) from None


def _region(code: str) -> str:
    if code not in phonenumbers.SUPPORTED_REGIONS:
        raise SettingsError(f"CONNECTOR_REGION is {code!r}. Use a country code such as US or GB.")
    return code
