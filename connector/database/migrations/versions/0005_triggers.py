"""Triggers' cursors and firings, and spells of failure."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "trigger_cursors",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("type", NAME, nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "firings",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("time", sa.BigInteger(), primary_key=True),
        sa.Column("event_id", NAME, primary_key=True),
        sa.Column("status", NAME, nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("run", NAME),
    )
    op.create_table(
        "spells",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("kind", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("latest", sa.BigInteger(), nullable=False),
        sa.Column("streak", sa.Integer(), nullable=False),
        sa.Column("origin", NAME),
        sa.Column("alert", sa.Text()),
    )
