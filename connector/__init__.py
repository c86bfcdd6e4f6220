"""Voice Connector: what a Python tool imports."""

from connector.model import Call, Result, ToolError
from connector.tools.definition.decorator import tool

__all__ = ["Call", "Result", "ToolError", "tool"]
