"""The upstream of a drill: a booking system whose own log is the evidence."""

import itertools
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from tests.drill.plan import Behaviour
from tests.support.upstream import Respond, Upstream


@dataclass(frozen=True)
class Arrival:
    key: str  # The Idempotency-Key, which is the run's id.
    behaviour: Behaviour
    at: float
    booking: str | None  # The confirmation, if this arrival made a booking.


class QuietUpstream(Upstream):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A killed worker resets its sockets.
            super().handle_error(request, client_address)


class Bookings:
    """Only for an idempotent tool does it know a key again. Any other arrival books anew."""

    def __init__(self, actions, business):
        self._business = business
        self.log = defaultdict(list)  # By the action's reference.
        self._actions = {action.reference: action for action in actions}
        self._by_key = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def __call__(self, request):
        action = self._actions[request.json["reference"]]
        key = request.headers["Idempotency-Key"]
        with self._lock:
            arrivals = self.log[action.reference]
            behaviour = action.behaviour(len(arrivals))
            earlier = self._by_key.get(key) if action.idempotent else None
            booking = None
            if behaviour.books and not earlier:
                booking = self._by_key[key] = f"{self._business}-{next(self._numbers):07}"
            arrivals.append(Arrival(key, behaviour, time.time(), booking))
        return Respond(
            {"confirmation": earlier or booking} if behaviour.status == 200 else {},
            behaviour.status or 200,
            # Every other 429 asks for a wait that is long enough to be stored.
            {"Retry-After": 1} if behaviour.status == 429 and len(arrivals) % 2 else {},
            behaviour.delay,
            drop=behaviour.status is None,
        )
