"""A search whose words are common but seldom meet goes a stretch at a time, and misses nothing."""

import html
import json
import random
import re
import time

import pytest

from connector.database import matching, tables
from connector.database.connection import HISTORY_LOCK
from connector.database.paging import Window, full_page, page_matching
from connector.database.rows import insert_rows
from connector.history.indexing import run_row
from connector.model import Kind, RunStatus
from connector.runs.record import Request, Run, to_json
from tests.console.visitors import Visitor
from tests.support.deployment import Deployment
from tests.zapier.runtime import Zapier

ROWS = 8000
FIRST = round(time.time() * 1000) - 2 * ROWS * 1000
BOTH = (7900, 40, 3)  # Only these runs say both `refund` and `visit`.


def note(number):
    if number in BOTH:
        return "refund visit zebra"
    return f"{'refund' if number % 2 else 'visit'} third{number % 3} seventh{number % 7}"


def position(number):
    return (FIRST + number * 1000) * 1000


def run_id(number):
    return f"run_{position(number):013x}{number:016x}"


@pytest.fixture(scope="module")
def site(new_database):
    rows = []
    for number in range(ROWS):
        request = to_json(Request({"note": note(number)}, "vapi", None, None))
        created = position(number) // 1000
        run = Run(run_id(number), "look", Kind.LOOKUP, RunStatus.SUCCEEDED, created, request, "{}")
        rows.append(run_row(position(number), "default", run, to_json(run), None))
    with Deployment({}, {"DATABASE_URL": new_database()}) as deployment:
        database = deployment.process.database
        database.write(lambda sql: insert_rows(sql, tables.runs, rows), HISTORY_LOCK, 60)
        yield deployment


def test_a_rare_word_is_found_in_one_page(site):
    page = site.api("GET", "/runs", params={"search": "refund zebra visit"}).json()
    assert [run["id"] for run in page["data"]] == list(map(run_id, BOTH))
    assert page["next_cursor"] is None


def test_the_console_says_how_far_it_looked_and_goes_on(site):
    owner = Visitor(site)
    owner.sign_in()
    page = owner.read("/runs", q="refund visit")
    assert "Searched back to <time" in page
    seen = re.findall(r"/runs/(run_\w+)", page)
    assert seen == [run_id(BOTH[0])]
    while link := re.search(r'rel="next" href="/console([^"]+)">Search further back', page):
        assert "No runs like that" not in page
        page = owner.read(html.unescape(link[1]))
        seen += re.findall(r"/runs/(run_\w+)", page)
    assert seen == list(map(run_id, BOTH))
    assert re.findall(r"run_\w{29}", owner.read("/runs.csv", q="refund visit")) == seen


def test_the_command_goes_on_until_its_list_is_full(site):
    listed = site.cli("runs", "list", "--search", "refund visit", "--limit", "2", "--json")
    page = json.loads(listed.stdout)
    assert [run["id"] for run in page["data"]] == list(map(run_id, BOTH[:2]))
    assert page["next_cursor"]


def test_a_zap_goes_on_to_the_end(site):
    with Zapier(site.url) as zapier:
        found = zapier.search("find_run", by="search", search="refund visit")
    assert [run["id"] for run in found] == list(map(run_id, BOTH))


@pytest.mark.parametrize("seed", range(8))
def test_pages_hold_every_match_once_wherever_they_stop(site, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(matching, "CANDIDATES", chance.randint(30, 90))
    monkeypatch.setattr(matching, "CANDIDATES_A_MATCH", 0)
    monkeypatch.setattr(matching, "NEWEST_ROWS", 10)
    terms = [{"refund"}, {f"third{chance.randrange(3)}"}, {f"seventh{seed % 7}", "zebra"}]
    start = chance.randrange(ROWS - 1500)
    numbers = range(start, start + chance.randrange(500, 1500))
    window = Window(position(numbers.start), position(numbers.stop))

    def read(cursor, limit):
        rest = window.before(cursor)
        return site.process.database.read(
            lambda sql: page_matching(sql, tables.runs, terms, rest, limit)
        )

    found, cursor = [], ""
    while cursor is not None:
        page = full_page(read, cursor, chance.randint(1, 30))
        found, cursor = found + [row.id for row in page.items], page.next_cursor
    wanted = [n for n in numbers if all(group & set(note(n).split()) for group in terms)]
    assert found == list(map(run_id, reversed(wanted)))
