"""A lookup whose upstream is down stops being sent, and starts again by itself."""

from connector.runs.breaker import OPENS_AFTER
from tests.support.upstream import Respond
from tests.support.waiting import until


def test_a_lookup_that_keeps_failing_is_answered_without_its_upstream_until_that_is_back(site):
    for _ in range(OPENS_AFTER):
        assert site.work("patient_find", Respond("Down.", 503)).ask() == "failed"

    spared = site.work("patient_find")
    assert (spared.ask(), spared.arrivals) == ("failed", [])
    assert "not tried" in site.finished(spared.response).outcome.detail
    assert site.work("find").ask() == "succeeded"
    until(lambda: site.work("patient_find").ask() == "succeeded", interval=0.25)
    assert site.work("patient_find").ask() == "succeeded"
