"""Pages over several indexes."""

import pytest

from connector.redis.paging import newest


@pytest.mark.parametrize("limit", [1, 3, 10, 11])
def test_pages_hold_every_member_once_newest_first(store, server, limit):
    members = [f"run_{number}" for number in range(10)]
    server.client.zadd("some", dict.fromkeys(members[::2], 0))
    server.client.zadd("others", dict.fromkeys([*members[1::2], members[0]], 0))

    pages = [newest(store, ["some", "others"], None, limit)]
    while cursor := pages[-1].next_cursor:
        pages.append(newest(store, ["some", "others"], cursor, limit))

    assert [member for page in pages for member in page.items] == members[::-1]
    assert all(0 < len(page.items) <= limit for page in pages)
