"""Dials as an action of the run engine, which sees to it that no call is placed twice."""

import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from connector.calls.directory import reference_key
from connector.calls.orders import Order
from connector.calls.reports import CONFIRMED, DIAL_TOOL, known_as, shown_fields, stored_time
from connector.model import Kind, Outcome, RequestError, RunStatus, new_id
from connector.platforms.base import Platform, PlatformError
from connector.platforms.calling import Direction
from connector.redis.connection import RedisFull, RedisStore
from connector.redis.memory import MemoryBudget
from connector.runs.history import History
from connector.runs.identity import Fingerprints
from connector.runs.record import Input, Request, Run, StoredOutcome, to_json
from connector.settings import Settings
from connector.tools.catalog import Catalog
from connector.tools.definition.building import build_tool
from connector.tools.tool import Invocation, Origin

DEFINITION = {"description": "Start a phone call.", "wait_for_response": False}
TIMEOUT = 48 * 3600  # A retry that falls outside calling hours must be able to wait for the next.
CANCELLED = to_json(StoredOutcome(error="The call was cancelled before it was dialled."))


class Dialler:
    """Queues dials, and is the handler of the internal tool that performs them."""

    style = "dial"
    reads = None

    def __init__(
        self,
        settings: Settings,
        store: RedisStore,
        budget: MemoryBudget,
        catalog: Catalog,
        history: History,
        platforms: Mapping[str, Platform],
    ) -> None:
        self._settings = settings
        self._store = store
        self._budget = budget
        self._catalog = catalog
        self._history = history
        self._platforms = platforms
        self._fingerprints = Fingerprints(settings.secret_key)
        tool = build_tool(
            "dial", DEFINITION, origin=Origin.BUILT_IN, settings=settings, handler=self
        )
        self.tool = replace(tool, name=DIAL_TOOL, timeout=TIMEOUT)

    def queue(
        self, order: Order, variables: dict[str, Any], reference: str | None, key: str | None
    ) -> str:
        """The id of the new call, or of the one that `key` already started."""
        now = datetime.now(UTC)
        due = order.due(now)
        shown = shown_fields(variables, self._catalog.masker(None).knowing(variables))
        fields = {
            "platform": order.platform,
            "agent_id": order.agent_id,
            "direction": Direction.OUTBOUND.value,
            "from": order.from_,
            "to": order.to,
            "caller": order.to,
            "given": to_json(shown),
            "reference": reference,
            "reference_key": reference and reference_key(reference),
            "scheduled": due > now and stored_time(due),
            "fingerprint": self._fingerprints.digest(order.platform, order.agent_id, order.to),
        }
        arguments = {
            "id": order.call,
            "fields": {name: value for name, value in fields.items() if value},
            "run": _run(order, variables, now),
            "delay_ms": math.ceil((due - now).total_seconds() * 1000),
            "idempotency_key": bool(key) and self._fingerprints.digest("key", DIAL_TOOL, key),
            "full": self._budget.full,
        }
        try:
            decision, call_id = self._store.script("open_call", arguments)
        except RedisFull:
            decision = "full"
        if decision == "full":
            message = "Redis is nearly full, so new work is refused. Nobody was dialled."
            raise RequestError(429, "full", message)
        if decision == "conflict":
            message = f"This key already started {call_id}, with another number, agent or platform."
            raise RequestError(409, "other_arguments", message)
        return str(call_id)

    def cancel(self, call_id: str) -> bool:
        """False if the dial is under way, or may have been made."""
        arguments = {"id": call_id, "step": "cancel", "cancelled": CANCELLED}
        return bool(self._store.script("dial", arguments))

    def perform(self, invocation: Invocation) -> Outcome:
        order = msgspec.convert(invocation.arguments, Order)
        try:
            return self._place(order, invocation.call.variables)
        except RequestError as error:
            return Outcome(RunStatus.FAILED, error=error.message)
        except PlatformError as error:
            return Outcome(
                RunStatus.UNKNOWN if error.maybe_done else RunStatus.FAILED,
                error=str(error),
                http_status=error.status,
                transient=error.transient,
                retry_after=error.retry_after,
            )

    def follow_up(self, run_id: str) -> None:
        """A failed dial ends its call. An unknown one waits a while for the platform's word."""
        if (run := self._history.get(run_id)) and run.call:
            self._step(
                run.call,
                "ended",
                failure=run.status is RunStatus.FAILED and (run.outcome.error or "dial_failed"),
                confirmed=CONFIRMED,
                unknown_ms=round(self._settings.unknown_dial_seconds * 1000),
            )

    def _place(self, order: Order, variables: Mapping[str, Any]) -> Outcome:
        platform = self._platforms[order.platform]
        for_tools = self._both_forms(variables) if platform.omits_dial_variables else {}
        if not self._step(order.call, "begin", variables=for_tools):
            return Outcome(RunStatus.FAILED, error="The call was already placed, or is closed.")
        # Last of all, as the step above waits for as long as Redis is away.
        now = datetime.now(UTC)
        if (due := order.due(now)) > now:
            self._step(order.call, "hold", scheduled=stored_time(due))
            wait = (due - now).total_seconds() + 0.01
            error = "It is outside calling hours."
            return Outcome(RunStatus.FAILED, error=error, transient=True, retry_after=wait)
        dialled = platform.dial(order.dial(variables))
        self._step(
            order.call,
            "placed",
            vendor=known_as(platform, dialled.vendor_id),
            control=dialled.control_url or False,
            poll_ms=round(self._settings.call_poll_seconds * 1000),
        )
        return Outcome(RunStatus.SUCCEEDED, {"platform_call_id": dialled.vendor_id})

    def _both_forms(self, variables: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
        masked = self._catalog.masker(None).knowing(variables).mask(dict(variables))
        return {name: (to_json(value), to_json(masked[name])) for name, value in variables.items()}

    def _step(self, call_id: str, step: str, **facts: Any) -> bool:
        return bool(self._store.insist("dial", {"id": call_id, "step": step, **facts}))


def _run(order: Order, variables: Mapping[str, Any], now: datetime) -> Run:
    arguments = msgspec.to_builtins(order)
    return Run(
        new_id("run"),
        DIAL_TOOL,
        Kind.ACTION,
        RunStatus.QUEUED,
        round(now.timestamp() * 1000),
        to_json(Request(arguments, order.platform, caller=order.to, masked=bool(variables))),
        input_json=to_json(Input(arguments, variables)),
        call=order.call,
        queue="background",
        timeout_ms=TIMEOUT * 1000,
        follow_up="dial_ended",
    )
