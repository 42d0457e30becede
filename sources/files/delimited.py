"""CSV and its kin. charset-normalizer names the encoding, CleverCSV the delimiter, and Arrow reads the rows."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from ...schemas.errors import InputError
from ..parsing.cells import Column
from . import limits
from .sheets import SAMPLE_ROWS, Sheet

# Among all the code pages, charset-normalizer takes Western text for Central European, so it gets a short list.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp949"]
DELIMITERS = [",", ";", "\t", "|"]
HEAD_BYTES = 2**21
DIALECT_LINES, DIALECT_CHARS = 40, 4_000
BLOCK_BYTES = 2**22  # Also the longest row.
LONGEST_CELL_LINES = 20  # A cell with more is the rest of the file behind a quote that was never closed.
Opener = Callable[[], IO[bytes]]


class TextSheet(Sheet):
    """Streamed, and only the announced columns are kept, so a file may be larger than the memory."""

    def __init__(self, name: str, opener: Opener, encoding: str | None) -> None:
        self.name, self._open = name, opener
        with opener() as stream:
            head = stream.read(HEAD_BYTES)
        self._whole = head if len(head) < HEAD_BYTES else None  # Arrow would read a stream on a thread of its own.
        if self._whole is None:
            head = head[: head.rfind(b"\n") // 2 * 2 if b"\0" in head else head.rfind(b"\n") + 1] or head
        self.encoding = self._codec = encoding or _choose_encoding(name, head)
        try:
            text = head.decode(self._codec).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise self._blame_encoding(error) from None
        lines = list(islice(io.StringIO(text, newline=""), 2 * SAMPLE_ROWS))
        self._delimiter = _choose_delimiter(lines)
        self.usual_mark = "," if self._delimiter == ";" else "."
        self._start = self._take_header(self._split(*self._join_records(iter(lines))))
        self._table: pa.Table | None = None
        self._overlong = np.zeros(0, int)

    @property
    def overlong(self) -> np.ndarray:
        return self._overlong

    def load(self, names: Iterable[str]) -> None:
        ragged: dict[int, str] = {}

        def keep(row: Any) -> str:
            ragged[row.number - 1] = row.text
            return "skip" if len(ragged) <= limits.RAGGED_ROWS else "error"

        wanted = list(dict.fromkeys([*names, self.header[-1]]))
        try:
            with self._open() if self._whole is None else pa.BufferReader(self._whole) as stream:
                table = arrow_csv.read_csv(
                    stream,
                    # Arrow numbers the rows only when it reads on one thread.
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=BLOCK_BYTES, column_names=self.header, encoding=self._codec
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self._delimiter,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=keep,
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted),
                )
        except (UnicodeError, pa.ArrowInvalid) as error:
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise self._blame_encoding(error) from None
            raise InputError(
                f"{self.name}: cannot be split into rows of {len(self.header)} cells ({str(error)[:200]}).\n"
                "Look for a quote that is never closed, or export the file again."
            ) from None
        self._table = table = self._restore(table, ragged).slice(self._start)
        self.is_cut_off = self._ends_within_row(ragged, self._start + len(table) - 1)
        last = table.column(self.header[-1])[-1:].to_pylist()
        for row, text in [*ragged.items(), *((self._start + len(table) - 1, cell) for cell in last)]:
            if text.count("\n") > LONGEST_CELL_LINES or (text.count('"') % 2 and "\n" in text.strip()):
                raise InputError(f"{self.name}, line {row + 1}: a quote is never closed. Close it or remove it.")

    def column(self, name: str) -> Column:
        if self._table is None:
            self.load(self.header)
        assert self._table is not None
        return self._table.column(name)

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, Sequence[str]]:
        wanted = set((rows + self._start).tolist())
        lines, texts, line = [], [], 1
        with self._open() as stream, io.TextIOWrapper(stream, self._codec, "replace", newline=None) as text:
            for place, record in enumerate(islice(self._join_records(text), max(wanted, default=-1) + 1)):
                if place in wanted:
                    lines.append(line)
                    texts.append(record.rstrip("\n"))
                line += record.count("\n")
        return np.array(lines, np.int64), texts

    def _ends_within_row(self, ragged: dict[int, str], last: int) -> bool:
        """Whether the last row alone is short, starts as the others do and lacks its line end, unlike a footer."""
        cells = self._split(ragged[last])[0] if last in ragged and last - 1 not in ragged else []
        if not 0 < len(cells) < len(self.header):
            return False
        starts = self.peek(self.header[0])[:-1]
        if not set(cells[0]) <= set("".join(starts) + "0123456789") or len(cells[0]) > max(map(len, starts), default=0):
            return False
        with self._open() as stream:
            [tail] = deque(iter(partial(stream.read, BLOCK_BYTES), b""), maxlen=1)
        return not tail.rstrip(b"\0").endswith((b"\n", b"\r"))

    def _join_records(self, lines: Iterator[str]) -> Iterator[str]:
        """The text of each row, which goes on over the next lines while a quoted cell is open."""
        for line in lines:
            if not line.count('"') % 2:
                yield line
                continue
            taken: list[str] = []
            feed = (taken.append(part) or part for part in chain([line], lines))
            try:
                next(csv.reader(feed, delimiter=self._delimiter))
            except csv.Error:
                raise InputError(f"{self.name}: the quote in '{line[:80].strip()}' is never closed.") from None
            yield "".join(taken)

    def _split(self, *records: str) -> list[list[str]]:
        try:
            return list(csv.reader(records, delimiter=self._delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{self.name}: this is not a table ({error}).") from None

    def _restore(self, table: pa.Table, ragged: dict[int, str]) -> pa.Table:
        """Put the rows with more or fewer cells than the header back in their places."""
        if not ragged:
            return table
        width, places = len(self.header), np.array(list(ragged))
        rows = [self._split(text)[0] for text in ragged.values()]
        overlong = places[[any(cell.strip() for cell in row[width:]) for row in rows]] - self._start
        self._overlong = overlong[overlong >= 0]
        columns = {name: self.header.index(name) for name in table.column_names}
        extra = {name: [row[at] if at < len(row) else "" for row in rows] for name, at in columns.items()}
        order = np.insert(np.arange(len(table)), places - np.arange(len(rows)), len(table) + np.arange(len(rows)))
        return pa.concat_tables([table, pa.table(extra, table.schema)]).take(order)

    def _blame_encoding(self, error: Exception) -> InputError:
        return InputError(
            f"{self.name}: cannot be read as {self.encoding} ({str(error)[:200]}).\n"
            "Name its encoding, as in --encoding cp1252, or save it as UTF-8."
        )


def _choose_encoding(name: str, head: bytes) -> str:
    from charset_normalizer import from_bytes

    # The list is short, so the least odd reading is taken even where a table looks nothing like prose.
    matches = from_bytes(head, cp_isolation=ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    # Its own ranking is by likeness to prose, which says less about a table than being valid UTF-8 does.
    best = min(matches, key=lambda m: (m.encoding != "utf_8", m.chaos, ENCODINGS.index(m.encoding)), default=None)
    if best is None:
        raise InputError(f"{name}: not a CSV, Parquet or Excel file. If it is text, name its encoding with --encoding.")
    return codecs.lookup(best.encoding).name


def _choose_delimiter(lines: Sequence[str]) -> str:
    filled = list(filter(str.strip, lines))
    filled = filled[-DIALECT_LINES - 5 : -5] if len(filled) > 2 * DIALECT_LINES else filled  # Below any legend.
    filled = [line.rstrip("\r\n").replace("\0", "") for line in filled]
    enough = np.searchsorted(np.cumsum([len(line) for line in filled]), DIALECT_CHARS)
    sample = "\n".join(line[:DIALECT_CHARS] for line in filled[: max(int(enough), 3)])
    found = [mark for mark in DELIMITERS if mark in sample]
    if len(found) == 1 and all(found[0] in line for line in sample.split("\n")):
        return found[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=DELIMITERS) if sample else None
    return dialect.delimiter if dialect and dialect.delimiter in DELIMITERS else ","
