"""The Procfile and app.json, run as Heroku runs them."""

import contextlib
import itertools
import json
import os
import secrets
import shlex
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import requests
import trustme

from tests.support.deployment import BIN, Process, RedisServer, clean_environment, free_port
from tests.support.upstream import Respond
from tests.support.waiting import until

CALLERS = 8
REQUESTS_BETWEEN_RESTARTS = 60
PLAN_CONNECTIONS = 20  # Of Heroku Postgres essential-1.


class Heroku:
    def __init__(self, folder, programs, redis_url, database_url):
        self.folder = folder
        self.manifest = json.loads((folder / "app.json").read_text())
        lines = (folder / "Procfile").read_text().splitlines()
        self.commands = dict(line.split(": ", 1) for line in lines)
        path = [place for place in os.get_exec_path() if place != str(BIN)]
        self.environment = clean_environment() | {
            "PATH": os.pathsep.join([str(programs), *path]),
            "REDIS_URL": redis_url,
            "DATABASE_URL": database_url,
            "WEB_CONCURRENCY": "2",
        }
        for name, entry in self.manifest["env"].items():
            generated = entry.get("generator") == "secret"
            self.environment[name] = secrets.token_hex(32) if generated else entry["value"]
        self.log = folder / "dynos.log"
        self.started = []

    def dyno(self, kind, port, **settings):
        environment = self.environment | {
            "PORT": str(port),
            # The buildpack's own arguments, and loopback so that the test opens no public port.
            "GUNICORN_CMD_ARGS": f"--access-logfile - --bind 127.0.0.1:{port}",
            **settings,
        }
        command = shlex.split(self.commands[kind])
        self.started.append(Process(command, self.log, environment, self.folder).start())
        return self.started[-1]

    def release(self):
        """Start the formation, and route to it once it is up."""
        port = free_port()
        dynos = [self.dyno(kind, port) for kind in self.manifest["formation"]]

        def is_up():
            assert all(dyno.child.poll() is None for dyno in dynos), self.log.read_text()
            workers = self.log.read_text().count('"worker.started"')
            with contextlib.suppress(requests.RequestException):
                ready = requests.get(f"http://127.0.0.1:{port}/readyz", timeout=5).ok
                return ready and workers > workers_before

        workers_before = self.log.read_text().count('"worker.started"')
        until(is_up, timeout=90, interval=0.1)
        self.url = f"http://127.0.0.1:{port}"
        return dynos

    def call(self, url, tool, arguments, call_id):
        headers = {"X-API-Key": self.environment["CONNECTOR_TOOL_TOKEN"], "X-Call-Id": call_id}
        return requests.post(f"{url}/tools/{tool}", json=arguments, headers=headers, timeout=30)


@pytest.fixture
def tls_redis(tmp_path):
    certificate = tmp_path / "redis.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    port = free_port()
    tls = ("--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", certificate)
    hosted = ("--tls-auth-clients", "no", "--rename-command", "CONFIG", "", "--maxmemory", "50mb")
    server = RedisServer(tmp_path, *tls, *hosted, "--maxclients", 40).start()
    server.tls_url = f"rediss://127.0.0.1:{port}"
    yield server
    server.kill()


@pytest.fixture
def heroku(clone, install, tls_redis, postgres):
    programs = install("--no-deps", "-r", "requirements.txt", cwd=clone)
    subprocess.run([BIN / "uv", "pip", "check", "-q", "-p", programs / "python"], check=True)
    app = Heroku(clone, programs, tls_redis.tls_url, postgres.new_database())
    yield app
    for dyno in app.started:
        dyno.kill()


def test_a_self_signed_certificate_is_refused_by_default_naming_the_setting(heroku):
    del heroku.environment["REDIS_TLS_VERIFY"]
    for kind in heroku.commands:
        heroku.log.write_text("")
        assert heroku.dyno(kind, free_port()).child.wait(60) != 0
        assert "set REDIS_TLS_VERIFY=false" in heroku.log.read_text()
        assert "Traceback" not in heroku.log.read_text()


def test_restarts_under_load_lose_nothing_and_repeat_nothing(heroku, tls_redis, upstream):
    upstream.on("/", Respond({"done": True}, delay=0.2))
    work = f"description: A., parameters: {{n: integer}}, http: {{url: '{upstream.url}/work'}}"
    (heroku.folder / heroku.environment["CONNECTOR_TOOLS"] / "load.yaml").write_text(
        f"tools:\n  book: {{{work}}}\n  later: {{{work}, wait_for_response: false}}\n"
    )
    dynos = heroku.release()
    assert heroku.manifest["formation"].keys() == heroku.commands.keys()
    assert "115 dollars" in heroku.call(heroku.url, "quote_cleaning", {"rooms": 3}, "a").text

    numbers, run_ids, enough = itertools.count(), {}, threading.Event()

    def keep_calling():
        while not enough.is_set():
            n, url = next(numbers), heroku.url
            request = (("book", "later", "quote_cleaning")[n % 3], {"n": n, "rooms": 1}, f"c{n}")
            try:
                answer = heroku.call(url, *request)
            except requests.ConnectionError:
                # Only a dyno that the router has left may turn a request away.
                assert url != heroku.url
                answer = heroku.call(heroku.url, *request)
            run_ids[n] = answer.headers["X-Connector-Run-Id"]

    def most_connections():
        others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
        with psycopg.connect(heroku.environment["DATABASE_URL"], autocommit=True) as database:
            most = 0
            while not enough.wait(0.05):
                most = max(most, database.execute(others).fetchone()[0])
        return most

    def let_load_flow():
        wanted = len(run_ids) + REQUESTS_BETWEEN_RESTARTS
        until(lambda: len(run_ids) >= wanted or any(each.done() for each in callers), 60)

    with ThreadPoolExecutor(CALLERS + 1) as pool:
        connections = pool.submit(most_connections)
        callers = [pool.submit(keep_calling) for _ in range(CALLERS)]
        try:
            for _ in range(2):
                let_load_flow()
                old, dynos = dynos, heroku.release()
                for dyno in old:
                    dyno.signal(signal.SIGTERM)
                seen = len(run_ids)
                until(lambda seen=seen: len(run_ids) > seen)  # Or the two signals would merge.
                for dyno in old:
                    dyno.signal(signal.SIGTERM)
                assert [dyno.child.wait(30) for dyno in old] == [0, 0]
            let_load_flow()
        finally:
            enough.set()
    for caller in callers:
        caller.result()

    def archived_as_succeeded():
        with psycopg.connect(heroku.environment["DATABASE_URL"]) as database:
            rows = database.execute("SELECT id FROM runs WHERE status = 'succeeded'")
            return {run_id for (run_id,) in rows}

    until(lambda: archived_as_succeeded() >= set(run_ids.values()), 30, 0.2)
    print(f"At most {connections.result()} connections to PostgreSQL.")
    assert 0 < connections.result() <= PLAN_CONNECTIONS
    performed = Counter(request.json["n"] for request in upstream.received())
    assert performed == {n: 1 for n in run_ids if n % 3 != 2}
    assert tls_redis.client.info("stats")["rejected_connections"] == 0
