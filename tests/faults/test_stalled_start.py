"""A worker stalls between Redis giving it a run and its hearing so."""

from connector.process import Process
from connector.runs.redaction import ABANDONED
from connector.settings import load_settings


def test_a_run_given_up_before_its_attempt_began_is_failed_not_unknown(site, monkeypatch):
    site.worker.stop()
    note = site.work("note")
    note.ask()
    for name, value in site.environment.items():
        monkeypatch.setenv(name, value)
    process = Process(load_settings(), "worker")
    host = process.host()
    insist = host.store.insist

    def lose_the_first_reply(name, arguments):
        if name == "start":
            insist(name, arguments)
            insist("leave", {"process": process.id, "outcomes": ABANDONED})
            assert note.run.status == "unknown"
        return insist(name, arguments)

    monkeypatch.setattr(host.store, "insist", lose_the_first_reply)
    try:
        host.executor.execute_queued(note.run_id)
    finally:
        process.close()

    assert note.run.status == "failed"
    assert note.arrivals == []
