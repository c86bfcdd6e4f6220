"""Voice Connector: what a Python tool imports."""

from connector.model import Call, Result, ToolError
from connector.tools.definition.decorator import tool
from connector.tools.secrets import secret

__all__ = ["Call", "Result", "ToolError", "secret", "tool"]
