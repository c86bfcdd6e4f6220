"""What a drill sends, and how the upstream treats it. The seed decides both."""

from dataclasses import dataclass

LIVE_TIMEOUT = 15
TOOLS = {
    "live": {"timeout": LIVE_TIMEOUT},
    "live_idempotent": {"timeout": LIVE_TIMEOUT, "idempotent": True},
    "background": {"timeout": 60, "wait_for_response": False},
    "background_idempotent": {"timeout": 60, "wait_for_response": False, "idempotent": True},
}


@dataclass(frozen=True)
class Behaviour:
    name: str
    books: bool
    status: int | None = 200  # None drops the connection.
    delay: float = 0

    @property
    def refuses(self):
        """The reply proves that nothing was booked."""
        return self.status in (409, 429)

    @property
    def unclear(self):
        return self.status in (None, 500)


PROMPT = Behaviour("prompt", books=True)
WEIGHTS = {
    PROMPT: 40,
    Behaviour("slow", books=True, delay=0.8): 20,
    Behaviour("past the deadline", books=True, delay=3): 10,
    Behaviour("past the timeout", books=True, delay=LIVE_TIMEOUT + 1): 1,
    Behaviour("409", books=False, status=409): 7,
    Behaviour("429", books=False, status=429): 9,
    Behaviour("500 before booking", books=False, status=500): 3,
    Behaviour("500 after booking", books=True, status=500, delay=0.2): 3,
    Behaviour("drop before booking", books=False, status=None): 3,
    Behaviour("drop after booking", books=True, status=None, delay=0.2): 4,
}
REPEAT_AFTER = (0, 0, 0.05, 0.5, 2.5, 6)


@dataclass(frozen=True)
class Action:
    """One booking that a caller wants once, however often it is asked for."""

    reference: str
    tool: str
    by_key: bool  # Known by an Idempotency-Key, and not by a call id.
    repeats: tuple[float, ...]  # Seconds after the first request.
    behaviours: tuple[Behaviour, ...]  # For its first arrivals. Later ones are prompt.
    chair: str | None = None  # What an action of several steps locks.

    @property
    def arguments(self):
        return {"reference": self.reference} | ({"chair": self.chair} if self.chair else {})

    @property
    def idempotent(self):
        return TOOLS[self.tool].get("idempotent", False)

    def behaviour(self, arrival):
        return self.behaviours[arrival] if arrival < len(self.behaviours) else PROMPT


def plan_actions(count, rng):
    return [
        Action(
            reference=f"a{number}",
            tool=rng.choice(list(TOOLS)),
            by_key=rng.random() < 0.2,
            repeats=tuple(rng.choices(REPEAT_AFTER, k=rng.choice((0, 1, 1, 2, 3)))),
            behaviours=tuple(rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=3)),
        )
        for number in range(count)
    ]


def tools(upstream_url):
    shared = {
        "description": "Book something.",
        "parameters": {"reference": "string"},
        "http": {"url": f"{upstream_url}/book"},
    }
    return {name: shared | keys for name, keys in TOOLS.items()}
