import csv
import io
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from sqlalchemy import select

from connector.database.table_tables import table_index, table_rows
from connector.sheets import MAX_SHEET_BYTES
from tests.support.deployment import Workspace
from tests.support.hooks import ok
from tests.support.waiting import until
from tests.support.workbooks import xlsx
from tests.tables.shop import result

STOCK = "Sku,Name,Price\n007,Bolt,1.50\nA/2,Nut,0.20\n"
ROWS = [
    {"Sku": "007", "Name": "Bolt", "Price": "1.50"},
    {"Sku": "A/2", "Name": "Nut", "Price": "0.20"},
]


@pytest.fixture
def stock(shop):
    path = f"/tables/stock_{uuid.uuid4().hex[:8]}"
    ok(shop.api("PUT", f"{path}?key=sku", data=STOCK))
    return path


def rows_of(shop, path, **query):
    return ok(shop.api("GET", f"{path}/rows", params=query))["data"]


def test_a_sheet_creates_a_table_whose_rows_come_in_pages(shop, stock):
    table = ok(shop.api("GET", stock))
    assert (table["rows"], table["columns"]) == (2, ["Sku", "Name", "Price"])
    assert table in ok(shop.api("GET", "/tables"))["data"]
    first = ok(shop.api("GET", f"{stock}/rows?limit=1"))
    last = ok(shop.api("GET", f"{stock}/rows?limit=1&cursor={first['next_cursor']}"))
    assert (first["data"] + last["data"], last["next_cursor"]) == (ROWS, None)


def test_a_workbook_replaces_every_row_and_the_old_ones_are_deleted(shop, stock):
    old = shop.host.tables.state(stock.split("/")[2]).version
    ok(shop.api("PUT", stock, files={"file": xlsx(["sku", "name"], [(9, "000"), "Washer"])}))
    assert rows_of(shop, stock) == [{"sku": "009", "name": "Washer"}]
    assert rows_of(shop, stock, search="bolt") == []
    for table in (table_rows, table_index):
        until(lambda table=table: not shop.sql(select(table).filter_by(version=old)), 60)


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("", "empty"),
        ("Sku,Name\n", "no rows"),
        ("Code,Name\n1,a\n", "no column 'sku'"),
        ("Sku,Name\n1,a\n,b\n", "Row 3 has no Sku"),
        ("Sku,Name\nx,a\ny,b\nX,c\n", "Rows 2 and 4 both"),
        ("Sku,Name\n415-555-0123,a\n212-555-0123,b\n+14155550123,c\n", "Rows 2 and 4 both"),
        ('Sku,Name\n1,"a\n', "quotation mark"),
    ],
)
def test_a_refused_sheet_leaves_the_old_rows(shop, stock, sheet, cause):
    assert cause in ok(shop.api("PUT", stock, data=sheet), 422)["error"]["message"]
    assert rows_of(shop, stock) == ROWS


def test_a_refused_sheet_creates_no_table(shop):
    ok(shop.api("PUT", "/tables/never", data="a,a\n1,2\n"), 422)
    ok(shop.api("GET", "/tables/never"), 404)


def test_a_sheet_may_be_larger_than_other_requests_but_has_a_limit(shop, stock):
    ok(shop.api("PUT", stock, data=STOCK + ("," + " " * 100_000 + "\n") * 110))
    too_large = shop.api("PUT", stock, data=bytes(MAX_SHEET_BYTES + 1))
    assert "32 MB" in ok(too_large, 413)["error"]["message"]


def test_a_sheet_must_keep_the_columns_that_tools_read(shop, stock):
    lookup = {"name": stock.split("/")[2], "where": {"name": "nut"}, "columns": ["price"]}
    ok(shop.api("PUT", "/tools/nut", {"description": "A nut.", "table": lookup}))
    refusal = ok(shop.api("PUT", stock, data="sku,name\n1,Nut\n"), 422)
    assert "'price', which the tool nut reads" in refusal["error"]["message"]
    assert result(shop, "nut") == [{"price": "0.20"}]
    assert ok(shop.api("DELETE", stock), 409)["error"]["code"] == "in_use"


