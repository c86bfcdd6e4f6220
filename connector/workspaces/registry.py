"""The workspaces that exist, and their profiles, in SQL."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, select

from connector.database.connection import TIMEOUT, Database
from connector.database.tables import workspaces
from connector.database.workspace_tables import memberships, profiles
from connector.model import RequestError
from connector.privacy.encryption import Cipher
from connector.settings import DEFAULT_WORKSPACE
from connector.workspaces.configuration import CONFIGURATION_LOCK, raise_revision
from connector.workspaces.names import NAME as NAME
from connector.workspaces.profile import Profile, Token


def no_such_workspace(name: str) -> RequestError:
    return RequestError(404, "not_found", f"There is no workspace {name[:80]!r}.")


class Registry:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def revisions(self, timeout: float = TIMEOUT) -> dict[str, int]:
        """Every workspace's name, in order, with a number that goes up when its set-up changes."""
        query = select(workspaces.c.name, workspaces.c.revision).order_by(workspaces.c.name)
        rows = self._database.read(lambda sql: sql.execute(query).all(), timeout)
        return {row.name: row.revision for row in rows}

    def profile(self, name: str) -> Profile:
        return self._database.read(lambda sql: self._read(sql, name))

    def add(self, name: str, **values: Any) -> Profile:
        """It gets a tool token and an API key of its own. `values` are those of `Profile`."""
        if not NAME.fullmatch(name):
            raise RequestError(
                422,
                "invalid",
                "A workspace's name goes into addresses, so use up to 40 lower-case letters, "
                "digits and hyphens, such as acme-dental.",
            )
        token, key = Token.new(), Token.new()
        profile = Profile(secrets.token_hex(8), tool_tokens=(token,), api_keys=(key,), **values)
        now = round(time.time() * 1000)

        def insert(connection: Connection) -> None:
            if connection.scalar(select(workspaces.c.name).where(workspaces.c.name == name)):
                raise RequestError(409, "exists", f"There is already a workspace named {name}.")
            if connection.scalar(select(profiles.c.workspace).filter_by(workspace=name)):
                message = f"An earlier {name} is still being removed. Try again in a minute."
                raise RequestError(409, "being_removed", message)
            # It starts from the time, so that it never matches that of a removed namesake.
            connection.execute(workspaces.insert().values(name=name, created=now, revision=now))
            self._write(connection, name, profile)

        self._database.write(insert, CONFIGURATION_LOCK)
        return profile

    def update(self, name: str, change: Callable[[Profile], Profile]) -> Profile:
        """`change` is given the latest profile, and no other change can come in between."""

        def replace(connection: Connection) -> Profile:
            profile = change(self._read(connection, name))
            self._write(connection, name, profile)
            raise_revision(connection, name)
            return profile

        return self._database.write(replace, CONFIGURATION_LOCK)

    def all(self) -> dict[str, Profile]:
        """By name, in order."""
        query = select(workspaces.c.name, profiles.c.profile).order_by(workspaces.c.name)
        query = query.outerjoin(profiles, profiles.c.workspace == workspaces.c.name)
        rows = self._database.read(lambda sql: sql.execute(query).all())
        return {row.name: self._decrypted(row.profile) for row in rows}

    def require_removable(self, name: str) -> None:
        if name == DEFAULT_WORKSPACE:
            raise RequestError(409, "default", "The workspace default cannot be removed. Pause it.")
        self.profile(name)

    def remove(self, name: str) -> None:
        """Ends it at once. An empty profile keeps its name taken until its data is deleted."""
        self.require_removable(name)

        def delete(connection: Connection) -> None:
            self._read(connection, name)
            connection.execute(workspaces.delete().filter_by(name=name))
            connection.execute(memberships.delete().filter_by(workspace=name))
            self._write(connection, name, Profile(removed=time.time()))

        self._database.write(delete, CONFIGURATION_LOCK)

    def being_removed(self) -> dict[str, float]:
        """When each was removed."""
        query = select(profiles).where(profiles.c.workspace.not_in(select(workspaces.c.name)))
        rows = self._database.read(lambda sql: sql.execute(query).all())
        return {row.workspace: self._decrypted(row.profile).removed or 0 for row in rows}

    def free_name(self, name: str) -> None:
        """The last step of a removal."""
        gone = profiles.c.workspace.not_in(select(workspaces.c.name))
        delete = profiles.delete().where(profiles.c.workspace == name, gone)
        self._database.write(lambda sql: sql.execute(delete).rowcount, CONFIGURATION_LOCK)

    def _read(self, connection: Connection, name: str) -> Profile:
        query = select(profiles.c.profile).select_from(workspaces).where(workspaces.c.name == name)
        query = query.outerjoin(profiles, profiles.c.workspace == workspaces.c.name)
        row = connection.execute(query).first() if NAME.fullmatch(name) else None
        if row is None:
            raise no_such_workspace(name)
        return self._decrypted(row.profile)

    def _decrypted(self, stored: str | None) -> Profile:
        profile: Profile = self._cipher.decrypt(stored, Profile) if stored else Profile()
        return profile

    def _write(self, connection: Connection, name: str, profile: Profile) -> None:
        connection.execute(profiles.delete().where(profiles.c.workspace == name))
        connection.execute(
            profiles.insert().values(workspace=name, profile=self._cipher.encrypt(profile))
        )
