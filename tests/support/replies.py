"""Reads a tool webhook's reply."""

import json


def status(reply):
    assert reply.status_code == 200, reply.text
    return reply.headers["X-Connector-Status"]


def reaction(reply):
    assert reply.json()["agent_reaction"] == reply.headers["X-FlowbotAI-Agent-Reaction"]
    return reply.json()["agent_reaction"]


def result(reply):
    return reply.json()["result"]


def data(reply):
    return json.loads(result(reply).splitlines()[0])


def run_id(reply):
    return reply.headers["X-Connector-Run-Id"]
