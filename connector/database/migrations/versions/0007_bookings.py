"""The bookings and feeds of built-in calendars."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "bookings",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("calendar", NAME, primary_key=True),
        sa.Column("id", NAME, primary_key=True),
        sa.Column("owner", NAME, nullable=False),
        sa.Column("starts", sa.BigInteger(), nullable=False),
        sa.Column("ends", sa.BigInteger(), nullable=False),
        sa.Column("is_block", sa.Boolean(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("code", NAME, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("phone", NAME, nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
    )
    op.create_index("bookings_by_end", "bookings", ["workspace", "calendar", "ends"])
    op.create_table(
        "calendar_feeds",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("calendar", NAME, primary_key=True),
        sa.Column("token", sa.Text(), nullable=False),
    )
