"""The tables of triggers, and of what is failing. See also tables.py."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from connector.database.tables import Name, metadata

trigger_cursors = Table(  # How far along the events each trigger has come.
    "trigger_cursors",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("type", Name, nullable=False),  # Its `on`.
    Column("since", BigInteger, nullable=False),  # It takes no event from before then.
    Column("event", BigInteger, nullable=False),  # The position of the last that it took.
)

firings = Table(  # The latest things that each trigger did. They hold nothing of a caller's.
    "firings",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("event_id", Name, primary_key=True),
    Column("status", Name, nullable=False),
    Column("reason", Text),
    Column("run", Name),
)

spells = Table(  # One row for each thing that has lately had a fault. See events/alerts.py.
    "spells",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("kind", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("since", BigInteger, nullable=False),
    Column("latest", BigInteger, nullable=False),
    Column("streak", Integer, nullable=False),  # Faults in a row; once it is failing, successes.
    Column("origin", Name),  # Of the latest fault.
    Column("alert", Text),  # As JSON, once `tool.failing` has fired.
)
