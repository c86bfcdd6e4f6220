"""Workspaces' profiles, the revisions of definitions, and people."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "profiles",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("profile", sa.Text(), nullable=False),
    )
    op.create_table(
        "revisions",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("kind", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("origin", NAME),
        sa.Column("source", sa.Text()),
    )
    op.create_table(
        "people",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("email", NAME, nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("is_operator", sa.Boolean(), nullable=False),
        sa.Column("password_hash", sa.Text()),
        sa.Column("invitation", NAME),
        sa.Column("invitation_expires", sa.BigInteger()),
        sa.UniqueConstraint("email", name="people_by_email"),
    )
    op.create_table(
        "memberships",
        sa.Column("person", NAME, primary_key=True),
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("role", NAME, nullable=False),
    )
