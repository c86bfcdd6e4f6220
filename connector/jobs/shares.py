"""Divides something that a process has a fixed amount of among its workspaces."""

from collections import Counter
from collections.abc import Callable

IsShared = Callable[[], bool]  # Whether the deployment has more than one workspace.


def alone() -> bool:
    return False


class Shares:
    """A workspace may take more while it holds less than is free. So a flood gets half, a second
    flood half of the rest, and so on. A deployment's only workspace may take everything.
    """

    def __init__(self, total: int, is_shared: IsShared = alone) -> None:
        self.total = self.free = total
        self.held: Counter[str] = Counter()
        self._is_shared = is_shared

    @property
    def largest(self) -> int:
        """The most that one workspace can have."""
        return (self.total + 1) // 2 if self._is_shared() else self.total

    def room_for(self, workspace: str) -> int:
        """How much more it may take."""
        return (self.free - self.held[workspace] + 1) // 2 if self._is_shared() else self.free

    def allows(self, workspace: str) -> bool:
        return self.room_for(workspace) > 0

    def take(self, workspace: str, amount: int = 1) -> None:
        self.free -= amount
        self.held[workspace] += amount
        if not self.held[workspace]:
            del self.held[workspace]

    def release(self, workspace: str, amount: int = 1) -> None:
        self.take(workspace, -amount)
