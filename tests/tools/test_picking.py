"""`pick` takes a plain list of fields."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.definition.errors import DefinitionError
from connector.tools.handlers.picking import search, wrong_turn
from connector.tools.tool import Origin

ORDER = {"id": 1, "status": "sent", "due-date": "soon", "to": {"id": 2, "first name": "Dana"}}


def saved(pick):
    source = {"description": "Look.", "http": {"url": "https://shop.example.com", "pick": pick}}
    return build_tool("look", source, origin=Origin.FILE, settings=Settings()).source["http"][
        "pick"
    ]


@pytest.mark.parametrize(
    ("pick", "data", "expected"),
    [
        ("status, due-date", ORDER, {"status": "sent", "due-date": "soon"}),
        (["status"], ORDER, {"status": "sent"}),
        (["id", "to.id", "to.first name"], ORDER, {"id": 1, "to.id": 2, "first name": "Dana"}),
        ("all[0].id, all[].status", {"all": [ORDER]}, {"id": 1, "status": ["sent"]}),
        ("id, status", [ORDER] * 2, [{"id": 1, "status": "sent"}] * 2),
        ("status", ORDER, "sent"),
        ("[id, status]", ORDER, [1, "sent"]),
    ],
)
def test_what_is_kept(pick, data, expected):
    assert search(saved(pick), data) == expected
    assert saved(saved(pick)) == saved(pick)


def test_a_field_that_the_reply_lacks_is_named():
    assert "no `eta`" in wrong_turn("id, eta", ORDER)


@pytest.mark.parametrize("pick", [[], [{"a": "b"}], ["a == b"], "a, {b"])
def test_a_list_of_anything_but_fields_is_a_mistake(pick):
    with pytest.raises(DefinitionError, match="pick"):
        saved(pick)


@given(st.lists(st.from_regex(r"[\w@]([\w -]{0,5}\w)?", fullmatch=True), min_size=1, max_size=4))
def test_exactly_the_listed_fields_are_kept(names):
    wanted = {name: len(name) for name in names}
    assert search(saved(names), {**wanted, "not wanted": 0}) == wanted
