"""A workspace's set-up lives in SQL, and each process keeps a copy, so that no call reads SQL."""

import threading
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
        self._reloading = threading.Lock()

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
        query = select(workspaces.c.revision).where(workspaces.c.name == self.workspace)
        revision = self.database.read(lambda connection: connection.scalar(query), timeout)
        if revision == self._revision:
            return
        if not self._reloading.acquire(timeout=timeout):
            raise DatabaseUnavailable("The SQL database did not answer in time.")
        try:
            if revision != self._revision:
                for reload in self._reloaders:
                    reload()
                self._revision = revision
        finally:
            self._reloading.release()
