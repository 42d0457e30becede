"""From a file to its sheets, through gzip, zip and workbooks. A file's kind is told by its first bytes."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from ...schemas.errors import InputError
from . import limits
from .delimited import Opener, TextSheet
from .find import is_table
from .frames import InputFile, MemoryFile
from .sheets import GridSheet, ParquetSheet, Sheet

GZIP, ZIP, PARQUET, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
TAR_MARK_AT = 257
DEEPEST = 3  # A year's zip of monthly zips of workbooks.
DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, pa.ArrowInvalid, pa.ArrowNotImplementedError)


@contextmanager
def open_sheets(path: InputFile, encoding: str | None) -> Iterator[Iterator[Sheet]]:
    """The sheets of a file, one after another. Damage that shows while they are read becomes an InputError."""
    try:
        if isinstance(path, MemoryFile):
            yield iter([ParquetSheet(path.name, pa.BufferReader(path.content))])
        else:
            yield _Unpacker(path, encoding).unpack(path.name, partial(path.open, "rb"), 0)
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(f"{path.name}: cannot be read ({cause}). If it was cut short, copy it again.") from None


class _Unpacker:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding
        self.packed = path.stat().st_size
        self.declared = 0

    def unpack(self, name: str, opener: Opener, depth: int) -> Iterator[Sheet]:
        if depth > DEEPEST:
            raise InputError(f"{name}: archives nest more than {DEEPEST} deep. Unpack it first.")
        with opener() as stream:
            head = stream.read(TAR_MARK_AT + 5)
        magic = head[:4]
        if head[TAR_MARK_AT:] == b"ustar":
            raise InputError(f"{name}: tar archives are not read. Unpack it, and give the folder.")
        if magic.startswith(GZIP):
            yield from self.unpack(name, lambda: io.BufferedReader(_Gunzipped(opener, self.check_size)), depth + 1)
        elif magic == ZIP:
            yield from self._unzip(name, opener, depth)
        elif magic == OLD_EXCEL:
            yield from _read_workbook(name, opener)
        elif magic == PARQUET:
            with pa.OSFile(str(self.path)) if depth == 0 else pa.BufferReader(_read_all(opener)) as source:
                yield ParquetSheet(name, source)
        else:
            yield TextSheet(name, opener, self.encoding)

    def check_size(self, packed: int, unpacked: int, most: int = limits.UNPACKED_BYTES) -> None:
        if unpacked > most:
            raise InputError(
                f"{self.path.name}: unpacks to {unpacked / limits.GB:,.1f} GB or more, and the limit is "
                f"{most // limits.GB} GB. Split it into smaller files."
            )
        if unpacked > max(limits.RATIO_FREE_BYTES, packed * limits.PACKING_RATIO):
            raise InputError(
                f"{self.path.name}: unpacks to more than {limits.PACKING_RATIO} times its size, which is the limit. "
                "If it is a real table, unpack it first."
            )

    def _unzip(self, name: str, opener: Opener, depth: int) -> Iterator[Sheet]:
        # Seeking in a packed stream unpacks it again each time, so an inner archive is held in memory.
        with opener() if depth == 0 else io.BytesIO(_read_all(opener)) as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            if len(members) > limits.MEMBERS:
                raise InputError(f"{name}: {len(members):,} members, and the limit is {limits.MEMBERS:,}.")
            # zipfile never yields more than a member declares, so the declared sizes can be trusted.
            size = sum(member.file_size for member in members)
            self.declared += size
            self.check_size(self.packed, self.declared)
            for member in members:
                self.check_size(member.compress_size, member.file_size)
            if WORKBOOK_MEMBERS.intersection(archive.namelist()):
                self.check_size(self.packed, size, limits.WORKBOOK_BYTES)
                _check_extent(name, archive)
                yield from _read_workbook(name, opener)
                return
            tables = [member for member in members if is_table(PurePosixPath(member.filename))]
            if not tables:
                raise InputError(f"{name}: the archive holds no CSV, Parquet or Excel file.")
            for member in sorted(tables, key=lambda member: member.filename):
                try:
                    archive.open(member).close()
                except RuntimeError as error:  # A password, or a packing method that zipfile lacks.
                    raise InputError(f"{name}: cannot be unpacked ({str(error)[-80:]}). Unpack it first.") from None
                inner = name if len(tables) == 1 else f"{name}/{member.filename}"
                yield from self.unpack(inner, partial(archive.open, member), depth + 1)


class _Gunzipped(io.RawIOBase):
    """gzip does not declare its size reliably, so the size is checked as it grows."""

    def __init__(self, opener: Opener, check_size: Callable[[int, int], None]) -> None:
        self._packed = opener()
        self._stream = gzip.GzipFile(fileobj=self._packed)
        self._check_size = check_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._check_size(self._packed.tell(), self._stream.tell())
        return size

    def close(self) -> None:
        self._packed.close()
        super().close()


def _read_all(opener: Opener) -> bytes:
    with opener() as stream:
        return b"".join(iter(partial(stream.read, 2**24), b""))


def _check_extent(name: str, workbook: zipfile.ZipFile) -> None:
    """A worksheet is loaded as a full grid, so one stray cell far down would fill the memory."""
    for member in (member for member in workbook.infolist() if member.filename.startswith("xl/worksheets/sheet")):
        if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', workbook.open(member).read(4096)):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            if columns * int(corner[2]) > limits.SHEET_CELLS + member.file_size:
                cell = (corner[1] + corner[2]).decode()
                raise InputError(
                    f"{name}: a sheet reaches to cell {cell}, far beyond its table. Delete the stray cells."
                )


def _read_workbook(name: str, opener: Opener) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(_read_all(opener)))
        titles = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        grids = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in titles
        }
    except CalamineError as error:
        raise InputError(f"{name}: cannot be read as a workbook ({error}). Save it again as xlsx or CSV.") from None
    filled = {title: grid for title, grid in grids.items() if any(cell != "" for row in grid for cell in row)}
    if not filled:
        raise InputError(f"{name}: the workbook is empty. Export it again.")
    for title, grid in filled.items():
        yield GridSheet(name if len(filled) == 1 else f"{name}/{title}", [list(map(_spell, row)) for row in grid])


def _spell(cell: object) -> str:
    """A worksheet's cell as text that can be read in only one way."""
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() else repr(cell)
        return text + "0" if text[-4:-3] == "." else text  # 1.234 could be taken for a thousand and more.
    if isinstance(cell, timedelta):
        minutes = round(cell.total_seconds() / 60)
        return f"{minutes // 60}:{minutes % 60:02}"
    return str(cell)
