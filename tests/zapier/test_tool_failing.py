"""Tool Failing."""

from tests.support.hooks import save_tool
from tests.support.upstream import Respond
from tests.zapier.runtime import EDITOR

TRIGGER = "triggers.tool_failing"


def test_it_fires_when_a_tool_starts_failing_and_when_it_recovers(zapier, host, shop):
    tool = save_tool(host, kind="lookup", http={"url": f"{shop.url}/flaky"})
    assert zapier.results(TRIGGER, "performList", {"tool": tool}, meta=EDITOR) == [
        zapier.sample(TRIGGER)
    ]
    fired = []
    with zapier.switch_on("tool_failing", tool=tool, when="both") as zap:
        for reply in (Respond({}, 401), {"found": 1}):
            shop.on("/flaky", reply)
            for _ in range(3):
                host.call(tool, {})
            fired.append(zap.next())
    failing, recovered = fired
    assert (failing["status"], recovered["status"]) == ("failing", "recovered")
    assert tool in failing["message"]
    assert failing["id"] != recovered["id"]
    assert failing.keys() == zapier.sample(TRIGGER).keys()
    assert zapier.results(TRIGGER, "performList", {"tool": tool}, meta=EDITOR) == [failing]
