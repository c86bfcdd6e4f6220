"""Pages of a list that is already in memory."""

from collections.abc import Sequence
from typing import TypeVar

from flask import request

from connector.database.paging import Page

PAGE_SIZE = 50

Item = TypeVar("Item")


def requested_page(items: Sequence[Item]) -> Page[Item]:
    start = max(request.args.get("cursor", 0, type=int), 0)
    end = start + PAGE_SIZE
    return Page(list(items[start:end]), str(end) if end < len(items) else None)
