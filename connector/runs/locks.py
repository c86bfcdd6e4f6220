"""Lets one run at a time hold a tool's `lock`. See lua/lib/locks.lua."""

from connector.model import Outcome
from connector.runs.identity import Fingerprints
from connector.runs.lifecycle import Lifecycle
from connector.tools.handlers.outcomes import unfilled
from connector.tools.handlers.rendering import Renderer
from connector.tools.tool import Invocation


class Suspended(Exception):
    """This attempt is over, and has nothing to store: the run waits, or has moved on."""


class Locks:
    def __init__(self, lifecycle: Lifecycle, secret_key: str) -> None:
        self._lifecycle = lifecycle
        self._fingerprints = Fingerprints(secret_key)

    def take(self, invocation: Invocation, run_id: str, token: str | None) -> Outcome | None:
        """Raises `Suspended` if the run must wait. An outcome says why there is no lock to take."""
        try:
            name = self._name(invocation)
        except Exception as error:
            return unfilled(error)
        if name and not self._lifecycle.lock(run_id, token or "", name):
            raise Suspended
        return None

    def used_since(self, invocation: Invocation, run_id: str) -> bool:
        """Whether another run may have acted under the lock since that one stopped halfway."""
        name = self._name(invocation)
        return name is not None and self._lifecycle.stopped_under_lock(name) != run_id

    def _name(self, invocation: Invocation) -> str | None:
        if invocation.tool.lock is None:
            return None
        text = Renderer(invocation, sending=False).text(invocation.tool.lock)
        # A digest, since the text may name a caller. "Dr Lee" and "dr lee" are one person.
        return self._fingerprints.digest("lock", text.casefold().split())
