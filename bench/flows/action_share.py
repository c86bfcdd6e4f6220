"""What the host adds to an action, while actions come at a steady rate whatever it does."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Figure
from bench.lab import Lab
from bench.programs.upstream import DELAYS
from bench.systems.base import PRODUCT
from bench.timing import percentile, post, sleep_until

RATE = 50
WARM_UP, MEASURED = 100, 1000
UPSTREAM_MS = DELAYS[b"orders"] * 1000


def own_share(lab: Lab) -> list[Figure]:
    """All of the caller's wait but the upstream's set delay, so the upstream's lateness counts."""
    server = lab.product.server

    def act(order: int) -> tuple[float, bool]:
        headers = {"X-Call-Id": secrets.token_hex(8)}
        wait = post(f"{server.tools_url}/http_action", {"order_id": str(order)}, headers)
        is_right = wait.succeeded and f"Order {order} has shipped" in wait.text
        return wait.milliseconds - UPSTREAM_MS, is_right

    server.settle()
    start, sent = time.monotonic(), []
    with ThreadPoolExecutor(WARM_UP + MEASURED) as pool:  # No action waits for a thread.
        for order in range(WARM_UP + MEASURED):
            sleep_until(start + order / RATE)
            sent.append(pool.submit(act, order))
    results = [each.result() for each in sent]
    shares = [share for share, _ in results[WARM_UP:]]
    note = f"median {percentile(shares, 50):.1f} ms, slowest {max(shares):.1f} ms, of {MEASURED:,}"
    faults = sum(not is_right for _, is_right in results)
    return [Figure(PRODUCT, percentile(shares, 99), "ms", note, faults)]
