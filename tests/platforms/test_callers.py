"""The other party's number, in every spelling and from every platform."""

import json

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from connector.platforms import elevenlabs
from connector.platforms.callers import read_caller
from connector.platforms.ultravox.data_connection import DataConnection
from tests.platforms.samples import TOKEN, inbound, keyless, tool
from tests.support.upstream import Respond
from tests.support.vendors import CALLER, MOCKS, OUR_NUMBER


@pytest.mark.parametrize(
    "text",
    [
        CALLER,
        "202-555-0142",
        "(202) 555-0142",
        "12025550142",
        " +1 202 555 0142 ",
        "+1 202 555 0142 ext. 12",
        "tel:+1-202-555-0142;ext=12",
        "sip:+12025550142@pbx.example",
        "SIPS:2025550142@10.0.0.1:5061;transport=tls",
        "sip:%2B12025550142@pbx.example",
        '"Dana 2" <sip:+12025550142@pbx.example;user=phone>;tag=81',
        "whatsapp:+12025550142",
    ],
)
def test_every_spelling_is_the_one_number(text):
    assert read_caller(text, "US") == CALLER


@pytest.mark.parametrize("text", ["020 7946 0958", "+44 (0)20 7946 0958", "+4402079460958"])
def test_a_trunk_prefix_is_dropped(text):
    assert read_caller(text, "GB") == "+442079460958"


@pytest.mark.parametrize(
    "text",
    [
        "Anonymous",
        "RESTRICTED",
        "Private Number",
        "unknown",
        '"Anonymous" <sip:anonymous@anonymous.invalid>',
        "+266696687",
        "+86282452253",
        "+7378742833",
        "0000000000",
        "",
    ],
)
def test_a_withheld_number_is_none(text):
    assert read_caller(text, "US") is None


@pytest.mark.parametrize("region", ["US", "DE"])
@pytest.mark.parametrize("text", ["1234", "012", "sip:1234@pbx.example", "sip:dana@pbx.example"])
def test_an_extension_or_a_name_stays_as_it_came(text, region):
    assert read_caller(text, region) == text


@pytest.mark.parametrize("region", ["US", "GB", "DE", "FR", "IT", "IN", "AU", "BR", "IL", "MX"])
@pytest.mark.parametrize("kind", [PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE])
def test_a_regions_usual_forms_agree(region, kind):
    number = phonenumbers.example_number_for_type(region, kind)
    forms = [phonenumbers.format_number(number, form) for form in range(4)]
    expected = phonenumbers.format_number(number, PhoneNumberFormat.E164)
    assert {read_caller(form, region) for form in forms} == {expected}


@given(
    st.lists(st.sampled_from([*"+0129 -@;<>%x", "sip:", "tel:", "2025550142", "٣"])).map("".join)
)
def test_reading_a_caller_again_changes_nothing(text):
    read = read_caller(text, "US")
    assert read is None or read_caller(read, "US") == read


@pytest.mark.parametrize("name", ["flowbot", "livehub", "vapi", "retell", "elevenlabs"])
@pytest.mark.parametrize(
    ("sent", "read"), [("020 7946 0958", "+442079460958"), ("Anonymous", None)]
)
def test_a_tool_calls_number_is_read_in_the_deployments_region(vendor, name, sent, read):
    request = vendor.tool_call("book", {}, token=TOKEN, caller=sent).inbound
    assert keyless(name, region="GB").parse(request, "book")[0].call.caller == read


def test_the_model_cannot_fill_in_a_withheld_number():
    request = inbound({"caller": CALLER}, {"X-Caller": "Anonymous"})
    assert keyless("flowbot").parse(request, "book")[0].call.caller is None


def test_a_vapi_caller_may_be_a_sip_address():
    message = {
        "customer": {"sipUri": f"sip:{CALLER}@pbx.example"},
        "toolCallList": [{"id": "t1", "name": "book"}],
    }
    assert keyless("vapi").parse(inbound({"message": message}), None)[0].call.caller == CALLER


@pytest.mark.parametrize(
    "fields", [{"caller": "202-555-0142"}, {"variables": {"ultravox.sip.caller_id": "2025550142"}}]
)
def test_ultravox_reads_the_caller_over_http_and_its_socket(fields):
    platform = keyless("ultravox")
    socket = DataConnection(platform, inbound(headers={"X-API-Key": TOKEN}))
    frame = MOCKS["ultravox"].invocation(
        None, "book", json.dumps({**fields, "call_id": "playground"})
    )
    for request in (platform.parse(inbound(fields), "book")[0], socket.read(frame)):
        assert (request.call.caller, request.call.id) == (CALLER, None)


@pytest.mark.parametrize(("target", "caller"), [(f"tel:{CALLER}", CALLER), (None, OUR_NUMBER)])
def test_on_a_live_hub_outbound_call_the_caller_is_the_number_dialled(target, caller):
    platform = keyless("livehub")
    sheet = dict(platform.export([tool()], token=None).sheets["order_status"])
    headers = {"X-Caller": OUR_NUMBER, "X-Dialled": target or sheet["Header X-Dialled"]}
    assert platform.parse(inbound({}, headers), "book")[0].call.caller == caller


@pytest.mark.parametrize("name", ["elevenlabs"])
class TestElevenLabs:
    def caller(self, platform, caller_id, called_number):
        """As read from a request with the exported headers."""
        values = {"system__caller_id": caller_id, "system__called_number": called_number}
        schema = platform.export([tool()], token=None).document[0]["tool_config"]["api_schema"]
        headers = {
            header: values[bound["variable_name"]]
            for header, bound in schema["request_headers"].items()
            if isinstance(bound, dict) and bound["variable_name"] in values
        }
        return platform.parse(inbound({}, headers), "book")[0].call.caller

    def test_the_caller_is_the_end_that_is_not_the_accounts_own(
        self, platform, vendor, monkeypatch
    ):
        monkeypatch.setattr(elevenlabs, "LISTING_TIMEOUT", 60)  # The mock imports a large SDK.
        assert self.caller(platform, OUR_NUMBER, CALLER) == CALLER
        assert self.caller(platform, CALLER, OUR_NUMBER) == CALLER
        assert self.caller(platform, CALLER, "+12025550199") == CALLER
        assert len(vendor.log) == 1

    def test_a_call_goes_on_when_the_numbers_cannot_be_listed(self, platform, vendor):
        vendor.fail_next("phone-numbers", Respond(status=500))
        assert self.caller(platform, CALLER, OUR_NUMBER) == CALLER
