"""Call lists that paused by themselves."""

from connector.host import Host
from connector.inbox.kind import Item, Kind


def stopped_lists(host: Host) -> list[Item]:
    return [
        Item(
            id=row.id,
            title=f"The call list {row.name} has paused",
            cause=row.problem,
            time=None,
            page=f"/call-lists/{row.id}",
        )
        for row in host.call_lists.with_problems()
    ]


STOPPED_LISTS = Kind(
    "call_list",
    "Call lists that have paused",
    "Mend the cause, then open the list and start it again.",
    stopped_lists,
)
