"""A sheet is one table as a file holds it: a header, and columns of cells that nothing has interpreted yet."""

import re
import statistics
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import InputError
from ..layouts.catalogue import TIME_HEADERS, list_stems
from ..parsing.cells import NUMBER, Column, find_decimal_mark, pc, read_texts
from ..parsing.dates import looks_dated
from ..parsing.units import is_unit
from . import limits

SAMPLE_ROWS = 200
MOST_SUBHEADINGS = 3
PLAIN_MARKS = str.maketrans("（）［］，", "()[],")
Rows = Sequence[Sequence[str]]


class Sheet(ABC):
    """Rows are numbered from 0, beneath the header."""

    name: str  # For messages: the file's name, with that of the member or worksheet if it has several.
    header: list[str]  # Trimmed, and distinct.
    sample: Rows  # The first rows, as text.
    preamble: Rows = ()  # The rows above the header.
    encoding: str | None = None
    usual_mark: str = "."
    unit_of_place = "line"
    is_cut_off = False  # Whether the file ends in the middle of its last row. Known once columns are loaded.

    def load(self, names: Iterable[str]) -> None:  # noqa: B027 (only a text file gains by it)
        """Announce the only columns that will be asked for."""

    @abstractmethod
    def column(self, name: str) -> Column: ...

    @abstractmethod
    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, Sequence[str]]:
        """The line numbers of these ascending rows, and their text as it came."""

    @property
    def overlong(self) -> np.ndarray:
        """The rows that have more cells than the others, so that no cell can be trusted to be under its name."""
        return np.zeros(0, int)

    @property
    def decimal_mark(self) -> str:
        return find_decimal_mark(cell for row in self.sample[:50] for cell in row[:100]) or self.usual_mark

    @cached_property
    def _peeked(self) -> dict[str, tuple[str, ...]]:
        return dict(zip(self.header, zip_longest(*self.sample, fillvalue=""), strict=False))

    def peek(self, name: str, most: int = SAMPLE_ROWS) -> list[str]:
        """The first cells of a column that are not empty."""
        return list(islice(filter(None, map(str.strip, self._peeked.get(name, ()))), most))

    def is_dated(self, name: str) -> bool:
        """A spreadsheet gives a time of day a date around 1900, which is no day."""
        cells, no_days = self.peek(name, 20), ("1899-12-3", "1900-01-01", "1970-01-01")
        return sum(looks_dated(cell) for cell in cells if not cell.startswith(no_days)) * 2 > len(cells)

    def list_columns(self) -> str:
        shown = ", ".join(self.header[:40])
        return f"Its columns are: {shown}{', ...' if len(self.header) > 40 else ''}."

    def _take_header(self, rows: Rows) -> int:
        """Set the header, preamble and sample from a file's first rows, and return how many are not data."""
        sizes = {place: size for place, row in enumerate(rows) if (size := _count_cells(row))}
        if not sizes:
            raise InputError(f"{self.name}: the file is empty. Export it again.")
        place = _find_header(rows, list(sizes), list(sizes.values()))
        cells = zip(rows[place][:20], rows[place + 1] if place + 1 < len(rows) else rows[place], strict=False)
        if any(looks_dated(cell) and looks_dated(beneath) for cell, beneath in cells):
            raise InputError(f"{self.name}: there is no header. Add a first row that names the columns.")
        names, start = [" ".join(cell.translate(PLAIN_MARKS).split()) for cell in rows[place]], place + 1
        if start < len(rows) and _holds_units(rows[start]):
            units = [*rows[start], *[""] * len(names)]
            names = [_add_unit(name, unit.strip("()[] ")) for name, unit in zip(names, units, strict=False)]
            start += 1
        start += _count_subheadings(rows[start:])
        self.preamble, self.sample = rows[:place], rows[start : start + SAMPLE_ROWS]
        widths = Counter(len(rows[at]) for at in range(start, start + len(self.sample)) if at in sizes)
        self._name_columns(names + [""] * (max(widths, key=widths.__getitem__, default=0) - len(names)))
        return start

    def _name_columns(self, names: Sequence[str]) -> None:
        if len(names) > limits.COLUMNS:
            raise InputError(f"{self.name}: {len(names):,} columns, and the limit is {limits.COLUMNS:,}.")
        seen: Counter[str] = Counter()
        self.header = []
        for place, given in enumerate(names, 1):
            name = given.strip().lstrip("\ufeff") or f"column {place}"
            seen[name] += 1
            self.header.append(name if seen[name] == 1 else f"{name} #{seen[name]}")


