"""What the mocks of business services share: routes, credentials, and ways to misbehave."""

import itertools
import re
import threading
import traceback
from urllib.parse import unquote

import pytest

from tests.support.upstream import Respond, Upstream

TOKEN = "token-of-the-service-5f1c9a"
# The work is done, but the answer does not show it.
UNCLEAR_ENDS = [
    pytest.param(Respond(drop=True), id="dropped"),
    pytest.param(Respond("<html>Bad gateway</html>", 502), id="502"),
    pytest.param(Respond({}), id="empty"),
]


def route(method, pattern):
    def mark(handler):
        handler.route = (method, pattern)
        return handler

    return mark


class Service(Upstream):
    """A failed assertion in a route is a broken contract, and fails the test as the mock closes."""

    def __init__(self):
        super().__init__()
        self.violations, self.asked = [], []
        self.ids = itertools.count(4821)
        self._faults, self._lock = {}, threading.Lock()
        self._handlers = [each for each in vars(type(self)).values() if hasattr(each, "route")]

    def refuse(self, name, *replies):
        """The next requests to that route do nothing, and get these replies."""
        self._faults[name] = [(False, reply) for reply in replies]

    def garble(self, name, *replies):
        """The next requests to that route do their work, but get these replies."""
        self._faults[name] = [(True, reply) for reply in replies]

    def is_allowed(self, request):
        return request.headers["Authorization"] == f"Bearer {TOKEN}"

    def reply_to(self, request):
        self.log.append(request)
        try:
            with self._lock:
                reply = self._served(request)
        except Exception:
            self.violations.append(traceback.format_exc())
            return Respond({"message": "The mock refuses this."}, 400)
        return reply if isinstance(reply, Respond) else Respond(reply)

    def _served(self, request):
        if not self.is_allowed(request):
            return Respond({"message": "Unauthorized"}, 401)
        for handler in self._handlers:
            method, pattern = handler.route
            if request.method == method and (found := re.fullmatch(pattern, request.path)):
                self.asked.append(handler.__name__)
                faults = self._faults.get(handler.__name__)
                works, fault = faults.pop(0) if faults else (True, None)
                reply = handler(self, request, *map(unquote, found.groups())) if works else None
                return fault or reply
        raise AssertionError(f"No such route: {request.method} {request.target}")

    def __exit__(self, *details):
        super().__exit__(*details)
        assert not self.violations, "\n".join(self.violations)


def query_of(request):
    return {name: value for name, [value] in request.query.items()}
