"""History is trimmed by age and by size, and what promises rest on is not."""

import json
import time

import pytest

from connector.redis import keys
from tests.support.upstream import Respond
from tests.support.waiting import until

CAP_BYTES = 40 * 1024
LIMITS = {
    "age": {"CONNECTOR_HISTORY_DAYS": str(2 / 86400)},
    "size": {"CONNECTOR_HISTORY_MB": str(CAP_BYTES / 1024 / 1024)},
}
SAVED = {"description": "Greet.", "kind": "lookup", "reply": "Hello."}


@pytest.mark.parametrize("limit", LIMITS)
def test_trimming_spares_open_and_unknown_runs_repeat_records_and_tools(new_site, limit):
    with new_site(environment=LIMITS[limit]) as site:
        client = site.redis.client
        client.hset(keys.TOOLS, "greet", json.dumps({"origin": "api", "source": SAVED}))
        client.set(keys.TOOLS_VERSION, "1")
        running = site.in_flight("note")
        unknown = site.work("patient_ticket", Respond(status=500))
        done, lookup = site.work("patient_ticket"), site.work("patient_find")
        assert [work.ask() for work in (unknown, done, lookup)] == ["unknown", *["succeeded"] * 2]

        for _ in range(100):
            assert site.call("greet").json()["result"] == "Hello."
        until(lambda: not client.exists(keys.RUN + lookup.run_id))

        until(lambda: int(client.get(keys.HISTORY_BYTES)) <= (CAP_BYTES if limit == "size" else 0))
        assert client.zscore(keys.RUNS + "succeeded", done.run_id) is None
        assert client.zrange(keys.RUNS + "unknown", 0, -1) == [unknown.run_id]
        assert client.zrange(keys.RUNS + "running", 0, -1) == [running.run_id]
        assert (done.ask(), unknown.ask()) == ("succeeded", "unknown")
        assert (len(done.arrivals), len(unknown.arrivals)) == (1, 1)
        assert client.hkeys(keys.TOOLS) == ["greet"]


def test_a_repeat_record_lasts_as_long_as_its_call_goes_on(new_site):
    idle = 3
    environment = {"CONNECTOR_HISTORY_MB": "0.0001", "CONNECTOR_CALL_IDLE_SECONDS": str(idle)}
    tool = {"description": "Book.", "timeout": 2, "reply": "Booked."}
    files = {"quick.json": json.dumps({"tools": {"book": tool}})}
    with new_site(files, environment) as site:
        first = site.call("book", {}, "long-call").headers["X-Connector-Run-Id"]
        give_up = time.monotonic() + 2.5 * idle
        while time.monotonic() < give_up:
            assert site.call("book", {}, "long-call").headers["X-Connector-Run-Id"] == first
            time.sleep(0.25)
