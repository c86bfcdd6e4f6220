"""A runtime that plays a tool's speech itself, from the event stream.

    export CONNECTOR_TOOL_TOKEN=...
    python examples/stream_runtime.py http://127.0.0.1:8000 quote_cleaning '{"rooms": 3}'

It prints where a real runtime would speak, play a sound, or hand the result to its model.
"""

import json
import os
import sys
import uuid
from collections.abc import Iterator
from typing import Any

import requests


def events(response: requests.Response) -> Iterator[tuple[str, Any]]:
    name = ""
    for line in response.iter_lines(chunk_size=None):  # Each line as it arrives.
        field, _, value = line.decode().partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


def call_tool(url: str, token: str, call_id: str, tool: str, arguments: Any) -> None:
    with requests.post(
        f"{url}/stream/tools/{tool}",
        params={"agent_spoke": "false"},  # True if the model spoke along with its tool call.
        headers={"Authorization": f"Bearer {token}", "X-Call-Id": call_id},
        json=arguments,
        stream=True,
        timeout=30,
    ) as response:
        response.raise_for_status()
        for name, data in events(response):
            match name:
                case "say":
                    print("speak:", data["text"])
                case "sound_start":
                    print("play:", data["sound"])
                case "sound_stop":
                    print("stop the sound")
                case "continue":
                    print("let the model go on talking")
                case "result":
                    print("give the model:", data["result"])
                    print("the model speaks" if data["agent_speaks"] else "wait for the caller")


if __name__ == "__main__":
    url, tool, arguments = sys.argv[1:]
    token = os.environ["CONNECTOR_TOOL_TOKEN"]
    call_tool(url, token, uuid.uuid4().hex, tool, json.loads(arguments))
