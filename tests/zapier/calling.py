"""Calls on a mock vendor, for tests of Zaps."""

import uuid

import requests

from tests.support.vendors import AGENT_ID, OUR_NUMBER


def start_call_inputs(**changes):
    return {
        "platform": "vapi",
        "agent_id": AGENT_ID,
        "to": "(202) 555-0142",
        "from": OUR_NUMBER,
        "calling_hours": "any",
        "unique_key": f"lead-{uuid.uuid4().hex}",
        **changes,
    }


def post(host, *sent):
    """Send what a vendor would. Returns the last reply."""
    for each in sent:
        reply = requests.post(host.url + each.path, each.body, headers=each.headers, timeout=30)
        assert reply.ok, reply.text
    return reply
