"""How fast one worker process clears a queue of 200 ms jobs, timed by the jobs' own log."""

import math
from pathlib import Path

from rq import Queue

from bench.figures import Figure
from bench.lab import Lab
from bench.load import QUEUED
from bench.processes import Process, Site
from bench.programs import job
from bench.systems.base import PRODUCT, STOCK_RQ
from bench.systems.product import Product
from bench.systems.redis_server import start_redis

PRODUCT_JOBS = 5000


def job_throughput(lab: Lab) -> list[Figure]:
    with lab.site.within("background") as site:
        product = _product(site, lab.upstream_url)
    with lab.site.within("stock-rq") as site:
        return [product, _stock_rq(site, math.ceil(lab.seconds / job.SECONDS))]


def _product(site: Site, upstream_url: str) -> Figure:
    product = Product(site, upstream_url)
    queued = product.server.prime(QUEUED, seconds=120, most=PRODUCT_JOBS)
    return _drain(PRODUCT, product.start_worker(), product.job_log, queued.good)


def _stock_rq(site: Site, jobs: int) -> Figure:
    redis = start_redis(site)
    queue = Queue(connection=redis.client)
    for number in range(jobs):
        queue.enqueue(job.work, str(number))
    log = site.folder / "jobs.log"
    worker = site.start("worker", ["rq", "worker", "--url", redis.url], {"BENCH_JOB_LOG": str(log)})
    return _drain(STOCK_RQ, worker, log, jobs)


def _drain(name: str, worker: Process, log: Path, jobs: int) -> Figure:
    log.touch()
    worker.wait_until(f"{jobs:,} jobs", lambda: log.read_bytes().count(b"\n") >= jobs)
    worker.stop()
    orders, starts, ends = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    seconds = max(map(float, ends)) - min(map(float, starts))
    done = len(set(orders))
    note = f"{done:,} jobs in {seconds:.1f} s"
    return Figure(name, done / seconds, "jobs/s", note, faults=len(orders) - done)
