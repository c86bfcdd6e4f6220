"""Words the agent's answer for each way that a tool call can end."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import Any

from connector.expressions.language import Scope
from connector.expressions.scope import with_outcome
from connector.model import Answer, AnswerStatus, Choice, Kind, Outcome, Reaction, RunStatus, Stage
from connector.speech.choice import choose_line, choose_prompt, note_dropped
from connector.speech.data import describe, is_empty, one_line, shorten
from connector.speech.script import Script


class Doubt(Choice):
    CONFIRM = "confirm"
    DONE_BEFORE = "done_before"
    SIMILAR_PENDING = "similar_pending"
    SIMILAR_UNKNOWN = "similar_unknown"
    SIMILAR_PARTIAL = "similar_partial"
    RECENT = "recent"


class Refusal(Choice):
    PREREQUISITES = "prerequisites"
    ONCE_PER_CALL = "once_per_call"
    NEEDS_CALL_ID = "needs_call_id"
    TOO_MANY = "too_many"
    JUST_CONFIRMED = "just_confirmed"
    NO_SUCH_RUN = "no_such_run"
    CALL_ENDED = "call_ended"


# Each entry is what happened, then what the agent should do about it.
DOUBTS = {
    Doubt.CONFIRM: (
        "This needs the caller's confirmation first.",
        "Read the details back and ask whether to go ahead.",
    ),
    Doubt.DONE_BEFORE: (
        "The same thing was already done earlier in this call, before another action.",
        "Tell the caller so, and ask whether they want it done again.",
    ),
    Doubt.SIMILAR_PENDING: (
        "A similar request from this call is still in progress.",
        "Tell the caller so, and ask whether they want this one as well as that one.",
    ),
    Doubt.SIMILAR_UNKNOWN: (
        "A similar request from this call could not be confirmed, and may have gone through.",
        "Tell the caller so, and ask whether this is a separate request that they also want.",
    ),
    Doubt.SIMILAR_PARTIAL: (
        "A similar request from this call was partly done, and that part would be done again.",
        "Tell the caller so, and ask whether this is a separate request that they also want.",
    ),
    Doubt.RECENT: (
        "An identical request came in within the last minute.",
        "If you already made it on this call, do not repeat it. Otherwise read the details back "
        "and ask whether to go ahead.",
    ),
}

REFUSALS = {
    Refusal.PREREQUISITES: (
        "Nothing was done, because {tools} must succeed first on this call.",
        "Use {tools} first, asking the caller for what is needed. Then call this tool again.",
    ),
    Refusal.ONCE_PER_CALL: (
        "Nothing new was done: this tool can be used once per call, and it already has been.",
        "Do not call it again. Tell the caller that it cannot be repeated on this call.",
    ),
    Refusal.NEEDS_CALL_ID: (
        "Nothing was done: this tool needs a call id, and none was sent.",
        "Do not try again. Tell the caller that you cannot do this at the moment.",
    ),
    Refusal.TOO_MANY: (
        "Nothing new was done: this call has made too many tool requests.",
        "Stop calling tools. When the caller next speaks, tell them where things stand.",
    ),
    Refusal.JUST_CONFIRMED: (
        "Nothing new was done: the same confirmed request was taken moments ago.",
        "Do not repeat it. Go by the answer to that request.",
    ),
    Refusal.CALL_ENDED: (
        "Nothing new was done: this call has ended, and the same request was already made on it.",
        "Do not repeat it.",
    ),
    Refusal.NO_SUCH_RUN: (
        "There is no request with that reference.",
        "Use the exact reference from the earlier answer. Do not guess the outcome.",
    ),
}

UNCONFIRMED = "It could not be confirmed whether this went through."
DO_NOT_RETRY = (
    "Do not try again, because it could happen twice. Do not say that it worked or that it "
    "failed. Tell the caller that it could not be confirmed and needs to be checked."
)
FAILED = "This did not succeed. Do not tell the caller that it did."
PARTLY_DONE = (
    "Tell the caller what was done and what was not. Do not say that all of it worked, or that "
    "nothing did."
)
PARTLY_CONFIRMED = (
    "Do not try again, because it could happen twice. Tell the caller what was done, and that the "
    "rest needs to be checked."
)
TRY_THE_REST = "To try only the rest, call this tool again with the same arguments."
ALREADY_DONE = "This was already done, and was not done again. This is the earlier result."
NO_DATA = {Kind.LOOKUP: "Nothing was found.", Kind.ACTION: "It was done."}
EMPTY_LIST = "It was done, and gave back an empty list."  # Such as a search not marked as a lookup.
STATUS_TOOL = "check_status"
LATE = "This is the result of an earlier tool call. The caller did not say it."


def finished(
    script: Script,
    outcome: Outcome,
    scope: Scope,
    *,
    run_id: str | None = None,
    already_done: bool = False,
    rng: random.Random | None = None,
) -> Answer:
    if outcome.status is RunStatus.SUCCEEDED:
        status, stage = AnswerStatus.SUCCEEDED, Stage.SUCCESS
        reaction = outcome.reaction or script.reaction or Reaction.SPEAKS
        if script.kind and is_empty(outcome.data) and not outcome.omitted:
            is_list = script.kind is Kind.ACTION and outcome.data == []
            data = EMPTY_LIST if is_list else NO_DATA[script.kind]
            script = _for_nothing_found(script) if script.kind is Kind.LOOKUP else script
        else:
            data = describe(outcome.data, outcome.omitted)
        guidance = ALREADY_DONE if already_done else None
        if outcome.account:
            guidance = f"{guidance or ''} {outcome.account}".strip()
    elif outcome.status is RunStatus.FAILED:
        status, stage = AnswerStatus.FAILED, Stage.FAILURE
        reaction = Reaction.SPEAKS
        data = describe(outcome.error or outcome.data or "The request could not be completed.")
        guidance = FAILED
    elif outcome.status is RunStatus.PARTIAL:  # Neither the success nor the failure line is true.
        data = describe(outcome.error or "Only part of this was done.")
        # Without a call, a repeat could not be told from a new request.
        advice = f"{PARTLY_DONE} {TRY_THE_REST}" if scope.get("call_id") else PARTLY_DONE
        return Answer(AnswerStatus.PARTIAL, Reaction.SPEAKS, data, advice, run_id=run_id)
    elif outcome.account:
        data = describe(f"Only part of this could be confirmed. {outcome.account}")
        return Answer(AnswerStatus.UNKNOWN, Reaction.SPEAKS, data, PARTLY_CONFIRMED, run_id=run_id)
    else:
        return Answer(
            AnswerStatus.UNKNOWN, Reaction.SPEAKS, UNCONFIRMED, DO_NOT_RETRY, run_id=run_id
        )

    # The conversation has moved on from a background tool, so its result is data only.
    if script.background or not (script.messages or script.prompts or outcome.post_call_prompt):
        return Answer(status, reaction, data, guidance, run_id=run_id)

    scope = with_outcome(
        scope,
        script.parameters,
        result=outcome.data,
        status=status.value,
        http_status=outcome.http_status,
    )
    warnings: list[str] = []
    silent = already_done or reaction is Reaction.LISTENS
    say = None if silent else choose_line(script, stage, scope, warnings, rng)
    prompt = shorten(outcome.post_call_prompt or "") or choose_prompt(
        script, stage, scope, warnings
    )
    return Answer(status, reaction, data, guidance, say, prompt, run_id, warnings=tuple(warnings))


def _for_nothing_found(script: Script) -> Script:
    """A line such as "I found your order" would be false. One that reads the result is not."""
    lines = script.messages.get(Stage.SUCCESS, ())
    true_lines = tuple(line for line in lines if "result" in line.names)
    for line in lines:
        if line not in true_lines:
            note_dropped(line, "nothing was found, so it would be untrue.")
    return replace(script, messages={Stage.SUCCESS: true_lines})


def accepted(
    script: Script, *, run_id: str | None = None, status_tool: str = STATUS_TOOL
) -> Answer:
    guidance = "Do not say that it has finished, and do not start it again."
    if run_id:
        guidance += f" If the caller asks how it went, {_how_to_check(status_tool, run_id)}"
    data = "The request has started and continues in the background."
    return Answer(AnswerStatus.ACCEPTED, script.default_reaction, data, guidance, run_id=run_id)


def not_begun(*, run_id: str, status_tool: str = STATUS_TOOL) -> Answer:
    """For a run that is stored while no worker is there to perform it."""
    data = "The request is saved, but work on it has not begun: the system is unavailable for now."
    guidance = (
        "Do not say that it is under way or done, and do not send it again. Tell the caller that "
        f"it is delayed. To see how it stands, {_how_to_check(status_tool, run_id)}"
    )
    return Answer(AnswerStatus.PENDING, Reaction.SPEAKS, data, guidance, run_id=run_id)


def pending(
    script: Script,
    scope: Scope,
    *,
    run_id: str | None = None,
    will_push: bool,
    status_tool: str = STATUS_TOOL,
    rng: random.Random | None = None,
) -> Answer:
    guidance = "Do not say that it worked or that it failed."
    check = "call this tool again with the same arguments."
    if run_id:
        check = _how_to_check(status_tool, run_id)
    if will_push:
        guidance += f" The result will be sent to you when it is ready. If it is not, {check}"
    else:
        guidance += f" Tell the caller that it is taking a moment. To get the result, {check}"
    warnings: list[str] = []
    say = None if script.background else choose_line(script, Stage.DELAYED, scope, warnings, rng)
    return Answer(
        AnswerStatus.PENDING,
        Reaction.SPEAKS_ONCE if will_push else Reaction.SPEAKS,
        "The request is still in progress. There is no result yet.",
        guidance,
        say,
        run_id=run_id,
        warnings=tuple(warnings),
    )


def invalid(
    problems: Sequence[str], *, run_id: str | None = None, warnings: Sequence[str] = ()
) -> Answer:
    return Answer(
        AnswerStatus.INVALID,
        Reaction.SPEAKS,
        shorten(" ".join(["Nothing was done.", *problems])),
        "Correct what you can from what the caller already said, ask them only for the rest, "
        "then call this tool again.",
        run_id=run_id,
        warnings=tuple(warnings),
    )


def needs_confirmation(
    doubt: Doubt, arguments: Mapping[str, Any], *, run_id: str | None = None
) -> Answer:
    happened, ask = DOUBTS[doubt]
    details = f" Details: {describe(dict(arguments))}" if arguments else ""
    return Answer(
        AnswerStatus.NEEDS_CONFIRMATION,
        Reaction.SPEAKS,
        shorten(f"This request has not been carried out. {happened}{details}"),
        f"{ask} Only if they agree, call this tool again with the same arguments and "
        "confirmed: true.",
        run_id=run_id,
    )


def refused(refusal: Refusal, *, tools: Sequence[str] = (), run_id: str | None = None) -> Answer:
    names = one_line(" and ".join(tools)) or "another tool"
    data, guidance = (text.format(tools=names) for text in REFUSALS[refusal])
    # A model that loops is stopped by not being prompted again.
    reaction = Reaction.LISTENS if refusal is Refusal.TOO_MANY else Reaction.SPEAKS
    return Answer(AnswerStatus.INVALID, reaction, data, guidance, run_id=run_id)


def late(tool_name: str, answer: Answer) -> str:
    """The text pushed into a live call. No `<` survives inside, so nothing can close the tag."""
    opening = f'<tool_result tool="{escape(one_line(tool_name))}" status="{answer.status}">'
    body = answer.text.replace("<", "&lt;")
    return f"{opening}\n{body}\nNote: {LATE}\n</tool_result>"


def _how_to_check(status_tool: str, run_id: str) -> str:
    return f'call {status_tool} with reference "{run_id}".'
