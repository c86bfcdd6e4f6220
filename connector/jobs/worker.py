"""An RQ worker that performs many jobs at once, on threads.

A job moves from its queue to a list of this process's own in one command, and stays there until it
is done. So whoever finds the process dead can put back exactly what it held. The run's record has
the result, which is why RQ's result and registry bookkeeping is left out.
"""

import contextlib
import queue
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis
from rq import Queue, SimpleWorker
from rq.exceptions import NoSuchJobError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker_registration import clean_worker_registry

from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable

BLOCK_SECONDS = 0.5
REVIEW_EVERY = 2.0
REGISTRATION_TTL = 30
RETRY_PAUSE = 0.1
MOST_TAKEN_AT_ONCE = 32
MOST_OVERDUE = 1024  # Threads that never return cannot be stopped, only replaced.


class ThreadedWorker(SimpleWorker):
    """Serves one queue. Each job's function is called with `context`, then the job's arguments."""

    def __init__(
        self,
        name: str,
        slots: int,
        store: RedisStore,
        connection: redis.Redis,
        process: str,
        context: Any,
    ) -> None:
        rq_queue = Queue(name, connection=connection, serializer=JSONSerializer)
        super().__init__(
            [rq_queue], f"{process}-{name}", connection=connection, serializer=JSONSerializer
        )
        self._queue = rq_queue
        self._slots = slots
        self._store = store
        self._context = context
        self._identity = {"process": process, "queue": name}
        self._taken_key = f"{keys.PROCESS_JOBS}{process}:{name}"
        self._held: dict[str, float] = {}  # Job id to when it is overdue.
        self._overdue = 0
        self._freed: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(slots + MOST_OVERDUE, name)
        self._taker = threading.Thread(target=self._take_forever, name=name, daemon=True)

    def _set_connection(self, connection: redis.Redis) -> redis.Redis:
        return connection  # RQ would raise its timeout to minutes, for a dequeue it does not do.

    def _set_ip_address(self, connection: redis.Redis) -> None:
        self.ip_address = "unknown"  # RQ asks Redis, which need not be up yet.

    def start(self) -> None:
        self._taker.start()

    def stop_taking(self) -> None:
        self._stop_requested = True

    def drain(self, deadline: float) -> bool:
        """Wait for the jobs in hand, until `deadline` on the monotonic clock."""
        self._taker.join(max(deadline - time.monotonic(), 0))
        while self._held and time.monotonic() < deadline:
            time.sleep(0.02)
        return not self._held

    def execute_job(self, job: Job, queue: Queue) -> None:
        if job.id in self._held:
            return  # It was put back while this process seemed dead, and is still being performed.
        self._held[job.id] = time.monotonic() + (job.timeout or 0)
        try:
            self._threads.submit(self._perform, job)
        except RuntimeError:
            # The system allows no more threads. The pool keeps the job for the next free one.
            log("worker.out_of_threads", "warning", queue=queue.name, held=len(self._held))

    def _take_forever(self) -> None:
        blocking: Any = self._store.new_connection()
        next_review = 0.0
        while not self._stop_requested:
            try:
                if time.monotonic() >= next_review:
                    self._review()
                    next_review = time.monotonic() + REVIEW_EVERY
                self._take(blocking)
            except Exception as error:  # Whatever failed, the queue must go on being served.
                if not isinstance(error, redis.RedisError | RedisUnavailable | OSError):
                    log("worker.failed", "error", error=type(error).__name__)
                blocking.disconnect()
                next_review = 0.0
                time.sleep(RETRY_PAUSE)
        blocking.disconnect()
        # A job that arrived with the stop is another worker's now, not when the rest have drained.
        with contextlib.suppress(redis.RedisError, RedisUnavailable):
            self._return_unknown_jobs()
            self.register_death()  # type: ignore[no-untyped-call]

    def _take(self, blocking: Any) -> None:
        while not self._freed.empty():
            self._freed.get()
        free = self._slots + self._overdue - len(self._held)
        if free <= 0:
            try:
                self._freed.get(timeout=BLOCK_SECONDS)
            except queue.Empty:
                return
            return

        job_ids = self._move_jobs(blocking, min(free, MOST_TAKEN_AT_ONCE))
        if self._stop_requested:
            return
        stored = _exchange(blocking, [("HGETALL", keys.RQ_JOB + id) for id in job_ids], raw=True)
        for job_id, flat in zip(job_ids, stored, strict=True):
            job = Job(job_id, self.connection, JSONSerializer)
            try:
                job.restore(dict(zip(flat[::2], flat[1::2], strict=True)))
            except (NoSuchJobError, ValueError):  # It was deleted, or it is not ours.
                self._store.script("end_job", {**self._identity, "id": job_id})
            else:
                self.execute_job(job, self._queue)

    def _move_jobs(self, blocking: Any, most: int) -> list[str]:
        """Wait a moment for a job, and move up to `most` to this process's list."""
        move = (self._queue.key, self._taken_key, "LEFT", "RIGHT")
        try:
            [first, waiting] = _exchange(
                blocking, [("BLMOVE", *move, BLOCK_SECONDS), ("LLEN", self._queue.key)]
            )
        except redis.exceptions.OutOfMemoryError:
            blocking.read_response()  # The length, which nothing refuses.
            job_ids: list[str] = self._store.script("take_jobs", {**self._identity, "most": most})
            time.sleep(0 if job_ids else RETRY_PAUSE)
            return job_ids
        more = _exchange(blocking, [("LMOVE", *move)] * min(waiting, most - 1))
        return [job_id for job_id in (first, *more) if job_id]

    def _return_unknown_jobs(self) -> None:
        self._store.script("return_jobs", {**self._identity, "known": list(self._held)})

    def _review(self) -> None:
        self._return_unknown_jobs()
        held = dict(self._held)
        now = time.monotonic()
        self._overdue = min(sum(due < now for due in held.values()), MOST_OVERDUE)
        try:
            if self.connection.exists(self.key):
                self.heartbeat(REGISTRATION_TTL)
            else:
                self.register_birth()  # type: ignore[no-untyped-call]
                self.connection.sadd(keys.RQ_QUEUES, self._queue.key)
                clean_worker_registry(self._queue)  # Of workers that were killed.
        except redis.ResponseError:
            return  # Registration only feeds `rq info`, and a full Redis needs its work done.

    def _perform(self, job: Job) -> None:
        try:
            self._call(job)
            self._store.insist("end_job", {**self._identity, "id": job.id})
        finally:
            del self._held[job.id]
            self._freed.put(None)

    def _call(self, job: Job) -> None:
        while True:
            try:
                job.func(self._context, *job.args)
            except (RedisUnavailable, DatabaseUnavailable):
                time.sleep(RETRY_PAUSE)  # Every job is safe to repeat, as it is after a crash.
                continue
            except Exception as error:
                where = traceback.extract_tb(error.__traceback__)[-1]
                place = f"{where.filename}:{where.lineno}"
                log("job.crashed", "error", job=job.id, error=type(error).__name__, at=place)
            return


def _exchange(connection: Any, commands: list[tuple[Any, ...]], raw: bool = False) -> list[Any]:
    if commands:
        connection.send_packed_command(connection.pack_commands(commands), check_health=False)
    return [connection.read_response(disable_decoding=raw) for _ in commands]
