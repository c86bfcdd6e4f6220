"""What each tool was last like at a platform. It proves which are ours after the address moves."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from connector.database.connection import Database
from connector.database.sync_tables import synced_tools
from connector.model import RequestError

LOCK = "sync"


class Target(NamedTuple):
    platform: str
    agent: str = ""


class Record(msgspec.Struct, frozen=True):
    ids: tuple[str, ...]  # Empty while it is not known whether its creation worked.
    urls: tuple[str, ...]  # Two while it is not known whether a move worked.
    parameters: tuple[str, ...]
    definition: str  # A digest, without the address and the token.
    token: str | None  # A keyed digest. None where the user keeps the token at the vendor.
    created: float | None = None  # Until the vendor's list has shown it.


class Records:
    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def all(self) -> dict[Target, dict[str, Record]]:
        query = select(synced_tools).filter_by(workspace=self._workspace)
        found: dict[Target, dict[str, Record]] = {}
        for row in sorted(self._database.read(lambda sql: sql.execute(query).all())):
            record = msgspec.json.decode(row.record, type=Record)
            found.setdefault(Target(row.platform, row.agent), {})[row.name] = record
        return found

    def replace(self, target: Target, name: str, old: Record | None, new: Record | None) -> None:
        """A 409 unless `old` is what is stored. So two syncs never both create one tool."""
        key = {"workspace": self._workspace, **target._asdict(), "name": name}

        def write(connection: Connection) -> None:
            stored = connection.scalar(select(synced_tools.c.record).filter_by(**key))
            if (stored and msgspec.json.decode(stored, type=Record)) != old:
                raise RequestError(409, "changed", "Another sync is under way. Try again shortly.")
            connection.execute(synced_tools.delete().filter_by(**key))
            if new:
                record = msgspec.json.encode(new).decode()
                connection.execute(synced_tools.insert().values(**key, record=record))

        if old != new:
            self._database.write(write, LOCK)

    def forget(self, target: Target) -> None:
        delete = synced_tools.delete().filter_by(workspace=self._workspace, **target._asdict())
        self._database.write(lambda sql: sql.execute(delete).rowcount, LOCK)
