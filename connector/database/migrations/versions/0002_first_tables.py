"""Format 2: the first SQL tables. Format 1 kept everything in Redis."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = None

NAME = sa.Text().with_variant(sa.String(collation="C"), "postgresql")
POSITION = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "callbacks",
        sa.Column("id", NAME, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("subject", NAME, nullable=False),
        sa.Column("lane", NAME, nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("callbacks_by_subject", "callbacks", ["subject"])
    op.create_table(
        "calls",
        sa.Column("position", POSITION, autoincrement=False, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("opened", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("ledger", NAME, nullable=True),
        sa.Column("platform", NAME, nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("outcome", NAME, nullable=True),
        sa.Column("agent_id", NAME, nullable=True),
        sa.Column("number", NAME, nullable=True),
        sa.Column("reference", NAME, nullable=True),
        sa.Column("key_expires", sa.BigInteger(), nullable=True),
        sa.Column("words", NAME, nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("workspace", "id", name="calls_by_id"),
    )
    op.create_index("calls_by_ledger", "calls", ["workspace", "ledger"])
    op.create_index(
        "calls_by_number",
        "calls",
        ["workspace", "number", "position"],
        **_where("number IS NOT NULL"),
    )
    op.create_index("calls_by_status", "calls", ["workspace", "status", "position"])
    op.create_table(
        "definitions",
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("origin", NAME, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("workspace", "kind", "name"),
    )
    op.create_table(
        "deliveries",
        sa.Column("position", POSITION, autoincrement=False, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("event_id", NAME, nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=True),
        sa.Column("subject", NAME, nullable=False),
        sa.Column("subscription", NAME, nullable=False),
        sa.Column("lane", NAME, nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Text(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=True),
        sa.Column("record", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id", name="deliveries_by_id"),
    )
    op.create_index("deliveries_by_subject", "deliveries", ["subject"])
    op.create_index(
        "deliveries_by_subscription",
        "deliveries",
        ["workspace", "subscription", "status", "position"],
    )
    op.create_index(
        "deliveries_dead", "deliveries", ["workspace", "position"], **_where("status = 'dead'")
    )
    op.create_index(
        "deliveries_pending",
        "deliveries",
        ["lane", "due", "position"],
        **_where("status = 'pending'"),
    )
    op.create_table(
        "deployment",
        sa.Column("id", NAME, nullable=False),
        sa.Column("key_check", sa.Text(), nullable=False),
        sa.Column("public_url", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "events",
        sa.Column("position", POSITION, autoincrement=False, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("type", NAME, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("subject", NAME, nullable=False),
        sa.Column("record", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_index("events_by_subject", "events", ["subject"])
    op.create_index("events_by_type", "events", ["workspace", "type", "position"])
    op.create_table(
        "runs",
        sa.Column("position", POSITION, autoincrement=False, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("tool", NAME, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("call", NAME, nullable=True),
        sa.Column("heard", sa.Boolean(), nullable=True),
        sa.Column("needs_person", sa.Boolean(), nullable=False),
        sa.Column("trouble", NAME, nullable=True),
        sa.Column("ring_back", sa.Boolean(), nullable=False),
        sa.Column("key_expires", sa.BigInteger(), nullable=True),
        sa.Column("words", NAME, nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id", name="runs_by_id"),
    )
    op.create_index("runs_by_call", "runs", ["call"], **_where("call IS NOT NULL"))
    op.create_index("runs_by_status", "runs", ["workspace", "status", "position"])
    op.create_index(
        "runs_in_trouble",
        "runs",
        ["workspace", "trouble", "position"],
        **_where("trouble IS NOT NULL"),
    )
    op.create_index("runs_to_ring_back", "runs", ["workspace", "position"], **_where("ring_back"))
    op.create_table(
        "subscriptions",
        sa.Column("id", NAME, nullable=False),
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("events", sa.Text(), nullable=False),
        sa.Column("tool", NAME, nullable=True),
        sa.Column("rate", sa.Float(), nullable=False),
        sa.Column("idempotency_key", NAME, nullable=True),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "usage",
        sa.Column("workspace", NAME, nullable=False),
        sa.Column("hour", sa.BigInteger(), nullable=False),
        sa.Column("metric", NAME, nullable=False),
        sa.Column("subject", NAME, nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("workspace", "hour", "metric", "subject"),
    )
    op.create_table(
        "workspaces",
        sa.Column("name", NAME, nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )

    for table in ("runs", "calls"):
        _index_words(table)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def _index_words(table: str) -> None:
    if op.get_bind().dialect.name != "sqlite":
        periods = ", ".join(f"'@' || (position >> {shift})::text" for shift in (32, 36, 40))
        op.execute(
            f"CREATE INDEX {table}_words ON {table} USING gin "
            f"((string_to_array(words, ' ') || ARRAY[{periods}])) "
            "WITH (gin_pending_list_limit = 512)"  # In KiB. Every search reads all of that list.
        )
        return
    op.execute(
        f"CREATE VIRTUAL TABLE {table}_words USING fts5(words, content={table}, "
        "content_rowid=position, tokenize=ascii, detail=none, columnsize=0)"
    )
    # A changed row is deleted and inserted again, so updates need no trigger.
    op.execute(
        f"CREATE TRIGGER {table}_added AFTER INSERT ON {table} BEGIN "
        f"INSERT INTO {table}_words (rowid, words) VALUES (new.position, new.words); END"
    )
    op.execute(
        f"CREATE TRIGGER {table}_deleted AFTER DELETE ON {table} BEGIN "
        f"INSERT INTO {table}_words ({table}_words, rowid, words) "
        "VALUES ('delete', old.position, old.words); END"
    )
