"""A large CSV or Parquet file as sheets of a few million rows. Each report stands by itself, so any cut will do."""

import gzip
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import InputError
from ..files import limits
from ..files.delimited import HEAD_BYTES, TextSheet
from ..files.sheets import ParquetSheet, Sheet
from ..files.unpack import DAMAGE

LARGE_BYTES = 10**7  # Of a file, which packed may hold ten million reports.
SLICE_ROWS, SLICE_BYTES = 2_000_000, 10**8  # Of Parquet, and of text.
SLICED = (".parquet", ".pq", ".csv", ".tsv", ".txt", ".csv.gz")


def is_large(path: Path) -> bool:
    return path.name.lower().endswith(SLICED) and path.stat().st_size > LARGE_BYTES


def slice_sheets(path: Path, encoding: str | None) -> Iterator[Sheet]:
    """Each is named with the rows before it, since it numbers its own from the start."""
    try:
        yield from _slice_parquet(path) if path.suffix.lower() in SLICED[:2] else _slice_text(path, encoding)
    except DAMAGE as error:
        raise InputError(f"{path.name}: cannot be read ({error!s:.200}). If it was cut short, copy it again.") from None


def _slice_parquet(path: Path) -> Iterator[Sheet]:
    before = 0
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for batch in file.iter_batches(SLICE_ROWS):
            pq.write_table(pa.Table.from_batches([batch]), content := pa.BufferOutputStream(), compression="none")
            yield ParquetSheet(_name(path, before), pa.BufferReader(content.getvalue()))
            before += len(batch)


def _slice_text(path: Path, encoding: str | None) -> Iterator[Sheet]:
    head, before = b"", 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        while rows := stream.read(SLICE_BYTES) + stream.readline(HEAD_BYTES):
            if stream.tell() > limits.UNPACKED_BYTES:
                raise InputError(
                    f"{path.name}: larger than the limit, {limits.UNPACKED_BYTES // limits.GB} GB. Split it."
                )
            if not head and b"\0" in rows[:HEAD_BYTES]:  # UTF-16 cannot be cut at a byte that ends a line.
                rows += stream.read(SLICE_BYTES)
                if stream.read(1):
                    raise InputError(f"{path.name}: so large a file must be UTF-8. Save it so, or split it.")
            yield (sheet := TextSheet(_name(path, before), partial(io.BytesIO, head + rows), encoding))
            before += rows.count(b"\n") - (0 if head else len(sheet.preamble) + 1)
            head = head or b"".join(islice(io.BytesIO(rows), len(sheet.preamble) + 1))


def _name(path: Path, before: int) -> str:
    return path.name + f" (after row {before:,})" * bool(before)
