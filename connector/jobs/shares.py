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
    def unreserved(self) -> int:
        """How much may be taken, whoever takes it."""
        return max(self.free - (self.total // 2 if self._is_shared() else 0), 0)

    def allows(self, workspace: str) -> bool:
        return self.free > self.held[workspace] or (self.free > 0 and not self._is_shared())

    def take(self, workspace: str, amount: int = 1) -> None:
        self.free -= amount
        self.held[workspace] += amount
        if not self.held[workspace]:
            del self.held[workspace]

    def release(self, workspace: str, amount: int = 1) -> None:
        self.take(workspace, -amount)
