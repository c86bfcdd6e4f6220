"""The definitions that were saved through the console, the API or `apply`, and their revisions.

SQL holds them encrypted, because a key may be typed into one.
"""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, false, func, select

from connector.database.tables import definitions
from connector.database.workspace_tables import revisions
from connector.model import RequestError
from connector.privacy.encryption import Cipher
from connector.workspaces.configuration import Configuration
from connector.workspaces.names import TOOL as TOOL
from connector.workspaces.names import Key as Key

LAST_NUMBER = 2**31 - 1


class Saved(NamedTuple):
    origin: str  # Who saved it: "console" or "api".
    source: dict[str, Any]


class Revision(NamedTuple):
    key: Key
    number: int
    created: int
    author: str
    saved: Saved | None  # None where the definition was deleted.

    @property
    def change(self) -> str:
        return "deleted" if self.saved is None else "added" if self.number == 1 else "changed"


Changes = Mapping[Key, Saved | None]  # None deletes.


class Outdated(RequestError):
    def __init__(self, key: Key) -> None:
        message = f"The {key.kind} {key.name} was changed meanwhile. Nothing was saved."
        super().__init__(409, "changed", message)


class SavedDefinitions:
    def __init__(self, configuration: Configuration, cipher: Cipher) -> None:
        self._configuration = configuration
        self._cipher = cipher
        self._workspace = configuration.workspace

    def all(self) -> dict[Key, Saved]:
        return self._configuration.database.read(self._current)

    def get(self, key: Key) -> Saved | None:
        """Also one that no longer builds, and so is absent from the catalog."""
        conditions = self._is(definitions, key)
        return self._configuration.database.read(lambda sql: self._current(sql, *conditions)).get(
            key
        )

    def save(
        self,
        changes: Changes,
        author: str,
        expected: Changes | None = None,
        *,
        whole: Mapping[Key, Saved] | None = None,
    ) -> None:
        """All or none, unchecked. Each that differs from what is stored becomes a revision.

        `expected` is what the caller saw of some definitions, and `whole` of all. If any of it has
        changed since, this is a 409.
        """

        def write(connection: Connection) -> None:
            current = self._current(connection)
            require_as_expected(current, expected or {})
            if whole is not None:
                require_as_expected(current, dict.fromkeys(current) | dict(whole))
            for key, saved in changes.items():
                if not is_same(current.get(key), saved):
                    self._replace(connection, key, current.get(key), saved, author)

        self._configuration.change(write)

    def revisions(self, key: Key | None = None, limit: int = 200, skip: int = 0) -> list[Revision]:
        """Of one definition, or of all. Newest first."""
        columns = revisions.c
        if key is None:
            newest = (columns.created.desc(), columns.kind, columns.name, columns.number.desc())
            query = select(revisions).where(columns.workspace == self._workspace).order_by(*newest)
        else:
            query = select(revisions).where(*self._is(revisions, key))
            query = query.order_by(columns.number.desc())
        return self._revisions(query.limit(limit).offset(skip))

    def revision(self, key: Key, number: int) -> Revision:
        query = select(revisions).where(*self._is(revisions, key), revisions.c.number == number)
        if 0 < number <= LAST_NUMBER and (found := self._revisions(query)):
            return found[0]
        message = f"The {key.kind[:80]} {key.name[:80]!r} has no revision {number}."
        raise RequestError(404, "not_found", message)

    def _revisions(self, query: Any) -> list[Revision]:
        rows = self._configuration.database.read(lambda sql: sql.execute(query).all())
        return [
            Revision(
                Key(row.kind, row.name),
                row.number,
                row.created,
                row.author,
                row.source and self._saved(row),
            )
            for row in rows
        ]

    def _replace(
        self, connection: Connection, key: Key, old: Saved | None, new: Saved | None, author: str
    ) -> None:
        number = connection.scalar(
            select(func.max(revisions.c.number)).where(*self._is(revisions, key))
        )
        # What an earlier release saved has no revision yet, and must not be lost to the first edit.
        entries = [(old, "an earlier release")] if old and not number else []
        for saved, by in (*entries, (new, author)):
            number = (number or 0) + 1
            facts = {"number": number, "created": round(time.time() * 1000), "author": by}
            connection.execute(revisions.insert().values(**self._row(key, saved), **facts))
        connection.execute(definitions.delete().where(*self._is(definitions, key)))
        if new:
            connection.execute(definitions.insert().values(self._row(key, new)))

    def _row(self, key: Key, saved: Saved | None) -> dict[str, Any]:
        return {
            "workspace": self._workspace,
            **key._asdict(),
            "origin": saved and str(saved.origin),
            "source": saved and self._cipher.encrypt(saved.source),
        }

    def _is(self, table: Any, key: Key) -> list[Any]:
        columns = table.c
        if not f"{key.kind}{key.name}".isprintable():  # PostgreSQL would refuse the query.
            return [false()]
        return [
            columns.workspace == self._workspace,
            columns.kind == key.kind,
            columns.name == key.name,
        ]

    def _current(self, connection: Connection, *conditions: Any) -> dict[Key, Saved]:
        query = select(definitions).where(definitions.c.workspace == self._workspace, *conditions)
        return {Key(row.kind, row.name): self._saved(row) for row in connection.execute(query)}

    def _saved(self, row: Any) -> Saved:
        return Saved(row.origin, self._cipher.decrypt(row.source))


def require_as_expected(current: Mapping[Key, Saved], expected: Changes) -> None:
    for key, saved in expected.items():
        if not is_same(current.get(key), saved):
            raise Outdated(key)


def is_same(old: Saved | None, new: Saved | None) -> bool:
    """As JSON, where the order of parameters counts, and `1` is not `true`."""
    return msgspec.json.encode(old) == msgspec.json.encode(new)
