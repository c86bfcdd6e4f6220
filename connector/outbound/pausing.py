"""Lets other requests run in the middle of long work."""

import time

# After a sleep of 0, gevent may run the sleeper again 50 times before it looks at any socket.
SHORTEST_SLEEP = 1e-6


def let_others_run() -> None:
    time.sleep(SHORTEST_SLEEP)
