"""The table of what was synced to voice platforms. See also tables.py."""

from sqlalchemy import Column, Table, Text

from connector.database.tables import Name, metadata

synced_tools = Table(
    "synced_tools",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("platform", Name, primary_key=True),
    Column("agent", Name, primary_key=True),  # Empty where tools belong to the account.
    Column("name", Name, primary_key=True),
    Column("record", Text, nullable=False),  # As JSON: see sync/records.py. It holds no secret.
)
