"""The tables of the do-not-call list and of call lists. See also tables.py."""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, Table, Text

from connector.database.tables import ENCRYPTED, Name, metadata

opt_outs = Table(  # Erasure leaves these, or it would have the person rung again.
    "opt_outs",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("number", Name, primary_key=True),
    Column("created", BigInteger, nullable=False),
    Column("source", Name, nullable=False),
    Index("opt_outs_by_time", "workspace", "created", "number"),
)

call_lists = Table(
    "call_lists",
    metadata,
    Column("id", Name, primary_key=True),
    Column("workspace", Name, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Name, nullable=False),
    Column("problem", Text),  # Why it paused by itself.
    Column("consent_by", Text, nullable=False),  # Who said that its contacts had agreed.
    Column("platform", Name, nullable=False),
    Column("agent_id", Text, nullable=False),
    Column("from_number", Text),
    Column("calling_hours", Text, nullable=False),
    Column("timezone", Name),
    Column("at_once", Integer),
    Column("attempts", Integer, nullable=False),
    Column("retry_minutes", Float, nullable=False),
    Column("failures", Integer, nullable=False),  # Failed calls in a row.
    Column("size", Integer, nullable=False),  # Its rows in `contacts`.
    Column("zones", Text, nullable=False),  # JSON: each value of `zones` that they have.
    Column("columns", Text, nullable=False),  # JSON: the names of their variables,
    Column("extracted", Text, nullable=False),  # and of the fields that their calls extracted.
    Index("call_lists_by_workspace", "workspace", "id"),
    Index("call_lists_by_status", "status"),
)

contacts = Table(  # Every row that a list was given, those that it will not ring too.
    "contacts",
    metadata,
    Column("list", Name, primary_key=True),
    Column("place", Integer, primary_key=True, autoincrement=False),  # From 1, in order of adding.
    Column("workspace", Name, nullable=False),
    Column("row", Integer, nullable=False),  # In the sheet that it came in.
    Column("number", Name, nullable=False),  # E.164, or as it was written if it is no number.
    Column("zones", Name, nullable=False),  # Separated by spaces.
    Column("status", Name, nullable=False),
    Column("outcome", Name),
    Column("reason", Text),
    Column("due", BigInteger, nullable=False),  # Or, once it is claimed, when that was.
    Column("attempts", Integer, nullable=False),
    Column("call", Name),  # Its latest.
    Column("variables", Text, nullable=False),  # JSON, masked.
    Column("hidden", Text, info=ENCRYPTED),  # The real values of those that are masked.
    Column("result", Text),  # JSON: what its last call brought.
    Index("contacts_by_turn", "list", "status", "zones", "due", "place"),
    Index("contacts_by_outcome", "list", "status", "outcome", "place"),
    Index("contacts_by_number", "workspace", "number"),
)
