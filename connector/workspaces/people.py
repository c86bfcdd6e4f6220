"""The people who may sign in, their roles and their invitations, in SQL."""

import hashlib
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, select, true

from connector.database.connection import Database
from connector.database.tables import workspaces
from connector.database.workspace_tables import memberships, people
from connector.model import RequestError, new_id
from connector.workspaces.configuration import CONFIGURATION_LOCK
from connector.workspaces.registry import no_such_workspace

INVITATION_DAYS = 7
LONGEST_EMAIL = 254
EMAIL = re.compile(r"[^@\s<>,;:]+@[^@\s<>,;:.]+(\.[^@\s<>,;:.]+)+")
ID = re.compile(r"\w{1,64}", re.ASCII)


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    OPERATOR = "operator"

    def covers(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True, slots=True)
class Access:
    """An operator has every workspace. Anyone else has `roles`, by workspace."""

    is_operator: bool = False
    roles: Mapping[str, Role] = field(default_factory=dict)

    def role_in(self, workspace: str) -> Role | None:
        return Role.OPERATOR if self.is_operator else self.roles.get(workspace)


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    email: str
    access: Access
    password_hash: str | None = field(default=None, repr=False)
    invitation_expires: int | None = None  # Milliseconds since the epoch.

    @property
    def name(self) -> str:
        """As a revision's author, and in the log."""
        return self.email or "the admin"

    @property
    def is_invited(self) -> bool:
        return (self.invitation_expires or 0) > _now()


ADMIN = Person("admin", "", Access(is_operator=True))  # Whoever knows CONNECTOR_ADMIN_PASSWORD.


def invitation_url(base_url: str, token: str) -> str:
    return f"{base_url.rstrip('/')}/console/invitation?token={token}"


class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Person]:
        return self._database.read(lambda sql: _select(sql, true()))

    def get(self, person_id: str) -> Person | None:
        return self._one(people.c.id == person_id) if ID.fullmatch(person_id) else None

    def require(self, person_id: str) -> Person:
        if person := self.get(person_id):
            return person
        raise _nobody()

    def with_email(self, text: str) -> Person | None:
        email = _email(text)
        return self._one(people.c.email == email) if email else None

    def invited_by(self, token: str) -> Person:
        """Raises a 404 `RequestError` for a link that is used, replaced, expired or made up."""
        if person := self._one(_invited_by(token)):
            return person
        raise _no_invitation()

    def add(self, text: str, access: Access) -> tuple[Person, str]:
        """Gives the person, and the token of their invitation."""
        email, person_id, token = _email(text), new_id("person"), secrets.token_urlsafe(32)
        if email is None:
            raise RequestError(422, "invalid", "Give one email address, such as kim@example.com.")

        def insert(connection: Connection) -> Person:
            if _select(connection, people.c.email == email):
                message = f"{email} has already been invited. Set their roles, or reset their link."
                raise RequestError(409, "exists", message)
            row = {"id": person_id, "email": email, "created": _now(), "is_operator": False}
            connection.execute(people.insert().values(**row, **_invitation(token)))
            _grant(connection, person_id, access)
            return _select(connection, people.c.id == person_id)[0]

        return self._database.write(insert, CONFIGURATION_LOCK), token

    def invite_again(self, person: Person) -> str:
        """The earlier link stops working. The password works until the new link is used."""
        token = secrets.token_urlsafe(32)
        if not self._update(people.c.id == person.id, _invitation(token)):
            raise _nobody()
        return token

    def accept(self, token: str, password_hash: str) -> Person:
        if person := self._update(_invited_by(token), _password(password_hash)):
            return person
        raise _no_invitation()

    def change_password(self, person: Person, password_hash: str) -> Person:
        unchanged = (people.c.id == person.id) & (people.c.password_hash == person.password_hash)
        if changed := self._update(unchanged, _password(password_hash)):
            return changed
        raise RequestError(409, "changed", "The password was changed meanwhile. Sign in again.")

    def set_access(self, person: Person, access: Access) -> None:
        self._database.write(lambda sql: _grant(sql, person.id, access), CONFIGURATION_LOCK)

    def remove(self, person: Person) -> None:
        def delete(connection: Connection) -> None:
            connection.execute(memberships.delete().where(memberships.c.person == person.id))
            connection.execute(people.delete().where(people.c.id == person.id))

        self._database.write(delete, CONFIGURATION_LOCK)

    def _one(self, condition: ColumnElement[bool]) -> Person | None:
        return next(iter(self._database.read(lambda sql: _select(sql, condition))), None)

    def _update(
        self, condition: ColumnElement[bool], values: Mapping[str, object]
    ) -> Person | None:
        def update(connection: Connection) -> Person | None:
            change = people.update().where(condition).values(**values).returning(people.c.id)
            person_id = connection.scalar(change)
            return _select(connection, people.c.id == person_id)[0] if person_id else None

        return self._database.write(update, CONFIGURATION_LOCK)


def _select(connection: Connection, condition: ColumnElement[bool]) -> list[Person]:
    query = (
        select(people, memberships.c.workspace, memberships.c.role)
        .outerjoin(memberships, memberships.c.person == people.c.id)
        .where(condition)
        .order_by(people.c.email, memberships.c.workspace)
    )
    rows = connection.execute(query).all()
    roles: dict[str, dict[str, Role]] = defaultdict(dict)
    for row in rows:
        if row.workspace:
            roles[row.id][row.workspace] = Role(row.role)
    return [
        Person(
            row.id,
            row.email,
            Access(row.is_operator, roles[row.id]),
            row.password_hash,
            row.invitation_expires,
        )
        for row in {row.id: row for row in rows}.values()
    ]


def _grant(connection: Connection, person_id: str, access: Access) -> None:
    roles = {} if access.is_operator else access.roles
    if Role.OPERATOR in roles.values():
        raise RequestError(422, "invalid", "In one workspace, a person is an editor or a viewer.")
    if missing := roles.keys() - set(connection.scalars(select(workspaces.c.name))):
        raise no_such_workspace(min(missing))
    update = people.update().where(people.c.id == person_id)
    if not connection.execute(update.values(is_operator=access.is_operator)).rowcount:
        raise _nobody()
    connection.execute(memberships.delete().where(memberships.c.person == person_id))
    for workspace, role in roles.items():
        row = {"person": person_id, "workspace": workspace, "role": role.value}
        connection.execute(memberships.insert().values(row))


def _email(text: str) -> str | None:
    email = text.strip().lower()
    is_valid = len(email) <= LONGEST_EMAIL and email.isprintable() and EMAIL.fullmatch(email)
    return email if is_valid else None


def _invitation(token: str) -> dict[str, object]:
    expires = _now() + INVITATION_DAYS * 86_400_000
    return {"invitation": _digest(token), "invitation_expires": expires}


def _password(password_hash: str) -> dict[str, object]:
    """Setting a password spends the invitation."""
    return {"password_hash": password_hash, "invitation": None, "invitation_expires": None}


def _invited_by(token: str) -> ColumnElement[bool]:
    return (people.c.invitation == _digest(token)) & (people.c.invitation_expires > _now())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _now() -> int:
    return round(time.time() * 1000)


def _nobody() -> RequestError:
    return RequestError(404, "not_found", "There is no such person.")


def _no_invitation() -> RequestError:
    return RequestError(
        404,
        "not_found",
        "This link has been used, has expired or is incomplete. Ask for a new one.",
    )
