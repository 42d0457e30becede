"""Tables as files for people: Parquet or CSV, by extension."""

from pathlib import Path

import pandas as pd

FORMULA_START = r"[=+\-@\t\r]"
NUMBER = r"[+-]?[\d.,]*(?:\d[eE][+-]?\d+)?"  # A lone sign too: a spreadsheet takes neither for a formula.


def export_table(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        header = list(_defuse(pd.Series(frame.columns, dtype=str)))
        cells = pd.DataFrame({name: _as_cells(column) for name, column in frame.items()})
        cells.to_csv(path, index=False, header=header, lineterminator="\n")


def _as_cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    codes, values = pd.factorize(column)  # A panel repeats each time and station thousands of times.
    return pd.Series(_defuse(pd.Series(values).astype(str)).array.take(codes, allow_fill=True), column.index)


def _defuse(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> _defuse(pd.Series(["=1+1", "-3.5", "Pier 4"])).tolist()
    ["'=1+1", '-3.5', 'Pier 4']
    """
    return text.mask(text.str.match(FORMULA_START) & ~text.str.fullmatch(NUMBER), "'" + text)
