"""n8n with its default storage, and workflows that check the token and the argument."""

from itertools import pairwise
from typing import Any

import msgspec

from bench.install import Package, search_path
from bench.load import TOKEN
from bench.processes import Site, free_port, status_of
from bench.systems.base import N8N, Server

# Everything that would reach beyond this machine. All other settings are n8n's defaults.
OFFLINE = {
    "N8N_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_RUNNERS_BROKER_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_DYNAMIC_BANNERS_ENABLED": "false",
    "N8N_PERSONALIZATION_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_COMMUNITY_PACKAGES_ENABLED": "false",
    "N8N_VERIFIED_PACKAGES_ENABLED": "false",
    "N8N_DISABLED_MODULES": "community-packages,mcp-registry,instance-ai",
}
CREDENTIAL = {"id": "toolToken", "name": "Tool token"}
SHIPPED = "'Order ' + $json.body.order_id + ' has shipped.'"


def start_n8n(site: Site, package: Package, upstream_url: str) -> Server:
    port = free_port()
    settings = OFFLINE | {
        "PATH": search_path(package.node),
        "NODE_ENV": "production",
        "N8N_USER_FOLDER": str(site.folder),
        "N8N_PORT": str(port),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
    }
    header = {"name": "Authorization", "value": f"Bearer {TOKEN}"}
    fetch = _node(
        "Fetch", "httpRequest", 4.2, url=f"={upstream_url}/orders/{{{{ $json.body.order_id }}}}"
    )
    workflows = [
        _workflow("lookup", SHIPPED),
        _workflow("action", SHIPPED),
        _workflow("http_lookup", "$json.summary", fetch),
    ]
    credentials = [CREDENTIAL | {"type": "httpHeaderAuth", "data": header}]
    for kind, records in (("credentials", credentials), ("workflow", workflows)):
        path = site.folder / f"{kind}.json"
        path.write_bytes(msgspec.json.encode(records))
        site.run("set-up", [*package.command, f"import:{kind}", f"--input={path}"], settings)
    for workflow in workflows:
        site.run(
            "set-up", [*package.command, "publish:workflow", f"--id={workflow['id']}"], settings
        )

    process = site.start("n8n", [*package.command, "start"], settings)
    url = f"http://127.0.0.1:{port}/webhook"
    tools = [f"{url}/{workflow['id']}" for workflow in workflows]
    process.wait_until(N8N, lambda: all(status_of("POST", tool) == 403 for tool in tools))
    return Server(N8N, url, {"web": process})


def _workflow(tool: str, result: str, *steps: dict[str, Any]) -> dict[str, Any]:
    """Webhook, argument check, `steps`, then a reply that holds the expression `result`."""
    webhook = _node(
        "Webhook",
        "webhook",
        2,
        httpMethod="POST",
        path=tool,
        authentication="headerAuth",
        responseMode="responseNode",
    ) | {"webhookId": tool, "credentials": {"httpHeaderAuth": CREDENTIAL}}
    given = {
        "leftValue": "={{ $json.body.order_id }}",
        "operator": {"type": "string", "operation": "notEmpty", "singleValue": True},
    }
    rules = {"options": {"typeValidation": "strict", "version": 2}, "combinator": "and"}
    check = _node("Check", "if", 2.2, conditions=rules | {"conditions": [given]})
    headers = [
        {"name": "X-FlowbotAI-Agent-Reaction", "value": "speaks"},
        {"name": "X-Connector-Status", "value": "succeeded"},
    ]
    body = f"{{ responseType: 'tool-response', result: {result}, agent_reaction: 'speaks' }}"
    respond = _node(
        "Respond",
        "respondToWebhook",
        1.1,
        respondWith="json",
        responseBody=f"={{{{ {body} }}}}",
        options={"responseHeaders": {"entries": headers}},
    )
    refuse = _node(
        "Refuse", "respondToWebhook", 1.1, respondWith="noData", options={"responseCode": 400}
    )
    chain = [webhook, check, *steps, respond]
    connections = {node["name"]: {"main": [_link(after)]} for node, after in pairwise(chain)}
    connections["Check"]["main"].append(_link(refuse))
    return {
        "id": tool,
        "name": tool,
        "active": False,
        "nodes": [*chain, refuse],
        "connections": connections,
        "settings": {"executionOrder": "v1"},
    }


def _node(name: str, kind: str, version: float, **parameters: Any) -> dict[str, Any]:
    return {
        "id": name,
        "name": name,
        "type": f"n8n-nodes-base.{kind}",
        "typeVersion": version,
        "position": [0, 0],
        "parameters": {"options": {}} | parameters,
    }


def _link(node: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"node": node["name"], "type": "main", "index": 0}]
