"""The subscriber of a drill, which notes the id of each event that it is sent."""

import contextlib
from collections import Counter

from tests.drill.bookings import QuietUpstream
from tests.support.upstream import Respond
from tests.support.waiting import until

LONGEST_STALL = 90  # Past the longest retry that so short an outage can reach.


class Subscriber(QuietUpstream):
    def __init__(self, port=0):
        self.received = Counter()
        self.subjects = set()
        super().__init__(port)

    def reply_to(self, request):
        self.received[request.json["id"]] += 1
        self.subjects.add(request.json["data"].get("id", ""))
        return Respond("ok")

    def wait_for(self, event_ids):
        """Waits for as long as they keep coming. Returns those that never came."""
        missing = set(event_ids)

        def some_came():
            return {event_id for event_id in missing if event_id in self.received}

        with contextlib.suppress(AssertionError):
            while missing:
                missing -= until(some_came, LONGEST_STALL, 0.2)
        return missing
