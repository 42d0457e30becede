"""The contents of several files as a few tables. A thousand small tables take far longer to store than to read anew."""

from collections.abc import Sequence
from itertools import accumulate
from zlib import crc32

import pandas as pd

from ..parsing.cells import join_tables
from .contents import FileContents

MANY_FILES = 50  # Fewer are each stored on their own.
SMALL_BYTES = 2**20
FILES_A_BUNDLE = 40  # On average. A new or changed file costs the reading of its bundle.
LABELS = {"trips": ("station", "end_station"), "counts": ("station",)}

Slices = dict[str, tuple[int, int, int]]  # For each table of a sheet: which joined table has it, and from row to row.


def number_bundles(names: Sequence[str], sizes: Sequence[int]) -> list[int]:
    """Each file's bundle. Its name decides whether a file starts one, so that others can come and go around it."""
    alone = [len(names) <= MANY_FILES or size > SMALL_BYTES for size in sizes]
    starts = (
        alone[at] or alone[at - 1] or crc32(ascii(name).encode()) % FILES_A_BUNDLE == 0 for at, name in enumerate(names)
    )
    return list(accumulate(map(int, starts)))


def join_contents(files: Sequence[FileContents]) -> tuple[list[tuple[str, pd.DataFrame]], list[list[Slices]]]:
    """The tables that have one name and the same columns as one, and where each sheet of each file lies in them."""
    parts: dict[tuple[object, ...], list[pd.DataFrame]] = {}

    def place(name: str, table: pd.DataFrame) -> tuple[int, int, int]:
        columns = table.columns.tolist()
        zone = table["datetime"].dtype if "datetime" in columns else None
        others = parts.setdefault(key := (name, zone, table["site"].dtype if "site" in columns else None, *columns), [])
        others.append(table)
        return list(parts).index(key), (stop := sum(map(len, others))) - len(table), stop

    slices = [[{name: place(name, own[name]) for name in own} for own in file.tables] for file in files]
    names = [str(key[0]) for key in parts]
    return [(n, join_tables(own, *LABELS.get(n, ()))) for n, own in zip(names, parts.values(), strict=True)], slices


def split_tables(tables: Sequence[pd.DataFrame], sheet: Slices) -> dict[str, pd.DataFrame]:
    """One sheet's tables. Their categories hold the stations of the whole bundle."""
    own = {name: tables[at][start:stop] for name, (at, start, stop) in sheet.items()}
    for table in own.values():
        table.index = pd.RangeIndex(len(table))
    return own
