"""Watches whether the archiver keeps up with a load."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sqlalchemy import func, select

from bench.systems.product import Product
from connector.database.connection import Database
from connector.database.tables import runs
from connector.history.changes import STREAMS

LOOK_EVERY = 0.1


@dataclass(slots=True)
class Archiving:
    longest_ms: float = 0  # The greatest age that the oldest unarchived record reached.
    stored: int = 0  # How many more runs SQL has at the end.


@contextlib.contextmanager
def watching_archiver(product: Product) -> Iterator[Archiving]:
    seen, before, finished = Archiving(), _runs_in_sql(product), threading.Event()

    def watch() -> None:
        while not finished.wait(LOOK_EVERY):
            seen.longest_ms = max(seen.longest_ms, _oldest_age(product))

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield seen
            worker = product.server.processes["worker"]
            worker.wait_until("the archiver", lambda: not _oldest_age(product))
        finally:
            finished.set()
        watcher.result()
    seen.stored = _runs_in_sql(product) - before


def _oldest_age(product: Product) -> int:
    """In milliseconds, and 0 only when nothing waits. An entry's id starts with its time."""
    pipeline = product.redis.client.pipeline()
    for stream in STREAMS:
        pipeline.xrange(stream, count=1)
    pipeline.time()
    *oldest, (seconds, microseconds) = pipeline.execute()
    now = seconds * 1000 + microseconds // 1000 + 1
    return max((now - int(first[0][0].split(b"-")[0]) for first in oldest if first), default=0)


def _runs_in_sql(product: Product) -> int:
    with contextlib.closing(Database(product.settings["DATABASE_URL"])) as database:
        return database.read(lambda sql: sql.scalar(select(func.count()).select_from(runs))) or 0
