"""The definitions that were saved through the console or the API. SQL holds them, encrypted."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from connector.database.tables import definitions
from connector.privacy.encryption import Cipher
from connector.tools.tool import Origin
from connector.workspaces.configuration import Configuration

KIND = "tool"


class Saved(NamedTuple):
    origin: Origin
    source: dict[str, Any]


class SavedDefinitions:
    def __init__(self, configuration: Configuration, cipher: Cipher) -> None:
        self._configuration = configuration
        self._cipher = cipher
        self._ours = (
            definitions.c.workspace == configuration.workspace,
            definitions.c.kind == KIND,
        )

    def all(self) -> dict[str, Saved]:
        return self._read()

    def get(self, name: str) -> Saved | None:
        """Also one that no longer builds, and so is absent from the catalog."""
        return self._read(definitions.c.name == name).get(name) if name.isprintable() else None

    def put(self, name: str, saved: Saved) -> None:
        row = {
            "workspace": self._configuration.workspace,
            "kind": KIND,
            "name": name,
            "origin": saved.origin.value,
            "source": self._cipher.encrypt(saved.source),
        }

        def replace(connection: Connection) -> None:
            self._delete(connection, name)
            connection.execute(definitions.insert(), row)

        self._configuration.change(replace)

    def delete(self, name: str) -> None:
        self._configuration.change(lambda connection: self._delete(connection, name))

    def _delete(self, connection: Connection, name: str) -> None:
        connection.execute(definitions.delete().where(*self._ours, definitions.c.name == name))

    def _read(self, *conditions: Any) -> dict[str, Saved]:
        query = select(definitions).where(*self._ours, *conditions)
        rows = self._configuration.database.read(lambda sql: sql.execute(query).all())
        return {
            row.name: Saved(Origin(row.origin), self._cipher.decrypt(row.source)) for row in rows
        }
