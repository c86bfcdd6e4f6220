"""The do-not-call list, call lists and their contacts."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "opt_outs",
        sa.Column("workspace", NAME, primary_key=True),
        sa.Column("number", NAME, primary_key=True),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("source", NAME, nullable=False),
    )
    op.create_index("opt_outs_by_time", "opt_outs", ["workspace", "created", "number"])
    op.create_table(
        "call_lists",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("consent_by", sa.Text(), nullable=False),
        sa.Column("platform", NAME, nullable=False),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("from_number", sa.Text()),
        sa.Column("calling_hours", sa.Text(), nullable=False),
        sa.Column("timezone", NAME),
        sa.Column("at_once", sa.Integer()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("retry_minutes", sa.Float(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("zones", sa.Text(), nullable=False),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("extracted", sa.Text(), nullable=False),
    )
    op.create_index("call_lists_by_workspace", "call_lists", ["workspace", "id"])
    op.create_index("call_lists_by_status", "call_lists", ["status"])
    op.create_table(
        "contacts",
        sa.Column("list", NAME, primary_key=True),
        sa.Column("place", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("number", NAME, nullable=False),
        sa.Column("zones", NAME, nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("outcome", NAME),
        sa.Column("reason", sa.Text()),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("call", NAME),
        sa.Column("variables", sa.Text(), nullable=False),
        sa.Column("hidden", sa.Text()),
        sa.Column("result", sa.Text()),
    )
    op.create_index("contacts_by_turn", "contacts", ["list", "status", "zones", "due", "place"])
    op.create_index("contacts_by_outcome", "contacts", ["list", "status", "outcome", "place"])
    op.create_index("contacts_by_number", "contacts", ["workspace", "number"])
