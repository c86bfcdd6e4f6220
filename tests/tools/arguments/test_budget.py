"""Long cleaning takes turns with other work, and ends."""

import json
import subprocess
import sys

import pytest

# A web process runs the calls of a batch on greenlets. `bystander` stands for another caller.
BATCH = """
from gevent import monkey; monkey.patch_all()
import datetime, json, sys, gevent
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.tool import Origin
spec, item, count = json.loads(sys.argv[1])
source = {"description": "d", "reply": "r", "parameters": {"it": {"type": "list", "items": spec}}}
clean = build_tool("t", source, origin=Origin.FILE, settings=Settings()).parameters.clean
now = datetime.datetime.now(datetime.UTC)
batch = [gevent.spawn(clean, {"it": [item] * count}, {}, now) for _ in range(32)]
def bystander():
    gevent.sleep(0.001)
    return clean({"it": []}, {}, now).values, sum(call.dead for call in batch)
values, finished = gevent.spawn(bystander).get()
print(json.dumps([values, finished, [call.get().problems for call in batch]]))
"""


@pytest.mark.parametrize(
    "items",
    [("datetime", "a week from Friday 3pm", 10_000), ({"pattern": "(a|aa)+"}, "a" * 200 + "!", 50)],
    ids=["dates", "patterns"],
)
def test_batch_of_slow_lists_lets_another_caller_by_and_is_refused(items):
    printed = subprocess.check_output([sys.executable, "-c", BATCH, json.dumps(items)], timeout=60)
    values, finished_before_bystander, problems = json.loads(printed)
    assert values == {"it": []}
    assert finished_before_bystander < 16
    assert problems == [["There are too many items to check. Send fewer."]] * 32


def test_lists_share_the_requests_time(clean):
    specs = {f"list_{number}": {"type": "list", "items": "date"} for number in range(400)}
    cleaned = clean(specs, {name: ["the first Wednesday in May"] * 500 for name in specs})
    assert cleaned.problems == ("There are too many items to check. Send fewer.",)


def test_list_that_needs_several_turns_is_read_whole(clean):
    cleaned = clean({"it": {"type": "list", "items": "date"}}, {"it": ["March 9"] * 200})
    assert cleaned.values == {"it": ["2027-03-09"] * 200}
