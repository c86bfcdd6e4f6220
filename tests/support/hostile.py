"""Hostile neighbours: Python tools that misbehave, and tools on an upstream that never answers."""

import contextlib
import json
import socket

import psutil

# Each is a lookup under its own name, and an action under `<name>_action`.
CRASHING = ("exit", "segfault", "eat_memory", "runaway_regex")
NEVER_RETURNING = ("hang", "spin")
MISBEHAVING = CRASHING + NEVER_RETURNING

PYTHON_TOOLS = '''
import ctypes
import os
import re
import resource
import threading
import time
from pathlib import Path

from connector import tool

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
NOTES = []


def eat_memory():
    eaten = [b"x" * 2**20 for _ in range(1024)]  # Enough to show a fault, and spare the machine.
    time.sleep(60)
    return len(eaten)


def spin():
    while True:
        pass


WAYS = {
    "exit": lambda: os._exit(3),
    "segfault": lambda: ctypes.string_at(0),
    "eat_memory": eat_memory,
    "runaway_regex": lambda: re.match(r"(a+)+$", "a" * 64 + "!"),
    "hang": lambda: threading.Event().wait(),
    "spin": spin,
}


def misbehaving(name, kind, way):
    timeout = 1 if way in ("hang", "spin") else 20

    @tool(name=name, kind=kind, timeout=timeout, deadline=25)
    def function(marker: str = ""):
        """Misbehave, after adding a line to the file `marker`."""
        if marker:
            with Path(marker).open("a") as file:
                print(os.getpid(), file=file)
        return WAYS[way]()

    return function


for way in WAYS:
    globals()[f"{way}_lookup"] = misbehaving(way, "lookup", way)
    globals()[f"{way}_action"] = misbehaving(f"{way}_action", "action", way)


@tool(deadline=25)
def healthy_action(note: str = "", marker: str = ""):
    """Keep a note. With `marker`, make that file and wait until it is deleted."""
    if marker:
        Path(marker).touch()
        while Path(marker).exists():
            time.sleep(0.02)
    NOTES.append(note)
    return {"pid": os.getpid()}


@tool(kind="lookup", deadline=25)
def healthy_lookup():
    """Read the notes."""
    return {"pid": os.getpid(), "notes": NOTES[-20:]}
'''


@contextlib.contextmanager
def dead_upstream():
    """The URL of a server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def dead_tools(url, count=3, **keys):
    """A tool file whose actions `dead_0`, `dead_1` and so on all call `url`."""
    shared = {"description": "Wait in vain.", "parameters": {"reference": "string"}, **keys}
    tools = {f"dead_{n}": {**shared, "http": {"url": f"{url}/{n}"}} for n in range(count)}
    return json.dumps({"tools": tools})


def family(process):
    """A deployment's `Process` and all its descendants."""
    parent = psutil.Process(process.child.pid)
    return [parent, *parent.children(recursive=True)]


def resident_mb(process):
    total = 0
    for member in family(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total / 2**20
