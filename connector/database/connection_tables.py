"""The table of connections' tokens and health. See connections/storage.py."""

from sqlalchemy import BigInteger, Column, Table, Text

from connector.database.tables import ENCRYPTED, Name, metadata

connection_states = Table(
    "connection_states",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("identity", Name, primary_key=True),
    Column("version", Name, nullable=False),
    Column("used", BigInteger, nullable=False),  # When a definition last had this identity.
    Column("record", Text, nullable=False, info=ENCRYPTED),
)
