"""The 200 ms job that both workers run. A stock worker imports it for each job, so it is tiny."""

import os
import time

SECONDS = 0.2


def work(order_id: str) -> str:
    started = time.time()
    time.sleep(SECONDS)
    with open(os.environ["BENCH_JOB_LOG"], "a") as log:  # noqa: PTH123
        log.write(f"{order_id} {started} {time.time()}\n")
    return f"Order {order_id} has shipped."
