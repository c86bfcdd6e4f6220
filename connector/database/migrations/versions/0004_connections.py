"""Connections' tokens and health."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "connection_states",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("identity", NAME, primary_key=True),
        sa.Column("version", NAME, nullable=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
    )
