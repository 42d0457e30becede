"""Tables as an Excel workbook, in which times are times, numbers are numbers, and text is only text."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..schemas.errors import InputError

SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
DAY_ZERO = datetime(1899, 12, 30)  # Excel counts the days since then.
CREATED = datetime(1980, 1, 1)  # Zip's own "no date". With the real one, the same tables would give another file.
WIDEST = 50  # In characters.
MARGIN = 3  # Characters, for the header's filter button.
NUMBER_WIDTH = 10  # Excel shows fewer decimals in a narrow column.

Writer = Callable[[int, int, Any], object]  # Takes the row, the column and the value.


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    for name, frame in tables.items():
        if len(frame) > SHEET_ROWS:
            raise InputError(
                f"The sheet `{name}` would have {len(frame):,} rows, and Excel holds {SHEET_ROWS:,}. "
                "Give --out a .parquet or .csv file."
            )
    with path.open("wb") as file, Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": CREATED})
        for name, frame in tables.items():
            _write_sheet(book, book.add_worksheet(name), frame)


def _write_sheet(book: Any, sheet: Any, frame: pd.DataFrame) -> None:
    bold, writers, columns = book.add_format({"bold": True}), [], []
    for place, (name, column) in enumerate(frame.items()):
        write, values, width = _prepare(book, sheet, column)
        writers.append(write)
        columns.append(values.astype(object).where(values.notna(), None).tolist())
        sheet.set_column(place, place, min(max(width, len(str(name))) + MARGIN, WIDEST))
        _write_text(sheet, 0, place, str(name), bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(frame), len(columns) - 1)
    for row, cells in enumerate(zip(*columns, strict=True), 1):
        for place, cell in enumerate(cells):
            if cell is not None and cell != "":
                writers[place](row, place, cell)


def _prepare(book: Any, sheet: Any, column: pd.Series) -> tuple[Writer, pd.Series, int]:
    """How to write a column's cells, their values, and their width."""
    if column.dtype.kind == "M":
        clock = column.dt.tz_localize(None)  # Excel has no zones.
        pattern = "yyyy-mm-dd" if clock.equals(clock.dt.normalize()) else "yyyy-mm-dd hh:mm"
        style, days = book.add_format({"num_format": pattern}), (clock - DAY_ZERO) / np.timedelta64(1, "D")
        return lambda row, place, day: sheet.write_number(row, place, day, style), days, len(pattern)
    if column.dtype.kind in "biuf":
        return sheet.write_boolean if column.dtype.kind == "b" else sheet.write_number, column, NUMBER_WIDTH
    text = column.astype(str)
    return lambda *cell: _write_text(sheet, *cell), text, max(map(len, text.dropna().unique()), default=0)


def _write_text(sheet: Any, row: int, place: int, text: str, *style: Any) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, unless it comes in parts.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)
