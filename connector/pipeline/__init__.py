"""The path of a tool call, from its request to what the agent is told."""
