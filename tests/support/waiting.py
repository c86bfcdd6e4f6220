"""Waiting on a condition."""

import time


def until(condition, timeout=15.0, interval=0.02):
    """Return the condition's first true value, or fail."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up, f"still not true after {timeout} s: {condition}"
        time.sleep(interval)
    return value
