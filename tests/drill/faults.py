"""The faults of a drill. Each strikes while there is work to hit, and then mends what it broke."""

import contextlib
import time
from collections import Counter

import psutil

from connector.redis import keys
from connector.runs.record import decode_run
from tests.drill import stepped
from tests.drill.neighbour import HEALTHY, ask
from tests.drill.report import Strike
from tests.support.waiting import until

PAST_THE_LEASE = 12  # And past the time limit of a query.
LONGEST_AIM = 3


def process_name(client, worker):
    """The name that a worker process has in Redis, once it has registered with RQ."""
    for key in client.smembers("rq:workers"):
        if client.hget(key, "pid") == str(worker.child.pid):
            return key.rpartition(":")[2].partition("-")[0]
    return None


class Faults:
    def __init__(self, deployment, postgres, waiting, rng):
        """`waiting` counts the requests that wait for an answer."""
        self.strikes = []
        self.told_without_sql = Counter()
        self._postgres = postgres
        self._deployment = deployment
        self._redis = deployment.redis
        self._waiting = waiting
        self._rng = rng

    def schedule(self, count):
        """Every short fault once a round, and the long ones in every third round."""
        short = [
            self.kill_worker,
            self.kill_web,
            self.kill_one_web_process,
            self.kill_redis,
            self.pause_redis,
            self.kill_postgres,
            self.pause_postgres,
        ]
        long = [
            self.pause_redis_past_the_lease,
            self.pause_worker_past_the_lease,
            self.pause_postgres_past_the_lease,
        ]
        faults, rounds = [], 0
        while len(faults) < count:
            chosen = short + long if rounds % 3 == 1 else short
            faults += self._rng.sample(chosen, len(chosen))
            rounds += 1
        return faults

    def kill_worker(self):
        worker = self._aim_at_worker("kill worker")
        worker.kill()
        worker.start()
        self._name(worker)

    def pause_worker_past_the_lease(self):
        with self._aim_at_worker(f"pause worker {PAST_THE_LEASE} s").paused():
            time.sleep(PAST_THE_LEASE)

    def kill_web(self):
        self._aim("kill web")
        with self._replacing_webs(len(self._webs())):
            self._deployment.web.kill()
            self._deployment.web.start()
        self._deployment.wait_until_ready()

    def kill_one_web_process(self):
        children = self._webs()
        self._aim("kill one web process")
        with self._replacing_webs(1):
            children[self._rng.randrange(2) % len(children)].kill()

    def kill_redis(self):
        self._aim("kill Redis")
        self._redis.kill()
        time.sleep(self._rng.uniform(0, 3))
        self._redis.start()

    def pause_redis(self):
        self._pause_redis("pause Redis 1 to 6 s", self._rng.uniform(1, 6))

    def pause_redis_past_the_lease(self):
        self._pause_redis(f"pause Redis {PAST_THE_LEASE} s", PAST_THE_LEASE)

    def _pause_redis(self, fault, seconds):
        self._aim(fault)
        with self._redis.paused():
            time.sleep(seconds)

    def kill_postgres(self):
        self._aim("kill PostgreSQL")
        self._postgres.kill()
        self._call_without_sql(self._rng.uniform(0, 3))
        self._postgres.start()

    def pause_postgres(self):
        self._pause_postgres("pause PostgreSQL 1 to 6 s", self._rng.uniform(1, 6))

    def pause_postgres_past_the_lease(self):
        self._pause_postgres(f"pause PostgreSQL {PAST_THE_LEASE} s", PAST_THE_LEASE)

    def _pause_postgres(self, fault, seconds):
        self._aim(fault)
        with self._postgres.paused():
            self._call_without_sql(seconds)

    def _call_without_sql(self, seconds):
        """SQL stays away until they are answered, so a call that needed it could not succeed."""
        until_then = time.monotonic() + seconds
        while True:
            self.told_without_sql.update(
                ask(self._deployment, f"patient_{tool}").status for tool in HEALTHY
            )
            if time.monotonic() > until_then:
                return
            time.sleep(0.2)

    def _webs(self):
        return psutil.Process(self._deployment.web.child.pid).children()

    @contextlib.contextmanager
    def _replacing_webs(self, count):
        """Waits for this many new web processes, since none can start while a store is away."""

        def beating():
            return {
                name for name in self._redis.client.zrange(keys.PROCESSES, 0, -1) if "web" in name
            }

        before = beating()
        yield
        until(lambda: len(beating() - before) >= count, 60, 0.1)

    def _count_running(self):
        client = self._redis.client
        processes = client.zrange(keys.PROCESSES, 0, -1)
        return sum(client.scard(keys.PROCESS_RUNS + process) for process in processes)

    def _name(self, worker):
        return until(lambda: process_name(self._redis.client, worker), 60, 0.1)

    def _aim_at_worker(self, fault):
        worker = self._rng.choice(self._deployment.workers)
        held = keys.PROCESS_RUNS + self._name(worker)
        client = self._redis.client

        def is_in_steps(member):
            workspace, run_id = member.split()
            record = client.get(keys.key_in(workspace, keys.RUN, run_id))
            return record and decode_run(record).tool == stepped.TOOL

        with contextlib.suppress(AssertionError):  # A miss shows in the report.
            until(lambda: any(map(is_in_steps, client.smembers(held))), LONGEST_AIM)
        self._aim(fault, lambda: client.scard(held))
        return worker

    def _aim(self, fault, count_runs=None):
        count_runs = count_runs or self._count_running
        with contextlib.suppress(AssertionError):  # A miss shows in the report.
            until(lambda: self._waiting() and count_runs(), LONGEST_AIM)
        self.strikes.append(Strike(fault, time.time(), self._waiting(), count_runs()))
