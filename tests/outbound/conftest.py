import contextlib
import os

import pytest
import trustme

from connector.outbound.client import Client
from connector.outbound.network import AUTHORITY_SETTINGS
from tests.outbound.servers import SecureUpstream


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in AUTHORITY_SETTINGS:
            monkeypatch.delenv(name)


@pytest.fixture
def client():
    with contextlib.closing(Client(["127.0.0.1"])) as opened:
        yield opened


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


@pytest.fixture
def secure(authority):
    with SecureUpstream(authority) as server:
        server.on("/", "ok")
        yield server
