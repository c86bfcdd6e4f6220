"""Gives a mocked platform a number of lines, and people who pick up and hang up."""

import contextlib
import threading
import time

import requests

from tests.support.upstream import Respond

DIAL_PATHS = ("/call", "/v2/create-phone-call")


class Exchange:
    """`answer` is given each call, and returns its outcome, or None to leave it open."""

    def __init__(self, vendor, url, lines, answer=lambda call: "completed", seconds=0.05):
        self.vendor, self.url, self.lines = vendor, url, lines
        self.answer, self.seconds = answer, seconds
        self.when_full = Respond({"message": "Too many requests."}, 429)
        self.turned_away = self.most_live = 0
        self.rung_at = {}
        self.live = {}
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._hang_up, daemon=True)

    def __enter__(self):
        self.vendor.on("/", self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        self.vendor.on("/", self.vendor.serve_api)

    @property
    def rung(self):
        """The numbers, in order."""
        return [self.vendor.calls[call_id].person for call_id in list(self.rung_at)]

    def _serve(self, request):
        if request.method != "POST" or request.path not in DIAL_PATHS:
            return self.vendor.serve_api(request)
        arrived = time.time()
        with self._lock:
            if len(self.live) >= self.lines:
                self.turned_away += 1
                return self.when_full
            before = len(self.vendor.dialled)
            reply = self.vendor.serve_api(request)
            for call in self.vendor.dialled[before:]:
                self.live[call.id], self.rung_at[call.id] = call, arrived
            self.most_live = max(self.most_live, len(self.live))
        return reply

    def _hang_up(self):
        while not self._stopped.wait(0.02):
            with self._lock:
                live = list(self.live.values())
            for call in live:
                if time.time() - self.rung_at[call.id] < self.seconds:
                    continue
                if outcome := self.answer(call):
                    self._end(call, outcome)

    def _end(self, call, outcome):
        with self._lock:
            call.finish(outcome, extracted=call.extracted)
            del self.live[call.id]
        for sent in self.vendor.end_events(call):
            with contextlib.suppress(requests.RequestException):  # The host then has to ask.
                requests.post(self.url + sent.path, sent.body, headers=sent.headers, timeout=10)
