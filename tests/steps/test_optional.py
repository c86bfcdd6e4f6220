"""What the agent is told when optional steps fail, or no action applies."""

import pytest

from tests.support.upstream import Respond

REFUSED = Respond(status=400)


def test_a_message_that_no_way_took_has_failed(job):
    job.on("ticket", REFUSED)
    job.on("mail", REFUSED, {"id": 1})

    assert job.ask("message") == "failed"
    assert job.run.needs_person
    assert job.ask("message") == "succeeded"
    assert "Done: mail. Not done: ticket." in job.reply.text


@pytest.mark.parametrize("reply", [Respond(status=204), {}])
def test_an_action_that_worked_with_an_empty_reply_needs_no_fallback(job, reply):
    job.on("ticket", reply)

    assert (job.ask("message"), job.paths) == ("succeeded", ["who", "ticket"])


def test_an_answer_stands_when_only_its_logging_fails(job):
    job.on("log", REFUSED)

    assert job.ask("bills") == "succeeded"

    assert "You owe bills." in job.reply.text
    assert "Not done: log." in job.reply.text


def test_the_agent_is_told_nothing_more_when_all_went_well(job):
    assert job.ask("bills") == "succeeded"

    assert job.reply.json()["result"] == "You owe bills."


@pytest.mark.parametrize("tool", ["bills", "bills_as_data"])
def test_a_failed_lookup_is_not_an_empty_one(job, tool):
    job.on("bills", REFUSED)
    job.on("log", REFUSED)

    assert job.ask(tool) == "failed"


def test_a_last_step_that_fails_does_not_hide_what_was_found(job):
    job.on("extra", REFUSED)

    assert job.ask("two_lookups") == "succeeded"

    assert job.run.outcome.data == {"id": "bills"}
    assert "Not done: extra." in job.reply.text


def test_the_agent_is_told_that_no_action_applied(job):
    job.on("who", {})

    assert job.ask("cancel") == "succeeded"

    assert "Nothing was changed" in job.reply.text


def test_a_booking_is_told_even_if_a_later_step_cannot_be_confirmed(job):
    job.on("mail", Respond(drop=True))

    assert job.ask("visit") == "unknown"

    assert "Done: lead, booking. Not confirmed: mail." in job.reply.text
