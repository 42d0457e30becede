"""GBFS documents in users' files: plain, or packed by gzip or zip."""

import codecs
import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from ...schemas.errors import InputError
from ..files.find import is_table
from ..files.frames import InputFile, MemoryFile
from ..files.unpack import DAMAGE, GZIP
from .gbfs import MOST_BYTES

PACKED_JSON = re.compile(r"\.json(\.gz)?$", re.IGNORECASE)


def open_documents(path: InputFile, named: str = "") -> Iterator[tuple[str, bytes]]:
    """The name and content of each whose name holds `named`. A file of tables has none."""
    if isinstance(path, MemoryFile):
        return
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                for member in sorted(archive.namelist()):
                    if (
                        named in PurePosixPath(member).name
                        and PACKED_JSON.search(member)
                        and is_table(PurePosixPath(member), (".json", ".gz"))
                    ):
                        yield from _read_document(f"{path.name}/{member}", archive.open(member))
        elif named in path.name:
            yield from _read_document(path.name, path.open("rb"))
    except (*DAMAGE, RuntimeError) as error:  # The last for a password.
        raise InputError(f"{path.name}: cannot be read ({error!s:.200}). If it was cut short, copy it again.") from None


def _read_document(name: str, file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    with io.BufferedReader(file) as packed:  # pyright: ignore[reportArgumentType]
        stream = gzip.GzipFile(fileobj=packed) if packed.peek().startswith(GZIP) else packed
        if PACKED_JSON.search(name) or stream.peek(1).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            try:
                content = stream.read(MOST_BYTES + 1)
            except DAMAGE:  # Cut short. It then fails as a document, which need not stop the others.
                content = b""
            yield name, content
