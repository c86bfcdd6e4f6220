"""The folder in which `connector serve` keeps its data, its secrets and its current settings."""

import contextlib
import fcntl
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec
from dotenv import dotenv_values

from connector.settings import SECRET_NAMES, VENDORS, Settings, SettingsError

PLATFORM_SETTINGS = tuple(f"{name.upper()}_" for name in VENDORS)
SHARED_SETTINGS = ("CONNECTOR_", "TOOL_SECRET_", "REDIS_", "DATABASE_URL", *PLATFORM_SETTINGS)
ENCRYPTION_KEY = "CONNECTOR_ENCRYPTION_KEY"


def is_locked(path: Path) -> bool:
    """A lock ends with its process, however that ends, so it cannot go stale as a file does."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False


def is_set(name: str) -> bool:
    return bool(os.environ.get(name, "").strip())


def fill_environment(values: Mapping[str, str]) -> None:
    """What the user has set stands."""
    os.environ.update({name: value for name, value in values.items() if not is_set(name)})


def new_secrets() -> dict[str, str]:
    return {name: secrets.token_hex(24) for name in SECRET_NAMES if not is_set(name)}


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.secrets_file = self.folder / "secrets.env"
        self.redis_folder = self.folder / "redis"
        self.database_url = f"sqlite:///{quote(str(self.folder))}/connector.sqlite"
        self._lock_file = self.folder / "lock"
        self._serving_file = self.folder / "serving.json"

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("CONNECTOR_HOME", "").strip() or Settings().home))

    def create(self) -> None:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            # A folder that holds other things is not ours to close. Each file is private anyway.
            if self.folder.name == Settings().home.name or not any(self.folder.iterdir()):
                self.folder.chmod(0o700)
                (self.folder / ".gitignore").write_text("*\n")
        except OSError as error:
            raise SettingsError(
                f"{self.folder} cannot be used as a folder: {error.strerror}. Set CONNECTOR_HOME."
            ) from None

    def pid_file(self, child: str) -> Path:
        return self.folder / f"{child}.pid"

    def try_lock(self, stack: contextlib.ExitStack) -> bool:
        """Take the folder until `stack` closes. False while another process has it."""
        file = self._lock_file.open("w")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return False
        stack.enter_context(file)
        return True

    def secrets(self) -> dict[str, str]:
        stored = dotenv_values(self.secrets_file, interpolate=False, encoding="utf-8-sig")
        return {name: value for name, value in stored.items() if value and name in SECRET_NAMES}

    def keep_secrets(self, made: Mapping[str, str]) -> None:
        if made:
            lines = (f"{name}={_quoted(value)}\n".encode() for name, value in made.items())
            kept = self.secrets_file.read_bytes() if self.secrets_file.exists() else b""
            for name in made:  # An earlier value stays as a comment, since old backups need it.
                line = rf"(?m)^(?=[ \t]*(?:export +)?{name}[ \t]*=)".encode()
                kept = re.sub(line, b"# Earlier: ", kept)
            text = b"".join([kept.rstrip() + b"\n" if kept.strip() else b"", *lines])
            _write_private(self.secrets_file, text)

    def follow_key_change(self, keys: Sequence[str]) -> None:
        """When the file's encryption key is changed from outside, as `new,old`, it must follow.

        Otherwise the key that it holds would open neither the database nor a later backup.
        """
        kept = [key.strip() for key in self.secrets().get(ENCRYPTION_KEY, "").split(",")]
        if kept != list(keys) and set(kept) & set(keys):
            self.keep_secrets({ENCRYPTION_KEY: ",".join(keys)})

    @contextlib.contextmanager
    def serving(self, settings: Settings) -> Iterator[None]:
        """Share this process's settings with the commands that are run beside it."""
        shared = {
            name: value for name, value in os.environ.items() if name.startswith(SHARED_SETTINGS)
        }
        shared["PORT"] = str(settings.port)
        shared["CONNECTOR_HOME"] = str(self.folder)
        shared["CONNECTOR_TOOLS"] = "\0".join(
            str(path.absolute()) for path in settings.tool_paths if path.exists()
        )
        as_bytes = {name: os.fsencode(value) for name, value in shared.items()}
        _write_private(self._serving_file, msgspec.json.encode(as_bytes))
        try:
            yield
        finally:
            self.forget_serving()

    def forget_serving(self) -> None:
        self._serving_file.unlink(missing_ok=True)

    def adopt_settings(self) -> bool:
        """Fill the environment in from this folder. True if there is then a Redis to go to."""
        served = self._served_with()
        if is_set("REDIS_URL") and served.get("REDIS_URL") != os.environ["REDIS_URL"]:
            return True  # The user means another deployment.
        fill_environment(served or self.secrets())
        return is_set("REDIS_URL")

    def _served_with(self) -> dict[str, str]:
        """The settings of the running `connector serve`, or of the processes that it left."""
        if not (is_locked(self._lock_file) or is_locked(self.pid_file("web"))):
            return {}
        try:
            shared = msgspec.json.decode(self._serving_file.read_bytes(), type=dict[str, bytes])
        except FileNotFoundError:
            return {}
        served = {name: os.fsdecode(value) for name, value in shared.items()}
        # Relative again, since a comma in the name of a folder above would split the list.
        paths = filter(None, served["CONNECTOR_TOOLS"].split("\0"))
        return served | {"CONNECTOR_TOOLS": ",".join(map(os.path.relpath, paths))}


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w,-]+", value):
        return value
    return "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"


def _write_private(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
