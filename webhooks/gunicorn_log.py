"""Gunicorn's own log, in the host's format."""

from typing import Any

from gunicorn.glogging import Logger

from connector.logs import LibraryHandler


class JsonLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = [LibraryHandler()]

    def access(self, *request: Any) -> None:
        """Heroku turns this on. Paths and queries hold callback tokens and callers' details."""
