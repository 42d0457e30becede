"""A user's DataFrame as a Parquet file in memory, so that it is read by the same rules as any file."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...schemas.errors import InputError


@dataclass(frozen=True)
class MemoryFile:
    name: str
    content: bytes


InputFile = Path | MemoryFile


def convert_frame(frame: pd.DataFrame | pd.Series, name: str) -> MemoryFile:
    """An index becomes columns, unless it only numbers the rows. The frame itself is not changed."""
    table = pd.DataFrame(frame)
    if table.index.names == [None] and table.index.dtype.kind not in "iuf":
        table = table.rename_axis("index")
    levels = [level for level in table.index.names if level is not None and level not in table.columns]
    table = (table.reset_index(levels) if levels else table).rename(columns=str).infer_objects()
    if isinstance(table.columns, pd.MultiIndex) or table.columns.has_duplicates:
        raise InputError(f"{name}: each column of the DataFrame needs one name of its own.")
    for column, kind in table.dtypes.items():
        if isinstance(kind, pd.PeriodDtype):
            table[column] = table[column].dt.to_timestamp()
        elif kind.kind == "m":  # A time of day.
            table[column] = (pd.Timestamp(0) + table[column]).dt.strftime("%H:%M:%S")
        elif kind.kind == "O" and not _is_text(table[column]):  # Arrow takes no mixed types, and no intervals.
            table[column] = table[column].astype("str")
    return MemoryFile(name, table.to_parquet(index=False))


def _is_text(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return isinstance(values.dtype, pd.StringDtype)
