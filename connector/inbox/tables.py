"""Tables whose file or address cannot be read."""

from connector.host import Host
from connector.inbox.kind import Item, Kind


def _failing(host: Host) -> list[Item]:
    return [
        Item(
            name,
            f"The table {name} is not refreshing",
            state.error,
            state.failing_since,
            f"/tables/{name}",
        )
        for name, state in host.tables.refreshed_states().items()
        if state.error
    ]


TABLES = Kind(
    "table",
    "Tables that do not refresh",
    "Callers are answered from the last good rows. Mend the sheet, or its address.",
    _failing,
)
