"""Where workspaces' own tables are kept. See also tables.py, and connector/tables."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from connector.database.tables import Name, metadata

table_states = Table(  # Its columns are the fields of a `State`.
    "table_states",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("version", Name),
    Column("columns", Text, nullable=False),
    Column("row_count", Integer, nullable=False),
    Column("updated", BigInteger),
    Column("digest", Text),
    Column("stamp", Text),
    Column("checked", BigInteger),
    Column("error", Text),
    Column("failing_since", BigInteger),
)

table_rows = Table(
    "table_rows",
    metadata,
    Column("version", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("workspace", Name, nullable=False, index=True),
    Column("cells", Text, nullable=False),  # A JSON list. Columns added since are not in it.
)

table_index = Table(
    "table_index",
    metadata,
    Column("version", Name, primary_key=True),
    Column("page", Integer, primary_key=True, autoincrement=False),
    Column("workspace", Name, nullable=False, index=True),
    Column("entries", Text, nullable=False),
)

spare_versions = Table(  # Rows that are still being loaded, or have been replaced.
    "table_spare_versions",
    metadata,
    Column("version", Name, primary_key=True),
    Column("workspace", Name, nullable=False),
    Column("touched", BigInteger, nullable=False),  # Zero once they may be deleted.
)
