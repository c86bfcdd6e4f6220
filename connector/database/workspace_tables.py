"""The tables of what each workspace has set up, and of who may use it. See also tables.py."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, Table, Text, UniqueConstraint

from connector.database.tables import ENCRYPTED, Name, metadata

profiles = Table(  # `default` has no row until something is stored for it.
    "profiles",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("profile", Text, nullable=False, info=ENCRYPTED),  # See workspaces/profile.py.
)

revisions = Table(
    "revisions",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("kind", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("origin", Name),  # It and the source are null where the definition was deleted.
    Column("source", Text, info=ENCRYPTED),
)

people = Table(
    "people",
    metadata,
    Column("id", Name, primary_key=True),
    Column("email", Name, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("is_operator", Boolean, nullable=False),
    Column("password_hash", Text),  # Null until the invitation is accepted.
    Column("invitation", Name),  # The digest of the token in its link.
    Column("invitation_expires", BigInteger),
    UniqueConstraint("email", name="people_by_email"),
)

memberships = Table(
    "memberships",
    metadata,
    Column("person", Name, primary_key=True),
    Column("workspace", Name, primary_key=True),
    Column("role", Name, nullable=False),
)
