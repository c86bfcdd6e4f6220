import pytest

from tests.support.hooks import listed, ok
from tests.zapier.runtime import EDITOR, StepError


def test_a_zap_saves_and_deletes_rows_with_the_tables_columns_as_fields(zapier, host):
    ok(host.api("PUT", "/tables/people?key=phone", data="Phone,Prénom (1)\n+13125550101,Ann\n"))
    ok(host.api("PUT", "/tables/keyless", data="a\n1\n"))
    assert zapier.dropdown("tables") == {"people": "people"}
    offered = zapier.fields("creates.save_table_row", "input", table="people").values()
    by_label = {field["label"]: field for field in offered}
    assert by_label["Phone"]["required"]
    phone, name = by_label["Phone"]["key"], by_label["Prénom (1)"]["key"]

    def save(meta=None, **inputs):
        return zapier.act("save_table_row", meta, table="people", **inputs).output

    def names():
        return [row["Prénom (1)"] for row in listed(host, "/tables/people/rows")]

    save(EDITOR, **{phone: "+13125550109"})
    assert save(**{phone: "+13125550102", name: "Bo"})["created"]
    assert save(**{phone: "(312) 555-0101", name: ""}, more={"City": "Gary"})["row"]["City"]
    assert names() == ["Ann", "Bo"]
    save(**{phone: "+13125550101", name: ""}, clear=True)
    assert names() == ["", "Bo"]

    zapier.act("delete_table_row", EDITOR, table="people", row_key="+13125550102")
    for _ in range(2):
        deleted = zapier.act("delete_table_row", table="people", row_key="+13125550101")
        assert deleted.output["key"] == "+13125550101"
    assert names() == ["Bo"]
    with pytest.raises(StepError, match="no table"):
        zapier.act("delete_table_row", table="gone", row_key="1").output  # noqa: B018
