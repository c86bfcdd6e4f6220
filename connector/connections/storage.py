"""Connections' states, encrypted: in Redis for every process, and in SQL in case Redis is lost."""

import contextlib
import time
from collections.abc import Collection, Sequence

import sqlalchemy

from connector.connections.connection import Connection
from connector.connections.state import State
from connector.database.connection import TIMEOUT, Database, DatabaseUnavailable
from connector.database.connection_tables import connection_states as table
from connector.privacy.encryption import Cipher, WrongKey
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable

LOCK = "connections"
SCRIPT = "store_connection_state"
QUICKLY = 1.0
# A sign-in outlasts a change to its connection by so long, so that the change can be undone.
KEPT_UNUSED_SECONDS = 7 * 86400


class States:
    def __init__(self, store: RedisStore, database: Database, cipher: Cipher) -> None:
        self._store = store
        self._database = database
        self._cipher = cipher
        self._own = table.c.workspace == store.workspace

    def peek(self, connection: Connection) -> State | None:
        """From Redis alone."""
        return self._decode(self._store.command("GET", self._key(connection), timeout=QUICKLY))

    def read(self, connections: Sequence[Connection]) -> list[State]:
        """SQL is asked only for one that Redis lacks, which Redis has from then on."""
        stored = self._store.command("MGET", *map(self._key, connections)) if connections else []
        return [
            (self._decode(each) or self._restore(connection)).under(connection)
            for connection, each in zip(connections, stored, strict=True)
        ]

    def write(self, connection: Connection, state: State) -> State:
        """To Redis. Gives the state that stands, which may be a later one."""
        return self._decode(self._store.script(SCRIPT, self._input(connection, state))) or state

    def write_surely(self, connection: Connection, state: State) -> State:
        """For the only copy of a refresh token. It waits for Redis, and SQL has it meanwhile."""
        while True:
            with contextlib.suppress(RedisUnavailable):
                return self.write(connection, state)
            self.archive(connection, state)

    def archive(self, connection: Connection, state: State) -> None:
        """If SQL is away, `reconcile` makes up for it."""
        with contextlib.suppress(DatabaseUnavailable):
            self._archive(connection, state)

    def reconcile(self, connections: Sequence[Connection]) -> None:
        """Whichever store is behind is brought up to the other."""
        query = sqlalchemy.select(table.c.identity, table.c.version).where(self._own)
        rows = self._database.read(lambda sql: sql.execute(query).all())
        archived = {row.identity: row.version for row in rows}
        for connection, state in zip(connections, self.read(connections), strict=True):
            version = archived.get(connection.identity, "")
            if version < state.version:
                self._archive(connection, state)
            elif version > state.version:
                self._restore(connection)

    def forget_all_but(self, identities: Collection[str]) -> None:
        """Those that no definition has used for some days."""
        now, used = round(time.time() * 1000), table.c.identity.in_(identities)
        stale = table.c.used < now - KEPT_UNUSED_SECONDS * 1000

        def work(sql: sqlalchemy.Connection) -> Sequence[str]:
            sql.execute(table.update().where(self._own, used).values(used=now))
            return sql.scalars(
                table.delete().where(self._own, stale).returning(table.c.identity)
            ).all()

        for identity in self._database.write(work, LOCK):
            self._store.command("DEL", self._store.key(keys.CONNECTION, identity))

    def _archive(self, connection: Connection, state: State) -> None:
        row = {**self._input(connection, state), "used": round(time.time() * 1000)}
        same = (self._own, table.c.identity == connection.identity)

        def work(sql: sqlalchemy.Connection) -> None:
            if (sql.scalar(sqlalchemy.select(table.c.version).where(*same)) or "") < state.version:
                sql.execute(table.delete().where(*same))
                sql.execute(table.insert().values(workspace=self._store.workspace, **row))

        self._database.write(work, LOCK)

    def _restore(self, connection: Connection) -> State:
        same = table.c.identity == connection.identity
        query = sqlalchemy.select(table.c.record).where(self._own, same)
        try:
            seconds = TIMEOUT if connection.needs_consent else QUICKLY
            record = self._database.read(lambda sql: sql.scalar(query), seconds)
        except DatabaseUnavailable:
            if connection.needs_consent:
                raise
            record = None  # A token of any other kind is simply asked for again.
        return self.write(connection, self._decode(record) or State())

    def _key(self, connection: Connection) -> str:
        return self._store.key(keys.CONNECTION, connection.identity)

    def _input(self, connection: Connection, state: State) -> dict[str, str]:
        record = self._cipher.encrypt(state)
        return {"identity": connection.identity, "version": state.version, "record": record}

    def _decode(self, stored: str | None) -> State | None:
        try:
            return self._cipher.decrypt(stored.rpartition(" ")[2], State) if stored else None
        except WrongKey:
            return None  # A change of key rewrites only the copy in SQL.
