"""Compares and restores the revisions of saved definitions."""

from connector.admin.differences import Difference, compare
from connector.host import Host
from connector.model import RequestError
from connector.tools.definition.written import Written
from connector.tools.tool import Origin
from connector.workspaces.definitions import Changes, Key


def compare_revisions(
    host: Host, key: Key, number: int, against: int | None = None, *, reveal: bool = False
) -> Difference:
    """What changes from revision `against`, by default the one before, to revision `number`."""
    saved = host.library.saved
    new = saved.revision(key, number).saved
    against = number - 1 if against is None else against
    return compare(key, saved.revision(key, against).saved if against else None, new, reveal=reveal)


def restore_revision(
    host: Host, key: Key, number: int, author: str, expected: Changes | None = None
) -> Difference:
    """It is saved as a new revision, after today's checks. Raises `DefinitionError`."""
    old = host.library.saved.revision(key, number).saved
    if old is None:
        message = f"Revision {number} is where {key.name} was deleted. Restore an earlier one."
        raise RequestError(422, "invalid", message)
    plan = host.library.change(
        {key: Written(key, Origin(old.origin), old.source)}, author, expected
    )
    before = plan.before.get(key)
    return compare(key, before, plan.changes.get(key, before))
