"""XLSX files, as a library that follows Excel's own output writes them."""

import io

import xlsxwriter


def xlsx(*rows, tabs=None, hidden=(), **options):
    """A cell is a value, or a pair of a value and its format code (or built-in number)."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_formulas": False, **options}) as book:
        for name, lines in (tabs or {"Sheet1": rows}).items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for row, cells in enumerate(lines):
                for column, cell in enumerate(cells):
                    value, code = cell if isinstance(cell, tuple) else (cell, None)
                    sheet.write(row, column, value, code and book.add_format({"num_format": code}))
    return file.getvalue()
