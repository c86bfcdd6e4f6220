"""Making a list, and what becomes of each row that it is given."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connector.call_lists.reading import rows_of_sheet
from connector.model import RequestError
from tests.call_lists.lists import SETTINGS, numbers
from tests.support.hooks import ok, refusal
from tests.support.workbooks import xlsx


def test_a_list_is_made_paused_with_careful_defaults(site):
    made = ok(site.deployment.api("POST", "/call-lists", SETTINGS | {"consent": True}), 201)
    assert made == made | {
        "status": "paused",
        "calling_hours": "Mon-Fri 10:00-17:00",
        "timezone": None,
        "attempts": 3,
        "retry_minutes": 1440,
        "consent_by": "the API",
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"consent": None}, "`consent` must be true"),
        ({"consent": "false"}, "`consent` must be true"),
        ({"from": None}, "needs `from`"),
        ({"platform": "flowbot"}, "no known way to start a call"),
        ({"calling_hours": "9-5"}, "morning or evening"),
        ({"timezone": "Chicago"}, "IANA"),
        ({"attempts": 11}, "from 1 to 10"),
        ({"at_once": 0}, "from 1 to"),
    ],
)
def test_a_list_that_could_not_work_is_refused(site, changes, cause):
    reply = site.deployment.api("POST", "/call-lists", SETTINGS | {"consent": True} | changes)
    assert cause in refusal(reply, 422)["message"]


def test_bad_duplicate_and_opted_out_rows_are_shown_by_their_row_in_the_sheet(site, lists):
    ada, bob, eve = numbers(3)
    ok(site.deployment.api("POST", "/do-not-call", {"number": eve}), 201)
    call_list = lists.new(calling_hours="10:00-12:00")
    rows = [
        ("Order Number", "First Name", "Mobile"),
        ("20270309001", "Ada", ada),
        ("20270309002", "Bob", bob[2:]),
        ("20270309003", "Ada again", f"({ada[2:5]}) {ada[5:]}"),
        ("20270309004", "Eve", eve),
        ("20270309005", "Short", "555-0142"),
        ("20270309006", "Rounded", "1.20256E+10"),
        ("20270309007", "Blank", ""),
        ("20270309008", "Anywhere", "+18005550142"),
    ]
    loaded = ok(call_list.upload("\r\n".join(";".join(row) for row in rows)))

    left_out = [(4, "duplicate"), (5, "do_not_call"), *((row, "invalid") for row in range(6, 10))]
    assert [(each["row"], each["outcome"]) for each in loaded["skipped_rows"]] == left_out
    assert "Row 2 has the same" in loaded["skipped_rows"][0]["reason"]
    assert "never hold in all" in loaded["skipped_rows"][-1]["reason"]
    first, second = call_list.contacts(status="waiting")
    assert (first["number"], second["number"]) == (ada, bob)
    assert first["variables"] == {"order_number": "20270309001", "first_name": "Ada"}

    again = ok(call_list.upload(xlsx(*rows)))
    assert (again["added"], again["duplicate"], call_list.get()["counts"]["waiting"]) == (0, 3, 2)


@pytest.mark.parametrize(
    ("sheet", "rung"),
    [
        ("phone\n2025550142", "2025550142"),
        ("Name,NUMBER\nAda,2025550142", "2025550142"),
        ("Number,Phone Number\n99990000111,2025550142", "2025550142"),
        ("Phone,Mobile\n,2025550142", "2025550142"),
        ("Phone Type,Home Phone\nmobile,2025550142", "2025550142"),
        ("Emergency Phone,Phone\n2025550199,", ""),
        ("Work Phone,Home Phone\n2025550199,2025550142", None),
        ("Name,Account Number\nAda,2025550142", None),
    ],
)
def test_the_number_is_taken_from_the_right_column_or_the_sheet_is_refused(sheet, rung):
    if rung is None:
        with pytest.raises(RequestError, match="Name the column"):
            rows_of_sheet(sheet.encode())
    else:
        assert [row.number for row in rows_of_sheet(sheet.encode())] == [rung]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aB _-#é1", min_size=1, max_size=6).filter(str.strip), max_size=5))
def test_every_other_column_becomes_a_variable_of_its_own_or_the_sheet_is_refused(names):
    values = [f"value{place}" for place in range(len(names))]
    sheet = f"{','.join(['phone', *names])}\n{','.join(['2025550142', *values])}"
    try:
        [row] = rows_of_sheet(sheet.encode())
    except RequestError as error:
        assert "Rename one" in error.message
    else:
        assert list(row.variables.values()) == values
        assert all(name.replace("_", "a").isalnum() for name in row.variables)


def test_contacts_come_as_json_or_as_an_uploaded_file_too(site, lists):
    one, two, three = numbers(3)
    call_list, api = lists.new(), site.deployment.api
    path = f"{call_list.path}/contacts"
    ok(api("POST", path, {"number": one, "variables": {"seats": 3}}))
    ok(api("POST", path, [{"Phone": int(two[2:]), "name": "Zoë"}]))
    ok(api("POST", path, files={"file": ("leads.csv", f"phone\n{three}")}))
    found = [(each["number"], each["variables"]) for each in call_list.contacts()]
    assert found == [(one, {"seats": 3}), (two, {"name": "Zoë"}), (three, {})]
    for body in ({"contacts": "all"}, {"contacts": []}, [1]):
        refusal(api("POST", path, body), 422)


def test_results_are_safe_in_a_spreadsheet_and_can_be_loaded_again(lists):
    [phone] = numbers(1)
    call_list = lists.new()
    call_list.add([{"phone": phone, "=2+2": "=HYPERLINK(1)", "status": "gold", "": "unnamed"}])
    [row] = call_list.results()
    assert (row["'=2+2"], row["number"]) == ("'=HYPERLINK(1)", f"'{phone}")
    assert (row["status"], row["variable_status"]) == ("waiting", "gold")
    assert row["variable"] == "unnamed"
    results = call_list.client.api("GET", f"{call_list.path}/results.csv").content
    assert ok(lists.new().upload(results))["added"] == 1


def test_the_do_not_call_list_is_read_page_by_page_and_changed_over_the_api(site):
    api, phones = site.deployment.api, numbers(3)
    for phone in (*phones, phones[0][2:]):
        ok(api("POST", "/do-not-call", {"number": phone}), 201)
    found, cursor = [], ""
    while cursor is not None:
        page = ok(api("GET", "/do-not-call", params={"limit": 2, "cursor": cursor}))
        found, cursor = found + [each["number"] for each in page["data"]], page["next_cursor"]
    assert [found.count(phone) for phone in phones] == [1, 1, 1]
    ok(api("DELETE", f"/do-not-call/{phones[0]}"), 204)
    refusal(api("DELETE", f"/do-not-call/{phones[0]}"), 404)
    refusal(api("POST", "/do-not-call", {"number": "555"}), 422)
