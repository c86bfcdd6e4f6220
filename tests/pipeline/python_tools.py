"""The Python tools of the service tests."""

import os
import time

from connector import Call, Result, ToolError, tool


@tool(kind="lookup", deadline=10, reaction="listens")
def react(reaction: str) -> Result:
    """Choose the reaction for this one invocation."""
    return Result({"pid": os.getpid()}, reaction=reaction, post_call_prompt="Offer a text.")


@tool(kind="lookup", deadline=10, inline=True)
def inline_pid(call: Call) -> dict:
    """Runs where the request is."""
    return {"pid": os.getpid(), "caller": call.caller}


@tool(deadline=10)
def refuse(how: str) -> None:
    """Fail in one of two ways."""
    raise ToolError("The office is closed.") if how == "politely" else KeyError("db.internal")


@tool(deadline=10, timeout=0.5)
def overrun() -> str:
    """Outlast the timeout, then succeed."""
    time.sleep(2.5)
    return "ticket 7"


@tool(deadline=10)
def half_an_emoji(where: str) -> Result:
    """Give back text that UTF-8 cannot hold."""
    text = "cut \ud83d"
    if where in ("error", "exception"):
        raise ToolError(text) if where == "error" else ValueError(text)
    return Result({text: text, "huge": 10**5000}, post_call_prompt=text)
