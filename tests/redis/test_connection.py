"""One connection serves every caller, and says truly what became of a command."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import trustme

from connector.redis import keys
from connector.redis.connection import RedisFull, RedisStore, RedisUnavailable
from connector.settings import Settings, SettingsError
from tests.support.deployment import RedisServer, free_port
from tests.support.waiting import until

JOB = {"job": {"queue": "live", "task": "check_call", "subject": "call_1"}, "at": 1}


def opened(url, **more):
    return contextlib.closing(RedisStore(Settings(redis_url=url, **more)))


def test_each_of_many_callers_gets_its_own_reply_over_one_connection(store, server):
    texts = [str(number) for number in range(1000)]
    with ThreadPoolExecutor(50) as callers:
        assert list(callers.map(lambda text: store.command("ECHO", text), texts)) == texts
    assert server.client.info("clients")["connected_clients"] == 2


def test_a_refused_command_does_not_disturb_its_neighbours(store):
    sent = [store.send("SET", "a", "x"), store.send("INCR", "a"), store.send("GET", "a")]

    with pytest.raises(redis.ResponseError):
        sent[1].result(5)
    assert sent[2].result(5) == "x"


def test_a_command_that_was_given_up_before_it_left_is_never_sent(store, server):
    with server.paused():
        first = store.send("SET", "first", 1)
        until(lambda: not store.healthy)
        with pytest.raises(RedisUnavailable):
            store.command("SET", "second", 1, timeout=0.01)

    assert first.result(5) == "OK"
    assert store.command("MGET", "first", "second") == ["1", None]
    assert until(lambda: store.healthy)


def test_a_script_outlasts_a_restart_of_redis(store, server):
    server.kill()
    with ThreadPoolExecutor() as callers:
        saving = callers.submit(store.insist, "schedule", JOB)
        until(lambda: not store.healthy)
        server.start()
        saving.result(15)

    assert server.client.zcard(keys.TIMERS) == 1


def test_a_full_redis_is_told_from_an_absent_one(store, server):
    server.client.config_set("maxmemory", 1)

    with pytest.raises(RedisFull):
        store.script("schedule", JOB)
    assert not server.client.exists(keys.TIMERS)


def test_another_format_is_refused_before_any_command_is_sent(server):
    server.client.set(keys.FORMAT, 99)
    with opened(server.url) as store:
        with pytest.raises(SettingsError, match="format 99"):
            store.check()
        with pytest.raises(RedisUnavailable):
            store.command("SET", "a", 1)
    assert server.client.keys() == [keys.FORMAT]


def test_a_wrong_password_names_the_setting(server):
    server.client.config_set("requirepass", "right")
    url = server.url.replace("//", "//:wrong@")
    with opened(url) as store, pytest.raises(SettingsError, match="REDIS_URL"):
        store.check()


def test_a_self_signed_certificate_is_refused_until_the_named_setting_allows_it(tmp_path):
    pem, port = tmp_path / "redis.pem", free_port()
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    files = ("--tls-cert-file", pem, "--tls-key-file", pem)
    server = RedisServer(tmp_path, "--tls-port", port, "--tls-auth-clients", "no", *files).start()
    url = f"rediss://127.0.0.1:{port}"
    try:
        with opened(url) as store, pytest.raises(SettingsError, match="REDIS_TLS_VERIFY=false"):
            store.check()
        with opened(url, redis_tls_verify=False) as store:
            assert store.command("PING") == "PONG"
            assert redis.Redis(connection_pool=store.new_pool()).ping()
    finally:
        server.kill()
