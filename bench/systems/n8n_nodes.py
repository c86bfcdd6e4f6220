"""Builds n8n's workflows from its stock nodes."""

from itertools import pairwise
from typing import Any

Node = dict[str, Any]

CREDENTIAL = {"id": "toolToken", "name": "Tool token"}
CHECK = "Check"


def workflow(name: str, chain: list[Node]) -> dict[str, Any]:
    """The nodes in a row. What fails its `branch`, if it has one, is refused."""
    nodes = list(chain)
    connections = {each["name"]: {"main": [_link(after)]} for each, after in pairwise(chain)}
    if CHECK in connections:
        options = {"responseCode": 400}
        nodes.append(node("Refuse", "respondToWebhook", 1.1, respondWith="noData", options=options))
        connections[CHECK]["main"].append(_link(nodes[-1]))
    return {
        "id": name,
        "name": name,
        "active": False,
        "nodes": nodes,
        "connections": connections,
        "settings": {"executionOrder": "v1"},
    }


def webhook(path: str, responds: str = "responseNode") -> Node:
    options = {"httpMethod": "POST", "authentication": "headerAuth", "responseMode": responds}
    entry = node("Webhook", "webhook", 2, path=path, **options)
    return entry | {"webhookId": path, "credentials": {"httpHeaderAuth": CREDENTIAL}}


def branch(value: str, kind: str, operation: str) -> Node:
    condition = {
        "leftValue": f"={{{{ {value} }}}}",
        "operator": {"type": kind, "operation": operation, "singleValue": True},
    }
    rules = {"options": {"typeValidation": "strict", "version": 2}, "combinator": "and"}
    return node(CHECK, "if", 2.2, conditions=rules | {"conditions": [condition]})


def reply(result: str) -> Node:
    """A reply that holds the expression `result`."""
    headers = [
        {"name": "X-FlowbotAI-Agent-Reaction", "value": "speaks"},
        {"name": "X-Connector-Status", "value": "succeeded"},
    ]
    body = f"{{ responseType: 'tool-response', result: {result}, agent_reaction: 'speaks' }}"
    return node(
        "Respond",
        "respondToWebhook",
        1.1,
        respondWith="json",
        responseBody=f"={{{{ {body} }}}}",
        options={"responseHeaders": {"entries": headers}},
    )


def node(name: str, kind: str, version: float, **parameters: Any) -> Node:
    return {
        "id": name,
        "name": name,
        "type": f"n8n-nodes-base.{kind}",
        "typeVersion": version,
        "position": [0, 0],
        "parameters": {"options": {}} | parameters,
    }


def _link(target: Node) -> list[dict[str, Any]]:
    return [{"node": target["name"], "type": "main", "index": 0}]
