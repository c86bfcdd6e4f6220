"""Learns the host's public address, on platforms that give it out only after a deployment."""

import contextlib
import ipaddress
from urllib.parse import urlsplit

from sqlalchemy import select

from connector.database.connection import DatabaseUnavailable
from connector.database.tables import deployment
from connector.logs import log
from connector.settings import DEFAULT_WORKSPACE, Settings
from connector.workspaces.configuration import Configuration

PRIVATE_ENDINGS = (".local", ".localhost", ".localdomain", ".internal", ".lan", ".svc")


class PublicAddress:
    def __init__(self, configuration: Configuration, settings: Settings) -> None:
        self._configuration = configuration
        self._settings = settings
        configuration.on_change(self._reload)

    def learn(self, url: str, *, from_browser: bool = False) -> None:
        """Only for an address that came with the API key or the console's password.

        A proxy can rewrite `Host`, so that header serves only while no address is known. The
        `Origin` of a sign-in is what the person's browser really opened, and replaces it.
        """
        known = self._settings.known_url
        if self._settings.public_url or url == known or (known and not from_browser):
            return
        # Another workspace's key is a client's, who must not choose everyone's address.
        if not (_could_be_public(url) and self._settings.workspace == DEFAULT_WORKSPACE):
            return
        update = deployment.update().values(public_url=url)
        if not from_browser:
            update = update.where(deployment.c.public_url.is_(None))
        with contextlib.suppress(DatabaseUnavailable):  # The next request will bring it again.
            self._configuration.change(lambda connection: connection.execute(update).rowcount)
            log("public_url.learned", url=self._settings.known_url)

    def _reload(self) -> None:
        query = select(deployment.c.public_url)
        read = self._configuration.database.read
        self._settings.learned.url = read(lambda connection: connection.scalar(query))


def _could_be_public(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    name = (parts.hostname or "").rstrip(".")
    with contextlib.suppress(ValueError):
        return parts.scheme == "https" and ipaddress.ip_address(name).is_global
    return parts.scheme == "https" and "." in name and not name.endswith(PRIVATE_ENDINGS)
