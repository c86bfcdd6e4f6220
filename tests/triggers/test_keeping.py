"""Saved triggers outlive a dump, a revision, a backup and a killed worker, on SQLite."""

from collections import Counter

import pytest

from tests.support.deployment import Deployment
from tests.support.hooks import listed, unique
from tests.support.upstream import Upstream
from tests.support.waiting import until

SECRET = {"TOOL_SECRET_CRM": "the-key-of-the-crm"}
FILE = """
triggers:
  log:
    on: run.succeeded
    if: tool == 'echo'
    tool: log_word
    with: {word: "{run.result}", count: 1}
tools:
  echo: {description: Say it., kind: lookup, parameters: {word: string}, reply: "{word}"}
  log_word:
    description: Log a word.
    parameters: {word: string, count: integer}
    http: {connection: crm, url: /log}
connections:
  crm:
    url: UPSTREAM
    auth: {type: bearer, token: "{secrets.CRM}"}
"""


@pytest.fixture(scope="module")
def book():
    with Upstream() as server:
        server.on("/log", {"id": 1})
        yield server


@pytest.fixture(scope="module")
def home(book):
    with Deployment({}, SECRET) as deployment:
        assert "4 added" in apply(deployment, FILE.replace("UPSTREAM", book.url))
        until(lambda: echoes(deployment, "first"))
        until(lambda: book.log)
        yield deployment


def command(site, *arguments):
    done = site.cli(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def apply(site, text):
    (site.folder / "applied.yaml").write_text(text)
    return command(site, "apply", site.folder / "applied.yaml")


def echoes(site, word):
    return site.call("echo", {"word": word}).headers.get("X-Connector-Status") == "succeeded"


def logged(book, stem):
    return [each.json["word"] for each in book.log if stem in each.json["word"]]


def test_apply_dump_and_revisions_keep_a_trigger_and_its_connection(home, book):
    text, dump = FILE.replace("UPSTREAM", book.url), command(home, "dump")
    for again in (text, dump):
        assert "0 added, 0 changed, 4 unchanged" in apply(home, again)
    edited = text.replace("count: 1", "count: 2")
    edited = edited.replace("    auth:", "    headers: {Version: two}\n    auth:")
    assert "0 added, 2 changed, 2 unchanged" in apply(home, edited)
    for kind, name in (("trigger", "log"), ("connection", "crm")):
        command(home, "revisions", "restore", name, "1", "--kind", kind)
    assert command(home, "dump") == dump

    word = unique("word")
    home.call("echo", {"word": word})
    until(lambda: logged(book, word))
    assert book.log[-1].json == {"word": word, "count": 1}
    assert book.log[-1].headers["Authorization"] == "Bearer the-key-of-the-crm"


def test_a_restore_keeps_triggers_and_fires_for_no_old_event(home, book, tmp_path):
    stem = unique("word")
    home.call("echo", {"word": f"{stem} before"})
    until(lambda: logged(book, stem))
    # This event is in the backup, and is fired for only after it.
    home.worker.stop()
    home.run(home.call("echo", {"word": f"{stem} during"}))
    home.process.archiver.catch_up()
    command(home, "backup", tmp_path / "backup")
    home.worker.start()
    until(lambda: logged(book, f"{stem} during"), 60)

    with Deployment({}, SECRET) as restored:
        command(restored, "restore", tmp_path / "backup")
        until(lambda: echoes(restored, f"{stem} after"))
        until(lambda: logged(book, f"{stem} after"), 30)
        assert listed(restored, "/triggers") == listed(home, "/triggers")
    assert logged(book, stem) == [f"{stem} before", f"{stem} during", f"{stem} after"]


def test_each_event_has_one_run_though_the_worker_is_killed_while_firing(home, book):
    stem = unique("word")
    words = [f"{stem} {number}" for number in range(60)]

    def runs():
        found = listed(home, "/runs", tool="log_word", limit=100)
        return [run for run in found if stem in run["arguments"]["word"]]

    with home.worker.paused():
        for word in words:
            assert home.call("echo", {"word": word}).ok
    for reached in (5, 25):
        until(lambda reached=reached: len(logged(book, stem)) >= reached, 60, 0.001)
        home.worker.kill()
        assert len(logged(book, stem)) < len(words), "It was killed too late to show anything."
        home.worker.start()
    until(lambda: sum(run["status"] in ("succeeded", "unknown") for run in runs()) >= 60, 90, 0.2)

    assert Counter(run["arguments"]["word"] for run in runs()) == Counter(words)
    sent = Counter(logged(book, stem))
    assert max(sent.values()) == 1
    # One that was in flight is unknown, and waits for a person.
    assert all(sent[run["arguments"]["word"]] for run in runs() if run["status"] == "succeeded")
