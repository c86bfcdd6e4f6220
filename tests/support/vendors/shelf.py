"""The tools that a mock vendor keeps."""

import copy
import uuid

HIDDEN = "********"


class ToolShelf(dict):
    """Each tool as it was sent, by id."""

    hides_headers = False

    def add(self, body):
        tool_id = str(uuid.uuid4())
        self[tool_id] = copy.deepcopy(body)
        return tool_id

    def shown(self, tool_id):
        tool = copy.deepcopy(self[tool_id])
        return with_hidden_headers(tool) if self.hides_headers else tool


def with_hidden_headers(value):
    """No vendor is known to mask a header's value, and none promises not to."""
    if isinstance(value, list):
        return [with_hidden_headers(each) for each in value]
    if not isinstance(value, dict):
        return value
    if value.get("location") == "PARAMETER_LOCATION_HEADER":
        return value | {"value": HIDDEN}
    return {
        key: {name: HIDDEN if isinstance(text, str) else text for name, text in each.items()}
        if key in ("headers", "request_headers")
        else with_hidden_headers(each)
        for key, each in value.items()
    }
