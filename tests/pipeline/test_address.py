from tests.support.deployment import Deployment
from tests.support.waiting import until


def through_router(name):
    return {"Host": name, "X-Forwarded-Proto": "https"}


def test_the_operators_address_is_learned_and_reaches_the_workers_callbacks(upstream):
    upstream.on("/hook", {"result": "ok"})
    tools = (
        f"tools:\n  ask: {{description: Ask., rerun: always, zap: {{url: '{upstream.url}/hook'}}}}"
    )
    with Deployment({"tools.yaml": tools}, {"CONNECTOR_PUBLIC_URL": ""}) as host:

        def callback_url():
            host.call("ask", {}, "call", through_router("agent.example.com"))
            return upstream.log[-1].json["callback_url"]

        stranger = through_router("stranger.example.com") | {"Authorization": "Bearer wrong"}
        assert host.api("GET", "/me", headers=stranger).status_code == 401
        assert callback_url().startswith(f"{host.url}/callbacks/")

        host.api("GET", "/me", headers=through_router("tools.example.com"))

        until(
            lambda: callback_url().startswith("https://tools.example.com/callbacks/"), interval=0.2
        )


def test_a_public_url_that_is_set_is_never_replaced(host):
    reply = host.api("GET", "/me", headers=through_router("other.example.com"))

    assert reply.json()["url"] == host.url


def test_a_proxys_wrong_host_leaves_the_public_url_alone():
    with Deployment({}, {"CONNECTOR_PUBLIC_URL": ""}, workers=0) as host:

        def url_after(name):
            return host.api("GET", "/me", headers=through_router(name)).json()["url"]

        for inner in ("127.0.0.1:8000", "localhost", "web", "10.0.0.7", "connector.internal"):
            assert url_after(inner) == host.url
        assert url_after("tools.example.com") == "https://tools.example.com"
        for other in ("127.0.0.1:8000", "backend.example.com"):
            assert url_after(other) == "https://tools.example.com"
