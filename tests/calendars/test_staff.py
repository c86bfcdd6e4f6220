"""The API, the command, the console, the feed, erasure and backups."""

import gzip
import html
import json
import re
from datetime import UTC, datetime

import icalendar
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from connector.calendars.calendar import Event
from connector.calendars.feed import write_feed
from connector.calendars.rules import Span
from connector.workspaces.definitions import Key
from tests.calendars.diary import Diary
from tests.console.visitors import hidden, signed_in_as
from tests.support.deployment import Deployment
from tests.support.hooks import listed, ok, refusal, unique
from tests.support.upstream import Respond

HOSTILE = "Eve\r\nEND:VEVENT\r\nBEGIN:VALARM;x,\\N <b>"


@pytest.fixture(scope="module")
def editor(deployment):
    return signed_in_as(deployment, default="editor")


def test_staff_book_outside_the_hours_once_and_never_over_a_booking(diary):
    wanted = {"start": f"{diary.day}T18:00", "name": "Lee", "phone": "202 555 0142"}
    key = {"Idempotency-Key": "one"}

    first, again = (ok(diary.api("POST", "/bookings", wanted, headers=key), 201) for _ in range(2))
    over = diary.api("POST", "/bookings", wanted | {"start": f"{diary.day}T18:15"})

    assert (first, first["phone"]) == (again, "+12025550142")
    assert "taken" in str(refusal(over, 409))
    assert listed(diary.client, f"/calendars/{diary.name}/bookings", phone="2025550142") == [first]
    assert diary.api("DELETE", f"/bookings/{first['id']}").status_code == 204
    assert diary.api("DELETE", f"/bookings/{first['id']}").status_code == 404
    assert diary.bookings() == []


@pytest.mark.parametrize(
    ("path", "body", "why"),
    [
        ("/bookings", {"start": "tomorrow", "name": "Lee"}, "time as well as its day"),
        ("/bookings", {"start": "3/9/2027 2pm", "name": "Lee"}, "is not a time"),
        ("/bookings", {"start": "0001-01-01T00:00", "name": "Lee"}, "years away"),
        ("/bookings", {"start": "tomorrow", "name": "L" * 101}, "100 characters"),
        ("/blocks", {"start": "tomorrow", "end": "today"}, "must come after"),
        ("/blocks", {"start": "tomorrow", "weeks": 53}, "1 to 52"),
    ],
)
def test_bad_input_names_its_cause(make, path, body, why):
    assert why in str(refusal(make().api("POST", path, body), 422))


def test_the_command_lists_and_cancels(deployment, make):
    diary = make()
    diary.caller().books(diary.at("10:00"))

    [booking] = json.loads(deployment.cli("calendars", diary.name, "--json").stdout)
    cancelled = deployment.cli("calendars", diary.name, "--cancel", booking["id"])

    assert (booking["name"], cancelled.stdout[:9], diary.bookings()) == ("Dana", "Cancelled", [])


def test_the_form_makes_a_calendar_and_keeps_what_it_has_no_field_for(deployment, editor):
    name, library = unique("cal"), deployment.host.library
    form = {"name": name, "provider": "built-in", "hours": "Mon-Fri 9-5", "closed": "Christmas\n"}

    refused = editor.post("/new-calendar", form)
    assert (refused.status_code, 'id="hours-error"' in refused.text) == (422, True)
    assert f"{name}_book" in editor.follow(editor.post("/new-calendar", form | {"hours": "any"}))

    key, line = Key("calendar", name), {"text": "Welcome back.", "condition": "returning_caller"}
    book = {"sound": "typing-1", "progress_messages": {"before": line, "delayed": "Still here."}}
    saved = library.saved.get(key)
    library.save(key, saved.source | {"tools": {"book": book}}, saved.origin, "me")
    page = editor.read(f"/calendars/{name}/edit")
    form |= {"hours": "Sat 9am-noon", "ask_always": "on", "version": hidden(page, "version")}
    editor.follow(
        editor.post(f"/calendars/{name}/edit", form | {"book.before": "Welcome back.\nHi."})
    )

    assert "Welcome back." in page
    assert library.saved.get(key).source == {
        "provider": "built-in",
        "hours": "Sat 9am-noon",
        "closed": ["Christmas"],
        "prefetch": False,
        "tools": {
            "book": book
            | {"progress_messages": {"before": [line, "Hi."], "delayed": "Still here."}}
        },
    }
    assert editor.post(f"/calendars/{name}/edit", form).status_code == 409


