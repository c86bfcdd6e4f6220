"""SQL: the connection, the tables and their migrations."""

# Each module of tables adds its own to the one `metadata`, which must never be seen in part.
from connector.database import (
    calendar_tables,
    calling_tables,
    connection_tables,
    sync_tables,
    table_tables,
    tables,
    trigger_tables,
    workspace_tables,
)

__all__ = [
    "calendar_tables",
    "calling_tables",
    "connection_tables",
    "sync_tables",
    "table_tables",
    "tables",
    "trigger_tables",
    "workspace_tables",
]