def test_a_row_is_saved_by_its_key_and_keeps_the_cells_not_given(shop, stock):
    changes = [{"sku": "a/2", "name": "Wing screw"}, {"SKU": 8, "Colour": "red"}]
    saved = ok(shop.api("POST", f"{stock}/rows", {"rows": changes}))["data"]
    assert [each["created"] for each in saved] == [False, True]
    assert rows_of(shop, stock, search="wing screws") == [
        {"Sku": "a/2", "Name": "Wing screw", "Price": "0.20", "Colour": ""}
    ]
    assert rows_of(shop, stock, search="nut") == []
    assert rows_of(shop, stock, key="8")[0]["Colour"] == "red"
    assert ok(shop.api("GET", stock))["rows"] == 3


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"name": "x"}, "needs its Sku"),
        ({"sku": "1", "prise": "2"}, "Did you mean 'Price'"),
        ({"sku": "1", "name": ["a"]}, "one text"),
        ({"sku": "1", "Sku": "2"}, "two values"),
        ({"sku": "1", "name": "x" * 40_000}, "at most"),
    ],
)
def test_one_bad_row_saves_none(shop, stock, row, cause):
    reply = shop.api("POST", f"{stock}/rows", {"rows": [{"sku": "fine"}, row]})
    assert cause in ok(reply, 422)["error"]["message"]
    assert rows_of(shop, stock) == ROWS


def test_a_row_and_a_table_are_deleted(shop, stock):
    row = f"{stock}/rows/{quote('a/2', safe='')}"
    assert [shop.api("DELETE", row).status_code for _ in range(2)] == [204, 404]
    assert (rows_of(shop, stock), rows_of(shop, stock, search="nut")) == (ROWS[:1], [])
    assert shop.api("DELETE", stock).status_code == 204
    ok(shop.api("GET", f"{stock}/rows"), 404)


def test_saves_at_the_same_moment_lose_no_row_and_double_none(shop, stock):
    def save(number):
        ok(shop.api("POST", f"{stock}/rows", {"sku": f"n{number % 12}", "name": "Rivet"}))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(24)))
    assert len(rows_of(shop, stock, search="rivet")) == 12
    assert ok(shop.api("GET", stock))["rows"] == 14


def test_a_reader_sees_the_old_rows_or_the_new_and_never_a_gap(shop, stock):
    def replace():
        for price in range(3):
            lines = "".join(f"{number},Pin,{price}\n" for number in range(2500))
            ok(shop.api("PUT", stock, data=f"{STOCK}{lines}"))

    with ThreadPoolExecutor(1) as pool:
        replacing = pool.submit(replace)
        while not replacing.done():
            assert rows_of(shop, stock, key="007") == ROWS[:1]
            assert ok(shop.api("GET", stock))["rows"] in (2, 2502)
        replacing.result()
    assert len(shop.api("GET", f"{stock}/rows.csv").text.splitlines()) == 2503


def test_a_download_is_safe_in_a_spreadsheet_and_can_be_uploaded_again(shop, stock):
    ok(shop.api("POST", f"{stock}/rows", {"sku": "+14155550123", "name": "=1+1"}))
    before, file = rows_of(shop, stock), shop.api("GET", f"{stock}/rows.csv").content
    assert list(csv.reader(io.StringIO(file.decode())))[-1] == ["'+14155550123", "'=1+1", ""]
    ok(shop.api("PUT", stock, data=file))
    assert rows_of(shop, stock) == before


def test_a_table_from_a_file_cannot_be_changed_from_outside(shop):
    for method, path in (("PUT", ""), ("POST", "/rows"), ("DELETE", "/rows/x"), ("DELETE", "")):
        reply = shop.api(method, f"/tables/prices{path}", {"service": "x"})
        assert ok(reply, 409)["error"]["code"] == "read_only"


def test_each_workspace_has_its_own_rows(shop, stock):
    other = Workspace(shop, "other", {})
    until(lambda: other.api("GET", "/tables").ok)
    ok(other.api("PUT", stock, data="sku\nelse\n"))
    assert (rows_of(other, stock), rows_of(shop, stock)) == ([{"sku": "else"}], ROWS)


def test_erasing_a_caller_deletes_their_row_and_their_number_from_others(shop):
    sheet = "phone,note\n(312) 555-0177,Dana\n+13125550178,Or ring 312 555 0177\n"
    ok(shop.api("PUT", "/tables/people?key=phone", data=sheet))
    assert "2 table rows" in shop.cli("erase", "+13125550177", "--yes").stdout
    left = [{"phone": "+13125550178", "note": "Or ring [erased]"}]
    assert (rows_of(shop, "/tables/people"), rows_of(shop, "/tables/people", search="Dana")) == (
        left,
        [],
    )


def test_commands_load_search_and_download(shop, tmp_path):
    (tmp_path / "stock.csv").write_text(STOCK)
    assert "2 rows" in shop.cli("tables", "load", "typed", tmp_path / "stock.csv").stdout
    assert "1.50" in shop.cli("tables", "search", "typed", "bolts").stdout
    assert '"007","Bolt"' in shop.cli("tables", "download", "typed").stdout
    assert "typed" in shop.cli("tables", "list").stdout
    assert "deleted" in shop.cli("tables", "delete", "typed", "--yes").stdout
