"""The keys of format 1 that format 2 does not have. Scripts read them as `input.old.timers`."""

PREFIX = "vc:"

PROCESSES = PREFIX + "processes"  # Sorted set: process ids by last heartbeat.
TIMERS = PREFIX + "timers"  # Sorted set: "kind subject" by due time.
PUBLIC_URL = PREFIX + "public-url"
TOOLS = PREFIX + "tools"  # Hash: name to JSON.
SUBSCRIPTIONS = PREFIX + "subscriptions"  # Hash: id to JSON.
RUNS = PREFIX + "runs:"  # Sorted sets of ids, under "status" and under "status:tool".
UNHEARD = PREFIX + "unheard"  # Sorted set of run ids.
MEMORY = PREFIX + "memory:"  # Hash, one a call: its variables, in the clear.
CALLS = PREFIX + "calls"  # Sorted set of "created id".
HISTORY = PREFIX + "history"  # List of "time id", oldest first.
STATS = PREFIX + "stats:"  # Hash of counters, one an hour.
EVENTS = PREFIX + "events"  # Sorted set of event ids.
PAYLOAD = PREFIX + "payload:"  # Hash: an event's record, while deliveries need it.
CALLBACKS = PREFIX + "callbacks:"  # Hash, one a run or call: id to JSON.
DELIVERY = PREFIX + "delivery:"  # JSON record.
DELIVERIES = PREFIX + "deliveries:"  # Sorted sets of ids, under a subscription and under "dead".
OUTBOX = PREFIX + "outbox:"  # Sorted set, one a lane: delivery ids by due time.

PROGRESS = PREFIX + "upgrade"  # Hash: what the upgrade has copied so far.

BY_NAME = {name.lower(): key for name, key in globals().items() if str(key).startswith(PREFIX)}

# What format 2 derives from its records, or has no use for.
DERIVED = (
    *("tools-version", "calls-by-number", "calls-by-reference", "calls-swept", "history-bytes"),
    *("listeners:", "lane:", "pace:"),
)
ALL = (*(key for key in BY_NAME.values() if key != PREFIX), *(PREFIX + name for name in DERIVED))


def is_old(key: str) -> bool:
    return any(key.startswith(name) if name.endswith(":") else key == name for name in ALL)
