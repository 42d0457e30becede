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
    """An index of times, or one with a name, becomes columns. The frame itself is not changed."""
    table = pd.DataFrame(frame)
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        table = table.rename_axis(str(table.index.name or "datetime"))
    levels = [level for level in table.index.names if level is not None and level not in table.columns]
    table = (table.reset_index(levels) if levels else table).rename(columns=str).infer_objects()
    if isinstance(table.columns, pd.MultiIndex) or table.columns.has_duplicates:
        raise InputError(f"{name}: each column of the DataFrame needs one name of its own.")
    for column, kind in table.dtypes.items():
        if isinstance(kind, pd.PeriodDtype):
            table[column] = table[column].dt.to_timestamp()
        elif kind.kind == "m":  # A time of day.
            table[column] = (pd.Timestamp(0) + table[column]).dt.strftime("%H:%M:%S")
        elif pd.api.types.is_object_dtype(kind):  # Arrow takes no column of mixed types.
            table[column] = table[column].astype("str")
    return MemoryFile(name, table.to_parquet(index=False))
