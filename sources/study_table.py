"""A table without time, for a study."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..schemas.errors import InputError
from ..schemas.settings import InputSettings
from .files.sheets import Sheet
from .files.unpack import open_sheets
from .parsing.cells import is_absent, read_numbers, read_texts
from .parsing.quarantine import Rejects
from .parsing.rows import OVERLONG

NUMERIC_SHARE = 0.9  # Of a column's values. The rest are slips, and count as missing.


@dataclass(frozen=True)
class PlainTable:
    typed: pd.DataFrame  # Numbers as numbers and the rest as text. A blank or `n/a` is missing.
    cells: pd.DataFrame  # The same rows and columns, as text, as they came.
    notes: tuple[str, ...]


def read_plain(path: Path, settings: InputSettings) -> PlainTable:
    """The first sheet of a file."""
    with open_sheets(path, settings.encoding) as sheets:
        return _read_sheet(next(sheets))


def _read_sheet(sheet: Sheet) -> PlainTable:
    cells = pd.DataFrame({name: read_texts(sheet.column(name)) for name in sheet.header})
    filled = cells.apply(lambda column: column.str.strip() != "").astype(bool)
    rejects = Rejects(sheet, len(cells))
    rejects.skip(np.flatnonzero(~filled.any(axis=1)))
    rejects.add(sheet.overlong, OVERLONG)
    rejects.close(most=0)
    kept, notes = rejects.kept, []
    numbers = {name: read_numbers(sheet.column(name), sheet.decimal_mark) for name in sheet.header}
    # Below the last row with a number, a row of a cell or two is a note; and a repeated header is no row either.
    numbered = np.any([~np.isnan(column.values) for column in numbers.values()], axis=0)
    below = ~np.maximum.accumulate(numbered[::-1])[::-1] & numbered.any() & (filled.sum(axis=1) * 2 < cells.shape[1])
    if (other := kept & (below.to_numpy() | (cells == cells.columns).all(axis=1).to_numpy())).any():
        notes.append(f"{sheet.name}: passed over {other.sum():,} rows that are headings or notes")
    kept &= ~other
    names = [name for name in sheet.header if filled[name].any() or not name.startswith("column ")]
    if not kept.any():
        raise InputError(f"{sheet.name}: there is a header, but no rows. Export the file again.")

    typed = {}
    for name in names:
        texts, values = cells[name][kept].str.strip(), numbers[name].values[kept]
        absent = is_absent(texts)
        words = ~absent & np.isnan(values)
        if words.sum() > (1 - NUMERIC_SHARE) * (~absent).sum():
            typed[name] = texts.mask(absent & (texts.str.lower() != "none")).array
            continue
        if words.any():
            notes.append(
                f"{sheet.name}: `{name}` has {words.sum():,} cells such as '{texts[words].iloc[0]}', read as missing"
            )
        whole = bool(((values % 1 == 0) & (np.abs(values) < 2**53)).all())
        typed[name] = values.astype(np.int64) if whole else values
    notes.insert(0, f"{sheet.name}: {kept.sum():,} rows of {len(names):,} columns")
    return PlainTable(pd.DataFrame(typed), cells.loc[kept, names].reset_index(drop=True), tuple(notes))
