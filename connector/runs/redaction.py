"""Makes an outcome fit to keep and to show: cut to size, and masked."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from connector.model import Outcome, RunStatus
from connector.privacy.masking import Masker
from connector.runs.record import StoredOutcome, to_json
from connector.settings import MAX_STORED_RESULT_BYTES
from connector.speech.answers import UNCONFIRMED
from connector.speech.data import fit, shorten

MARGIN = MAX_STORED_RESULT_BYTES // 2


class Redacted(NamedTuple):
    status: RunStatus
    stored: StoredOutcome
    remembered: Mapping[str, Any] | None = None  # Real values, for the call's memory.
    provisional: bool = False

    @property
    def json(self) -> str:
        return to_json(self.stored)

    @property
    def outcome(self) -> Outcome:
        return self.stored.outcome(self.status)


def redact(outcome: Outcome, masker: Masker) -> Redacted:
    if outcome.remembered:
        masker = masker.knowing(outcome.remembered)
    refused = outcome.status is not RunStatus.SUCCEEDED
    data, omitted = fit(outcome.data, MAX_STORED_RESULT_BYTES)
    if data is outcome.data:
        data, masker = masker.result(data, refused=refused)
    else:
        # The half of a secret that a cut leaves would not be recognised. So the data is masked
        # with a margin, which bounds the work, and the margin is cut off afterwards.
        data, omitted = fit(outcome.data, MAX_STORED_RESULT_BYTES + MARGIN)
        data, masker = masker.result(data, refused=refused)
        data, in_margin = fit(data, MAX_STORED_RESULT_BYTES)
        omitted += in_margin

    def text(value: str | None, hide: Callable[[str], str]) -> str | None:
        return value and shorten(hide(value[:MAX_STORED_RESULT_BYTES]))

    stored = StoredOutcome(
        data,
        text(outcome.error, masker.refusal),
        text(outcome.detail, masker.refusal),
        outcome.reaction,
        text(outcome.post_call_prompt, masker.text),
        outcome.http_status,
        outcome.omitted + omitted,
        masker.mask(dict(outcome.remembered)) if outcome.remembered else None,
        tuple(map(masker.refusal, outcome.warnings)),
        account=text(outcome.account, masker.text),
        declined=outcome.declined,
    )
    return Redacted(outcome.status, stored, outcome.remembered, outcome.provisional)


def _worded(**by_status: tuple[str, str]) -> dict[str, str]:
    return {
        status: to_json(StoredOutcome(error=error, detail=detail))
        for status, (error, detail) in by_status.items()
    }


TOO_SLOW = "The system took too long to answer."

# The outcomes that scripts give to a run which brings none of its own, by reason and status.
ABANDONED = {
    "not_started": _worded(
        failed=("The request could not be started in time.", "No worker took it before `timeout`.")
    ),
    "timed_out": _worded(
        failed=(TOO_SLOW, "It was given up at `timeout`."),
        unknown=(UNCONFIRMED, "It had not ended at `timeout`."),
    ),
    "locked": _worded(
        failed=(
            "The system is busy with a similar request.",
            "Its `lock` was held until `timeout`.",
        ),
        unknown=(UNCONFIRMED, "Its `lock` was held until `timeout`."),
    ),
    "lost": _worded(
        failed=("The request was interrupted.", "Its process stopped, again and again."),
        unknown=(UNCONFIRMED, "Its worker stopped while it was running."),
    ),
    "forgotten": _worded(
        failed=("The request was interrupted.", "Redis lost its record before it had ended."),
        unknown=(UNCONFIRMED, "Redis lost its record before it had ended."),
    ),
    "unanswered": {
        **_worded(
            failed=(TOO_SLOW, "The Zap did not answer before `timeout`."),
            unknown=(UNCONFIRMED, "The Zap took the request, but did not answer before `timeout`."),
        ),
        "succeeded": to_json(StoredOutcome("The request was handed over.")),
    },
}
