"""The calendar's rules as JavaScript expressions, which both peers use."""

from bench.call.business import CLOSES, OPENS, SLOT

SLOT_MS = round(SLOT.total_seconds() * 1000)
DAY_MS = 86_400_000


def iso(milliseconds: str) -> str:
    return f"new Date({milliseconds}).toISOString()"


def listing(first: str, length_ms: int) -> str:
    """The query for the events from `first`, which is in milliseconds."""
    last = f"{first} + {length_ms}"
    return f"'?singleEvents=true&timeMin=' + {iso(first)} + '&timeMax=' + {iso(last)}"


def offer(day: str, events: str) -> str:
    """The first, the middle and the last free time of the day, as text."""
    starts = list(range(OPENS * 3_600_000, CLOSES * 3_600_000, SLOT_MS))
    overlaps = f"Date.parse(e.start.dateTime) < t + {SLOT_MS} && t < Date.parse(e.end.dateTime)"
    return (
        f"{starts}.map(t => Date.parse({day}) + t).filter(t => !{events}.some(e => {overlaps}))"
        ".filter((t, i, free) => [0, Math.floor((free.length - 1) / 2), free.length - 1]"
        f".includes(i)).map(t => {iso('t')}).join(', ')"
    )


def event(arguments: str) -> str:
    start = f"Date.parse({arguments}.start)"
    return (
        f"{{ summary: {arguments}.name, start: {{ dateTime: {iso(start)} }}, "
        f"end: {{ dateTime: {iso(f'{start} + {SLOT_MS}')} }} }}"
    )