def test_an_editor_books_blocks_and_cancels_and_a_viewer_only_looks(deployment, editor, make):
    diary = make()
    path, day = f"/calendars/{diary.name}", str(diary.day)

    editor.follow(editor.post(f"{path}/bookings", {"day": day, "time": "10:00", "name": HOSTILE}))
    page = editor.follow(editor.post(f"{path}/blocks", {"first_day": day, "reason": "Training"}))
    seen = signed_in_as(deployment, default="viewer").read(path, **{"from": day})

    assert "Bookings that were already in it stay: 1" in page
    assert diary.free() == []
    for text in ("10:00–10:30", "All day", "Training", "&lt;b&gt;"):
        assert text in seen
    assert not re.search(r"Code \d|/cancel|Add a booking", seen)
    for action in re.findall(rf'action="/console({path}/bookings/\w+/cancel)"', page):
        editor.follow(editor.post(action))
    assert (diary.bookings(), len(diary.free())) == ([], 16)


def test_a_provider_that_refuses_is_shown_as_such_and_not_as_an_empty_week(editor, make):
    diary = make("google")
    diary.meddle(lambda request, carry_out: Respond({"error": {"message": "Not Found"}}, 404))

    page = editor.read(f"/calendars/{diary.name}")

    assert ("cannot be read" in page, "HTTP 404" in page, "free time<" in page) == (
        True,
        True,
        False,
    )


def test_the_feed_opens_only_with_its_latest_link(editor, make):
    diary = make()
    diary.caller().books(diary.at("10:00"), name=HOSTILE, notes="Ünïcödé " * 40)

    def new_link():
        page = editor.follow(editor.post(f"/calendars/{diary.name}/feed"))
        return html.unescape(re.search(r"<pre>(.*\.ics)</pre>", page)[1])

    old, link = new_link(), new_link()
    [event] = icalendar.Calendar.from_ical(requests.get(link).content).subcomponents

    assert (event.start, event.end) == (diary.at("10:00"), diary.at("10:30"))
    assert (event.subcomponents, "Ünïcödé Ünïcödé" in event["DESCRIPTION"]) == ([], True)
    assert requests.get(old).status_code == 404
    editor.follow(editor.post(f"/calendars/{diary.name}/feed/delete"))
    assert requests.get(link).status_code == 404


@given(
    st.text(st.sampled_from([*'an,;:\\"\r\n\x00\x85\u2028é😀 ', "\t"]), min_size=1, max_size=120)
)
def test_any_name_stays_text_in_the_feed(name):
    moment = datetime(2027, 3, 9, tzinfo=UTC)

    feed = write_feed("dental", [Event(Span(moment, moment), "id", name=name)], moment)

    [event] = icalendar.Calendar.from_ical(feed).subcomponents
    assert set(event) == {"UID", "DTSTAMP", "DTSTART", "DTEND", "SUMMARY"}
    assert event["SUMMARY"] == "\n".join(name.splitlines()).replace("\0", "")
    assert all(len(line) <= 75 and line.decode() for line in feed.split(b"\r\n")[:-1])


def test_bookings_are_backed_up_and_erased_by_number(new_database, tmp_path):
    backup = str(tmp_path / "backup")
    with Deployment(environment={"DATABASE_URL": new_database()}) as own:
        diary = Diary(own, "built-in")
        dana, lee = diary.caller(), diary.caller()
        dana.books(diary.at("10:00"), email="dana@example.com")
        lee.books(diary.at("11:00"), name="Lee", notes=f"Or ring {dana.number[2:]}.")
        lee.confirms("move", start=diary.at("11:00"), new_start=diary.at("11:15"))
        assert own.cli("backup", backup).returncode == 0

        erased = own.cli("erase", dana.number, "--yes")
        first, second = listed(own, f"/calendars/{diary.name}/bookings")

    assert "2 bookings" in erased.stdout, erased.stdout + erased.stderr
    assert (first["phone"], first["email"], first["code"]) == (None, None, None)
    assert (first["name"] == "Dana", first["start"]) == (False, diary.at("10:00").isoformat())
    assert (second["name"], second["start"]) == ("Lee", diary.at("11:15").isoformat())
    assert second["notes"].startswith("Or ring") and dana.number[-4:] not in second["notes"]
    with gzip.open(backup, "rt") as file:
        assert any('"bookings"' in part and "dana@example.com" in part for part in file)
