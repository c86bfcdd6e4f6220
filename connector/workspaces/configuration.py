"""A workspace's set-up lives in SQL, and each process keeps a copy, so that no call reads SQL."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection, select

from connector.database.connection import TIMEOUT, Database, DatabaseUnavailable
from connector.database.tables import workspaces

Value = TypeVar("Value")


class Configuration:
    """Every change raises the workspace's `revision`, which tells the other processes to reload."""

    def __init__(self, database: Database, workspace: str) -> None:
        self.database = database
        self.workspace = workspace
        self._revision: int | None = None
        self._reloaders: list[Callable[[], None]] = []
        self._refreshing = threading.Lock()
        self._current_at = -math.inf

    def on_change(self, reload: Callable[[], None]) -> None:
        self._reloaders.append(reload)

    def change(self, work: Callable[[Connection], Value], lock: str = "configuration") -> Value:
        """Changes go one at a time, so `work` can check what it is about to replace."""
        raise_revision = (
            workspaces.update()
            .where(workspaces.c.name == self.workspace)
            .values(revision=workspaces.c.revision + 1)
        )

        def changed(connection: Connection) -> Value:
            connection.execute(raise_revision)
            return work(connection)

        value = self.database.write(changed, lock)
        self.refresh()
        return value

    def refresh(self, timeout: float = TIMEOUT) -> None:
        """Take in every change made before now. Callers that come together share one query."""
        asked = time.monotonic()
        if not self._refreshing.acquire(timeout=timeout):
            raise DatabaseUnavailable("The SQL database did not answer in time.")
        try:
            if self._current_at <= asked:
                self._reload(asked + timeout)
        finally:
            self._refreshing.release()

    def _reload(self, give_up: float) -> None:
        started = time.monotonic()
        query = select(workspaces.c.revision).where(workspaces.c.name == self.workspace)
        revision = self.database.read(lambda sql: sql.scalar(query), max(give_up - started, 0.01))
        if revision != self._revision:
            for reload in self._reloaders:
                reload()
        self._revision, self._current_at = revision, started
