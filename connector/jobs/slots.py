"""Shares a worker's slots, so that no tool, upstream or workspace can take them all."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from connector.jobs.shares import IsShared, Shares, alone


class Holder(NamedTuple):
    """Whose share a job counts against."""

    tool: str  # With its workspace.
    upstream: str
    workspace: str


class Slots:
    """Each workspace has a share, and takes slots until only a reserve of it is free: a quarter
    for a tool, and an eighth for an upstream. From the reserve, one may take a slot only while
    holding less than half as many as are free. So each further hog gets less than the last.
    """

    def __init__(self, count: int, is_shared: IsShared = alone) -> None:
        self._workspaces = Shares(count, is_shared)
        self._tools: Counter[str] = Counter()
        self._upstreams: Counter[tuple[str, str]] = Counter()  # With the workspace.

    @property
    def free(self) -> int:
        return self._workspaces.free

    @property
    def unreserved(self) -> int:
        """How many jobs may start, whoever's they are."""
        shares = self._workspaces
        return max(shares.largest * 3 // 4 - (shares.total - shares.free), 0)

    def allows(self, holder: Holder) -> bool:
        room = self._workspaces.room_for(holder.workspace)
        share = room + self._workspaces.held[holder.workspace]
        limits = (
            (self._tools[holder.tool], math.ceil(share / 4)),
            (self._upstreams[holder.workspace, holder.upstream], share // 8),
        )
        return room > 0 and all(room > reserve or 2 * held < room for held, reserve in limits)

    def take(self, holder: Holder) -> None:
        self._count(holder, 1)

    def release(self, holder: Holder) -> None:
        self._count(holder, -1)

    def is_at_share(self, workspace: str) -> bool:
        return self.free > 0 and not self._workspaces.allows(workspace)

    def held_by(self, tool: str) -> int:
        return self._tools[tool]

    def busiest_tools(self) -> list[str]:
        return [tool for tool, _ in self._tools.most_common(3)]

    def choose(self, waiting: Mapping[Holder, int], most: int) -> list[Holder]:
        """Whose jobs to start next: one entry for each job, and those who hold least go first."""
        line = [(self._rank(holder), place, holder) for place, holder in enumerate(waiting)]
        heapq.heapify(line)
        left, chosen = dict(waiting), list[Holder]()
        while line and self.free > 0 and len(chosen) < most:
            rank, place, holder = heapq.heappop(line)
            if not (left[holder] and self.allows(holder)):
                continue
            if rank == self._rank(holder):  # Or its workspace has had a turn since it was ranked.
                self.take(holder)
                chosen.append(holder)
                left[holder] -= 1
            heapq.heappush(line, (self._rank(holder), place, holder))
        for holder in chosen:  # Another worker may get to these jobs first.
            self.release(holder)
        return chosen

    def _rank(self, holder: Holder) -> tuple[int, int]:
        return self._workspaces.held[holder.workspace], self._tools[holder.tool]

    def _count(self, holder: Holder, change: int) -> None:
        self._workspaces.take(holder.workspace, change)
        _add(self._tools, holder.tool, change)
        _add(self._upstreams, (holder.workspace, holder.upstream), change)


def _add(counts: Counter[Any], name: object, change: int) -> None:
    counts[name] += change
    if not counts[name]:
        del counts[name]
