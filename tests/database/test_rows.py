"""Reading rows by a list of values uses that column's index, however long history is."""

import pytest
from sqlalchemy import create_engine, event

from connector.database.rows import rows_with
from connector.database.tables import calls, events, metadata, runs


@pytest.mark.parametrize("count", [5, 500])
@pytest.mark.parametrize(
    "column", [runs.c.id, runs.c.call, calls.c.id, calls.c.ledger, events.c.subject], ids=str
)
def test_sqlite_does_not_read_a_whole_workspace_for_a_few_rows(column, count):
    with create_engine("sqlite://").connect() as connection:
        metadata.create_all(connection)
        sent = []
        event.listen(connection, "before_cursor_execute", lambda *details: sent.append(details))
        ours = column.table.c.workspace == "acme"
        rows_with(connection, column, list(map(str, range(count))), column.table, where=ours)
        [(_, _, statement, values, *_)] = sent
        [step] = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values)
    assert f"{column.name}=?" in step.detail
