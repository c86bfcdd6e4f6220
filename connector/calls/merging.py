"""A call that has left Redis and is heard of again gets a second record. This joins the two."""

from collections.abc import Mapping

Fields = Mapping[str, str]

IDENTITY = ("created", "announced", "caller")
# What the host wrote when it presumed that the call had ended.
PRESUMED_END = ("presumed", "closed", "ended", "ended_at", "outcome", "end_reason")
REPORTED = (
    *("agent_id", "direction", "from", "to", "started_at", "ended_at", "outcome", "end_reason"),
    *("summary", "transcript", "recording_url", "extracted", "variables", "stage", "final"),
)


def merged(first: Fields, later: Fields) -> Fields:
    """An earlier stage of a platform's reports never overwrites a later one."""
    if first["created"] == later["created"]:
        return later  # They are two versions of one record.
    ours = {name: first[name] for name in ("to", "direction") if "dial" in first}
    if "presumed" in first or first["state"] != "ended":
        known = {name: value for name, value in first.items() if name not in PRESUMED_END}
        identity = {name: first[name] for name in IDENTITY if first.get(name)}
        return {**known, **later, **identity, **ours}

    news = {name: later[name] for name in REPORTED if name in later}
    if "presumed" in later or int(later.get("stage", 0)) < int(first.get("stage", 0)):
        return {**{name: news[name] for name in news if name not in PRESUMED_END}, **first}
    if "final" in first and "transcript" in first:
        news.pop("transcript", None)  # What had to be hidden in it may be forgotten by now.
    return {**first, **news, **ours}
