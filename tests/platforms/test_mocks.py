"""The vendor mocks refuse what their vendors' contracts do not allow."""

import pytest
import requests

from tests.support.vendors.contracts import needs_spec

EXTRA = {"call_control": {"additional_context": "Done.", "trigger_response": True, "surplus": 1}}
NO_FIELD = {"conversation_initiation_client_data": {}, "surplus": 1}


@pytest.mark.parametrize(
    ("name", "method", "path", "body"),
    [
        pytest.param(
            "ultravox", "POST", "/api/agents/a/calls", {"surplus": 1}, marks=needs_spec("ultravox")
        ),
        pytest.param(
            "vapi", "POST", "/call", {"customer": {"surplus": 1}}, marks=needs_spec("vapi")
        ),
        ("retell", "PATCH", "/v2/update-live-call/c1", EXTRA),
        ("elevenlabs", "POST", "/v1/convai/twilio/outbound-call", NO_FIELD),
        ("flowbot", "POST", "/surplus", {}),
    ],
)
def test_an_unknown_key_or_endpoint_is_a_fault(vendor, method, path, body):
    header, form = vendor.key_header
    headers = {header: form.format(vendor.api_key)}
    reply = requests.request(method, vendor.url + path, json=body, headers=headers, timeout=30)
    assert reply.status_code == 400
    assert "surplus" in vendor.faults.pop()
