"""Workspaces' own tables: their states, rows and indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "table_states",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("version", NAME),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("updated", sa.BigInteger()),
        sa.Column("digest", sa.Text()),
        sa.Column("stamp", sa.Text()),
        sa.Column("checked", sa.BigInteger()),
        sa.Column("error", sa.Text()),
        sa.Column("failing_since", sa.BigInteger()),
    )
    for name, number, text in (
        ("table_rows", "number", "cells"),
        ("table_index", "page", "entries"),
    ):
        op.create_table(
            name,
            sa.Column("version", NAME, primary_key=True),
            sa.Column(number, sa.Integer(), primary_key=True, autoincrement=False),
            sa.Column("workspace", NAME, nullable=False, index=True),
            sa.Column(text, sa.Text(), nullable=False),
        )
    op.create_table(
        "table_spare_versions",
        sa.Column("version", NAME, primary_key=True),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("touched", sa.BigInteger(), nullable=False),
    )
