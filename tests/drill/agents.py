"""The voice agents of a drill: they ask, repeat themselves, and note what they are told."""

import threading
import time
from dataclasses import dataclass

import requests

ASK_AGAIN_AFTER = 1.0
MOST_TRIES = 60


@dataclass(frozen=True)
class Told:
    reference: str
    asked_at: float
    status: str
    run_id: str | None
    text: str


class Agents:
    def __init__(self, deployment):
        self.told = []
        self.unanswered = []  # Each request that found no web process, or lost it.
        self.waiting = set()
        self._deployment = deployment
        self._threads = []

    def start(self, action):
        for delay in (0, *action.repeats):
            thread = threading.Timer(delay, self._ask_until_answered, [action])
            thread.daemon = True
            thread.start()
            self._threads.append(thread)

    def ask_again(self, action):
        self._ask_until_answered(action)

    def join(self):
        for thread in self._threads:
            thread.join()

    def _ask_until_answered(self, action):
        for _ in range(MOST_TRIES):
            try:
                self.told.append(self._ask(action))
                return
            except requests.RequestException:
                self.unanswered.append(action.reference)
                time.sleep(ASK_AGAIN_AFTER)
        self.told.append(Told(action.reference, time.time(), "nothing", None, ""))

    def _ask(self, action):
        asked_at = time.time()
        header = "Idempotency-Key" if action.by_key else "X-Call-Id"
        self.waiting.add(threading.get_ident())
        try:
            reply = self._deployment.call(
                action.tool, action.arguments, headers={header: action.reference}
            )
        finally:
            self.waiting.discard(threading.get_ident())
        status = reply.headers.get("X-Connector-Status", f"HTTP {reply.status_code}")
        run_id = reply.headers.get("X-Connector-Run-Id")
        return Told(action.reference, asked_at, status, run_id, reply.text)