class GridSheet(Sheet):
    """A worksheet, held whole."""

    unit_of_place = "row"

    def __init__(self, name: str, rows: Rows) -> None:
        self.name = name
        self._start = self._take_header(rows[: 2 * SAMPLE_ROWS])
        self._rows = rows[self._start :]

    def column(self, name: str) -> Column:
        place = self.header.index(name)
        return pa.chunked_array([pa.array([row[place] for row in self._rows], pa.string())])

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, Sequence[str]]:
        return rows + self._start + 1, [",".join(self._rows[row]) for row in map(int, rows)]


class ParquetSheet(Sheet):
    """Read a column at a time, so that weather repeated on millions of rows is never all in memory."""

    unit_of_place = "row"

    def __init__(self, name: str, source: pa.NativeFile) -> None:
        self.name = name
        schema, metadata = pq.read_schema(source), pq.read_metadata(source)
        if metadata.num_rows > limits.PARQUET_ROWS:
            raise InputError(f"{name}: {metadata.num_rows:,} rows, and the limit is {limits.PARQUET_ROWS:,}.")
        fields = [field for field in schema if not pa.types.is_nested(field.type) and "binary" not in str(field.type)]
        texts = [field.name for field in fields if field.type in (pa.string(), pa.large_string())]
        self._file = pq.ParquetFile(source, read_dictionary=texts)
        self._name_columns([field.name for field in fields])
        self._stored = dict(zip(self.header, (field.name for field in fields), strict=True))
        first = next(self._file.iter_batches(SAMPLE_ROWS, columns=list(self._stored.values())), None)
        columns = [] if first is None else [read_texts(column).tolist() for column in first.columns]
        self.sample = list(zip(*columns, strict=True))

    def column(self, name: str) -> Column:
        column = self._file.read([self._stored[name]]).column(0)
        return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, Sequence[str]]:
        cells = [self.column(name).take(rows).cast(pa.string(), safe=False).fill_null("") for name in self.header]
        return rows + 1, pc.binary_join_element_wise(*cells, ",").to_pylist()


def _count_cells(row: Sequence[str]) -> int:
    return len(row) - [*map(str.strip, row)].count("")


def _holds_values(row: Sequence[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) or looks_dated(cell) for cell in row)


def _holds_units(row: Sequence[str]) -> bool:
    """Units, with dashes under the columns that have none."""
    units = (is_unit(cell.strip("()[] ")) or cell.strip() in ("-", "–") for cell in row)
    return not _holds_values(row) and sum(units) * 2 >= _count_cells(row) > 0


def _count_subheadings(rows: Rows) -> int:
    """The rows of words, such as descriptions, between a header and its dates."""
    first = next((at for at, row in enumerate(rows[: MOST_SUBHEADINGS + 1]) if _holds_values(row)), 0)
    return first if first and any(map(looks_dated, rows[first][:20])) else 0


def _add_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if is_unit(unit) and unit not in re.split(r"[()\[\], ]", name) else name


def _find_header(rows: Rows, filled: list[int], sizes: list[int]) -> int:
    """The row that names a time column and has values beneath it, or else the first that is as wide as the table."""
    usual = statistics.median(sizes[len(sizes) // 2 :])
    wide = [at for at, size in enumerate(sizes) if size + (not rows[filled[at]][0].strip()) > usual / 2] or [0]
    named_above = []
    for order in wide:
        row = rows[filled[order]]
        if any(map(looks_dated, row[:20])):
            if order + 2 < len(filled) and all(any(map(looks_dated, rows[at][:20])) for at in filled[order:][:5]):
                break
            continue
        beneath = [rows[place] for place in filled[order + 1 : order + 3]]
        named = any(stem in TIME_HEADERS for cell in row[:100] for stem in list_stems(cell))
        if named and (not beneath or _holds_values(beneath[0]) or _holds_units(beneath[0])):
            return filled[order]
        if named and sizes[order] >= usual and _count_subheadings(rows[filled[order] + 1 :]):
            named_above.append(filled[order])
    if named_above:
        return named_above[-1]
    words = [order for order in wide if not _holds_values(rows[filled[order]])]
    above = [order for order in words if order + 1 < len(filled) and _holds_values(rows[filled[order + 1]])]
    return filled[next((order for order in above if order <= wide[0] + 10), wide[0])]
