"""Phone numbers, and marks against calling them, as people type them into a sheet."""

import re
from collections.abc import Mapping
from typing import Any

from connector.calls.orders import invalid, read_callee
from connector.model import RequestError

LONGEST_CELL = 200
# What stands for "nothing" in a cell, be it a number's or a mark's.
BLANK = re.compile(r"[-\u2013\u2014?.\s]*|0|0\.0|#?n/?a|none|null|nan|unknown", re.IGNORECASE)
NO = ("no", "n", "false", "f")
OPT_OUT_NAMES = ("donotcall", "dontcall", "dnc", "optout", "optedout")
OPT_OUT_WORDS = re.compile(r"do ?n[o'\u2019]?t ?call|\bdnc\b|\bopt(?:ed)?[ -]?out", re.IGNORECASE)
KIND_OF_PHONE = r"\(?(?:mobile|mob|cell|home|work|office|tel|phone|[mchw])\)?"
LABELLED = re.compile(rf"(?:{KIND_OF_PHONE}:?)?([\W\d]+?)(?:{KIND_OF_PHONE})?", re.IGNORECASE)
AS_DECIMAL = re.compile(r"(\+?\d{7,})[.,]00?")
WITH_EXPONENT = re.compile(r"\d[.,]\d+e\+?\d+", re.IGNORECASE)
BETWEEN_NUMBERS = re.compile(r"[^\d ().+\-\u2010-\u2015]+")
LOOKS_DIALLABLE = re.compile(r"(?:\D*\d){7}")


def read_number(cell: str, region: str) -> str:
    """E.164. It may be labelled, as in `202-555-0142 (cell)`, but other words may be a warning."""
    cell = cell[:LONGEST_CELL]
    if WITH_EXPONENT.fullmatch(cell):
        raise invalid(
            f"The number is {cell[:40]!r}: a spreadsheet has shortened it. "
            "Format the column as text, or upload the XLSX file itself."
        )
    bare = AS_DECIMAL.fullmatch(cell) or LABELLED.fullmatch(cell)
    return read_callee(bare[1].strip() if bare else cell, region, "The number")


def numbers_in(cell: str, region: str) -> tuple[set[str], bool]:
    """Every number in a cell, whatever stands around it, and whether one could not be read.

    For opt-outs, where it is worse to miss a number than to take one too many.
    """
    if whole := _or_none(cell, region):
        return {whole}, False
    pieces = filter(LOOKS_DIALLABLE.match, BETWEEN_NUMBERS.split(cell[:LONGEST_CELL]))
    found = {_or_none(piece.strip(" ()"), region) or _or_none(piece, region) for piece in pieces}
    is_unread = None in found or len(cell) > LONGEST_CELL or bool(WITH_EXPONENT.search(cell))
    return {number for number in found if number}, is_unread


def opt_out_names(names: Mapping[str, Any] | list[str]) -> list[str]:
    """Those such as `Do Not Call`. `Email Opt Out` says nothing about calls."""
    return [name for name in names if re.sub(r"[\W_]", "", name).lower() in OPT_OUT_NAMES]


def is_marked(value: Any) -> bool:
    """A tick, a date or a note counts as much as a yes."""
    text = str(value).strip()
    return not (BLANK.fullmatch(text) or text.lower().rstrip(".") in NO)


def _or_none(text: str, region: str) -> str | None:
    try:
        return read_number(text, region)
    except RequestError:
        return None
