"""Reads a sheet from a request, which may be larger than any other body."""

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

from connector.settings import KIB, MIB
from connector.sheets.limits import MAX_SHEET_BYTES, SheetTooLarge


def make_room_for_sheet() -> None:
    """Call it before anything reads the body."""
    request.max_content_length = MAX_SHEET_BYTES + 64 * KIB  # For a form's other fields.


def uploaded_sheet() -> bytes:
    """A form's file, or else the body itself. Empty if there is none."""
    make_room_for_sheet()
    try:
        if request.mimetype != "multipart/form-data":
            return request.get_data()
        return next((file.read() for file in request.files.values()), b"")
    except RequestEntityTooLarge:
        raise SheetTooLarge(f"the file is over {MAX_SHEET_BYTES // MIB} MB") from None
