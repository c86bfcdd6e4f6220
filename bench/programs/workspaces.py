"""Gives a deployment workspaces that each have tools of their own, and the benchmark's token."""

import sys

from msgspec import structs

from connector.process import Process
from connector.settings import load_settings
from connector.tools.definition.written import Written
from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key
from connector.workspaces.profile import Token


def add_workspaces(process: Process, count: int, tools: int) -> None:
    tokens = (Token(process.settings.tool_tokens[0]),)
    for number in range(count):
        name = f"client-{number}"
        process.hosts.registry.add(name)
        process.hosts.registry.update(name, lambda old: structs.replace(old, tool_tokens=tokens))
        names = ["lookup", *(f"lookup_{each}" for each in range(1, tools))]
        written = [_tool(tool, name) for tool in names]
        process.host(name).library.change({each.key: each for each in written}, "the benchmark")


def _tool(name: str, workspace: str) -> Written:
    source = {
        "description": f"Look up an order for {workspace}.",
        "kind": "lookup",
        "parameters": {"order_id": {"type": "string", "description": f"For {name}, {workspace}."}},
        "reply": "Order {order_id} has shipped.",
    }
    return Written(Key(TOOL, name), Origin.CONSOLE, source)


if __name__ == "__main__":
    own = Process(load_settings(), "cli")
    add_workspaces(own, *map(int, sys.argv[1:]))
    own.close()
