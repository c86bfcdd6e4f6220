"""How much a sheet may hold, and the error for one that cannot be read."""

from connector.model import RequestError
from connector.settings import MIB

MAX_SHEET_BYTES = 32 * MIB
MAX_UNPACKED_BYTES = 200 * MIB
MAX_SHEET_ROWS = 200_000
MAX_COLUMNS = 100
MAX_CELLS = 4_000_000
MAX_CELL_CHARACTERS = 32_767  # Excel's own limit.
MAX_NAME_CHARACTERS = 200

Line = tuple[int, list[str]]  # A row's number as a spreadsheet shows it, and its cells.


class SheetError(RequestError):
    def __init__(self, message: str) -> None:
        super().__init__(422, "unreadable_sheet", message)


class SheetTooLarge(SheetError):
    def __init__(self, what: str) -> None:
        RequestError.__init__(self, 413, "sheet_too_large", f"The sheet is too large: {what}.")


def column_letters(index: int) -> str:
    """0 is A, and 26 is AA."""
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)
