"""What the mocks of Google and Microsoft share. Like the real ones, they accept any overlap."""

import threading
import traceback
from collections import defaultdict
from urllib.parse import unquote

from tests.support.upstream import Respond, Upstream

TOKEN = "calendar-token-for-tests"
PAGE = 2  # Small, so that every busy day takes several pages.


class Provider(Upstream):
    def __init__(self):
        super().__init__()
        self.events = defaultdict(dict)  # By the calendar's address, and then by id.
        self.faults = []  # Requests or replies that broke the contract.
        # By address: a function of a request and of `carry_out`, which gives the reply.
        self.meddlers = {}
        self._lock = threading.Lock()
        self.on("/", self._serve)

    @property
    def connection(self):
        return {"url": self.url + self.base, "auth": {"type": "bearer", "token": TOKEN}}

    def _serve(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Respond({"error": {"message": "Not signed in."}}, 401)
        address = unquote(request.path.removeprefix(self.base).split("/")[2]).lower()

        def carry_out():
            try:
                with self._lock:
                    return self.answer(request, self.events[address])
            except Exception:
                self.faults.append(f"{request.method} {request.target}\n{traceback.format_exc()}")
                return Respond({"error": {"message": "Bad request."}}, 400)

        meddler = self.meddlers.get(address)
        return meddler(request, carry_out) if meddler else carry_out()

    def __exit__(self, *details):
        super().__exit__(*details)
        assert not self.faults, self.faults[0]
