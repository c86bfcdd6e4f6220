"""A user's tool named check_status wins, and the built-in one gives way."""

import re

from tests.support.deployment import new_call_id
from tests.support.hooks import ok
from tests.support.replies import data, result
from tests.support.upstream import Respond
from tests.support.waiting import until


def test_the_built_in_tool_takes_another_name(host, route, call_id):
    own = {"description": "Mine.", "kind": "lookup", "reply": "Shipped, {caler or 'friend'}."}
    ok(host.api("PUT", "/tools/check_status", own))
    try:
        assert "'caller'" in ok(host.api("GET", "/tools/check_status"))["warnings"][0]
        until(lambda: all(said(host) == "Shipped, friend." for _ in range(8)))
        slow = route(Respond({"eta": "Friday"}, delay=0.6))
        pending = result(host.call("slow_lookup", slow.arguments(), call_id))
        name, reference = re.search(r'call (\w+) with reference "(\w+)"', pending).groups()

        assert name == "host_check_status"
        assert data(host.call(name, {"reference": reference}, call_id)) == {"eta": "Friday"}
    finally:
        host.api("DELETE", "/tools/check_status")
        until(lambda: all(said(host) != "Shipped, friend." for _ in range(8)))


def said(host):
    return result(host.call("check_status", {}, new_call_id()))
