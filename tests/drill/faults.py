"""The faults of a drill. Each strikes while there is work to hit, and then mends what it broke."""

import contextlib
import time
from dataclasses import dataclass

import psutil

from connector.redis import keys
from tests.support.waiting import until

PAST_THE_LEASE = 12
LONGEST_AIM = 3


@dataclass(frozen=True)
class Strike:
    fault: str
    at: float
    requests: int  # Waiting for an answer at that moment.
    runs: int  # Being executed: by the worker that was hit, or else by any.


def process_name(client, worker):
    """The name that a worker process has in Redis, once it has registered with RQ."""
    for key in client.smembers("rq:workers"):
        if client.hget(key, "pid") == str(worker.child.pid):
            return key.rpartition(":")[2].rpartition("-")[0]
    return None


class Faults:
    def __init__(self, deployment, agents, rng):
        self.strikes = []
        self._deployment = deployment
        self._redis = deployment.redis
        self._agents = agents
        self._rng = rng

    def schedule(self, count):
        """Every short fault once a round, and the long ones in every third round."""
        short = [
            self.kill_worker,
            self.kill_web,
            self.kill_one_web_process,
            self.kill_redis,
            self.pause_redis,
        ]
        long = [self.pause_redis_past_the_lease, self.pause_worker_past_the_lease]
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
        self._deployment.web.kill()
        self._deployment.web.start()
        self._deployment.wait_until_ready()

    def kill_one_web_process(self):
        children = psutil.Process(self._deployment.web.child.pid).children()
        self._aim("kill one web process")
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

    def _name(self, worker):
        return until(lambda: process_name(self._redis.client, worker), 60, 0.1)

    def _aim_at_worker(self, fault):
        worker = self._rng.choice(self._deployment.workers)
        held = keys.PROCESS_RUNS + self._name(worker)
        self._aim(fault, lambda: self._redis.client.scard(held))
        return worker

    def _aim(self, fault, count_runs=None):
        count_runs = count_runs or (lambda: self._redis.client.zcard(keys.RUNS + "running"))
        with contextlib.suppress(AssertionError):  # A miss shows in the report.
            until(lambda: self._agents.waiting and count_runs(), LONGEST_AIM)
        self.strikes.append(Strike(fault, time.time(), len(self._agents.waiting), count_runs()))
