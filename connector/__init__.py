"""Voice Connector: what a Python tool imports."""

from connector.model import Call, Result, ToolError
from connector.tools.decorator import tool

__all__ = ["Call", "Result", "ToolError", "tool"]
