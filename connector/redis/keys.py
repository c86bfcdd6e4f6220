"""Every Redis key. A name that ends in a colon takes an id. Scripts write `$run` for `RUN`."""

FORMAT_VERSION = 1
PREFIX = "vc:"

FORMAT = PREFIX + "format"  # The format version of everything below.
RESERVE = PREFIX + "reserve"  # Never set; see `use_reserve` in the scripts.
TIMERS = PREFIX + "timers"  # Sorted set: "kind subject" by due time.
FINISHED = PREFIX + "finished"  # Channel: each finished run that a request waits for.
PUBLIC_URL = PREFIX + "public-url"  # Learned from the operator's requests.

TOOLS = PREFIX + "tools"  # Hash: name to definition.
TOOLS_VERSION = PREFIX + "tools-version"

RUN = PREFIX + "run:"  # JSON record.
RUNS = PREFIX + "runs:"  # Sorted sets of ids, under "status" and under "status:tool".
UNHEARD = PREFIX + "unheard"  # Sorted set of run ids.

LEDGER = PREFIX + "ledger:"  # Hash, one a call: what tells a repeat from a new request.
MEMORY = PREFIX + "memory:"  # Hash, one a call: remembered variables, unmasked.
IDEMPOTENCY = PREFIX + "idempotency:"  # Digest of a key to the id it created.
RECENT = PREFIX + "recent:"  # Fingerprint to run id, for actions with no call id.
ASKED = PREFIX + "asked:"  # Fingerprints put to the caller, for actions with no call id.

CALL = PREFIX + "call:"  # Hash.
CALL_RUNS = PREFIX + "call-runs:"  # List of run ids.
CALL_ALIAS = PREFIX + "call-alias:"  # Ledger id to the id of a call that was dialled or trimmed.
CALLS = PREFIX + "calls"  # Sorted set of "created id".
CALLS_BY_NUMBER = PREFIX + "calls-by-number"  # Sorted set of "number created id".
CALLS_BY_REFERENCE = PREFIX + "calls-by-reference"  # Sorted set of "digest created id".
CALLS_SWEPT = PREFIX + "calls-swept"  # The last of `CALLS` that was checked for idleness.

HISTORY = PREFIX + "history"  # List of "time id": what may be trimmed, oldest first.
HISTORY_BYTES = PREFIX + "history-bytes"
JOURNAL = PREFIX + "journal:"  # The last batch that a process wrote.
STATS = PREFIX + "stats:"  # Hash of counters, one an hour.

EVENTS = PREFIX + "events"  # Sorted set of event ids.
PAYLOAD = PREFIX + "payload:"  # Hash: an event's record as it was, while deliveries need it.
SUBSCRIPTIONS = PREFIX + "subscriptions"  # Hash: id to JSON.
LISTENERS = PREFIX + "listeners:"  # Sets of subscription ids, under "type" and "type:tool".
CALLBACKS = PREFIX + "callbacks:"  # Hash, one a run or call: id to JSON.
DELIVERY = PREFIX + "delivery:"  # JSON record.
DELIVERIES = PREFIX + "deliveries:"  # Sorted sets of ids, under a subscription and under "dead".
OUTBOX = PREFIX + "outbox:"  # Sorted set, one a lane: delivery ids by due time.
LANE = PREFIX + "lane:"  # Hash: a lane's deliveries in flight, and its health.
PACE = PREFIX + "pace:"  # When a rate limit next has room.

PROCESSES = PREFIX + "processes"  # Sorted set: process ids by last heartbeat.
PROCESS_RUNS = PREFIX + "process-runs:"  # Set of the runs that a process is executing.
PROCESS_JOBS = PREFIX + "process-jobs:"  # List, under "process:queue": the jobs it has taken.
JOB_COUNT = PREFIX + "job-count"

LOGIN = PREFIX + "login:"  # One for each browser that is signed in to the console.
LOGIN_TRIES = PREFIX + "login-tries:"  # Counters of password attempts.

# RQ's own keys.
RQ_QUEUES = "rq:queues"
RQ_QUEUE = "rq:queue:"
RQ_JOB = "rq:job:"


def by_name() -> dict[str, str]:
    return {name.lower(): str(value) for name, value in globals().items() if name.isupper()}
