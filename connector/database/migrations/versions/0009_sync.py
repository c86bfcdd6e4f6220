"""What was synced to voice platforms."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "synced_tools",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("platform", NAME, primary_key=True),
        sa.Column("agent", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("record", sa.Text(), nullable=False),
    )
