"""Learns the host's public address, on platforms that give it out only after a deployment."""

from connector.logs import log
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.settings import Settings


class PublicAddress:
    def __init__(self, store: RedisStore, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def learn(self, url: str) -> None:
        """Only for an address that came with the API key or the console's login."""
        if not self._settings.public_url and url != self._settings.learned.url:
            self._store.command("SET", keys.PUBLIC_URL, url)
            self._settings.learned.url = url
            log("public_url.learned", url=url)

    def refresh(self) -> None:
        if not self._settings.public_url:
            self._settings.learned.url = self._store.command("GET", keys.PUBLIC_URL)
