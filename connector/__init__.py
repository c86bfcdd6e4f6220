"""Voice Connector: what a Python tool imports."""

from connector.model import Call, Result, ToolError

__all__ = ["Call", "Result", "ToolError"]
