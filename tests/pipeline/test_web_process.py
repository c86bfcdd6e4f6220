import socket

import requests

from tests.support.deployment import Deployment


def test_an_idle_connection_is_closed_quietly_and_holds_up_no_stop():
    with Deployment({}, {"GUNICORN_CMD_ARGS": "--keep-alive 1"}, workers=0) as host:
        with socket.create_connection(("127.0.0.1", host.port), timeout=20) as idle:
            assert idle.recv(1) == b""
        assert [line for line in host.logged("gunicorn.error") if line["level"] != "info"] == []

    with Deployment({}, workers=0) as host, requests.Session() as router:
        assert router.get(f"{host.url}/healthz").ok

        assert host.web.stop() == 0
        assert "graceful timeout" not in host.log.read_text()


def test_herokus_access_log_setting_puts_no_callback_token_in_the_log():
    with Deployment({}, {"GUNICORN_CMD_ARGS": "--access-logfile -"}, workers=0) as host:
        assert requests.post(f"{host.url}/callbacks/a-secret-token").status_code == 401
        host.web.stop()

        assert "a-secret-token" not in host.log.read_text()
