"""Which addresses count as public. Nothing here opens a socket."""

import pytest

from connector.outbound.addresses import Guard, is_public
from connector.outbound.messages import Endpoint, OutboundError


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.192", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"),
    ],
)
def test_private_addresses_in_any_wrapping_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8", "2600::1"])
def test_global_addresses_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "entry", ["CRM.lan", "crm.lan:81", "10.0.0.5", "10.0.0.5:81", "10.0.0.0/8"]
)
def test_a_name_port_address_or_network_can_be_allowed(entry):
    assert Guard([entry]).permitted(Endpoint(False, "crm.lan", 81), ["10.0.0.5"]) == ["10.0.0.5"]


@pytest.mark.parametrize("entry", ["::1", "[::1]", "[::1]:81"])
def test_an_ipv6_address_can_be_allowed(entry):
    assert Guard([entry]).permitted(Endpoint(False, "::1", 81), ["::1"]) == ["::1"]


@pytest.mark.parametrize("entry", ["lan", "crm.lan:82", "10.0.0.6", "10.1.0.0/16", "::/0"])
def test_an_entry_allows_nothing_else(entry):
    with pytest.raises(OutboundError, match="CONNECTOR_ALLOW_HOSTS"):
        Guard([entry]).permitted(Endpoint(False, "crm.lan", 81), ["10.0.0.5"])


def test_only_the_public_addresses_of_a_mixed_name_are_used():
    endpoint = Endpoint(True, "example.com", 443)
    assert Guard([]).permitted(endpoint, ["10.0.0.5", "8.8.8.8"]) == ["8.8.8.8"]
