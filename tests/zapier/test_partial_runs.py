"""A run that fails after one of its actions was done, as Zaps see it."""

import uuid

import pytest

from tests.support.upstream import Respond
from tests.support.waiting import until
from tests.zapier.runtime import StepError


def test_a_partial_run_fails_its_step_fires_once_and_can_be_found(zapier, orders):
    orders.on("/payments", Respond({}, 409))
    with (
        zapier.switch_on("tool_finished", tool="order_and_pay", status="partial") as partial,
        zapier.switch_on("tool_finished", tool="order_and_pay", status="failed") as failed,
        zapier.switch_on("tool_finished", tool="order_and_pay") as every,
    ):
        with pytest.raises(StepError, match=r"^AppError.*was only partly done"):
            zapier.act("run_tool", tool="order_and_pay", unique_key=uuid.uuid4().hex).finish()
        run = partial.next()
        assert run["status"] == "partial"
        assert failed.next()["id"] == every.next()["id"] == run["id"]
        assert len(every.hooks) == 1
    [found] = until(lambda: zapier.search("find_run", by="newest", status="partial"))
    assert found["id"] == run["id"]
