"""The cache of stages' results. An entry is found by a fingerprint of its inputs' content and the code that ran, and
holds only while its files are intact."""

import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from ..schemas.errors import DamagedWorkspaceError
from ..schemas.records import Record
from .files import Stored, digest_file, digest_text, read_record, write_record
from .workspace import Workspace

PACKAGE = Path(__file__).parent.parent
COMMON_CODE = ("schemas", "store", "runtime")  # Every stage runs these.
LIBRARIES = (
    *("charset-normalizer", "clevercsv", "holidays", "jinja2", "numpy", "pandas", "pandera", "plotly"),
    *("pyarrow", "python-calamine", "scikit-learn", "scipy", "skops"),
)
CODE_SUFFIXES = (".py", ".html", ".css", ".js", ".toml")
SETTLED_SECONDS = 3  # Some file systems keep times to two seconds, so a fresh file can change and keep its time.
SMALL_BYTES = 1_000_000  # Hashing a smaller file takes less time than looking its digest up on the disk.


class CacheEntry(Record):
    result: Any
    lines: tuple[tuple[str, str], ...] = ()  # Level and message of what the stage logged.


@cache
def fingerprint_code(*parts: str) -> str:
    """A digest of these folders or files of the package, the common code, and the versions of the libraries."""
    return digest_text(" ".join([_describe_libraries(), *map(_digest_code, sorted({*parts, *COMMON_CODE}))]))


def fingerprint(*inputs: object) -> str:
    """A key for the content of `inputs`. Where a stored file lies plays no part."""
    return digest_text(to_json(_describe(inputs)))


def list_files(value: object) -> Iterator[Stored]:
    if isinstance(value, Stored):
        yield value
    for _, item in _list_parts(value) or ():
        yield from list_files(item)


def write_cached(workspace: Workspace, key: str, result: object, lines: tuple[tuple[str, str], ...] = ()) -> None:
    write_record(workspace.stages / f"{key}.json", CacheEntry(result=result, lines=lines))


def read_cached[T](workspace: Workspace, key: str, kind: type[T]) -> tuple[T, tuple[tuple[str, str], ...]] | None:
    """The result and log lines under `key`. They are touched, since pruning goes by last use."""
    path = workspace.stages / f"{key}.json"
    try:
        entry = read_record(path, CacheEntry)
    except DamagedWorkspaceError:  # The stage runs again, and replaces it.
        return None
    if not entry:
        return None
    result = _adapt(kind).validate_python(entry.result)
    files = list(list_files(result))
    if not all(map(workspace.is_intact, files)):
        return None
    for used in (path, *map(workspace.locate, files)):
        used.touch()
    return result, entry.lines


def digest_input(workspace: Workspace, path: Path) -> str:
    """The digest of a user's file, which is read again only if the file system says that it has been touched."""
    status = path.stat()
    if time.time() - max(status.st_mtime, status.st_ctime) <= SETTLED_SECONDS:
        return digest_file(path)
    return _digest_settled(workspace, path, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=50_000)  # A run asks for each digest several times.
def _digest_settled(workspace: Workspace, path: Path, size: int, *marks: int) -> str:
    if size < SMALL_BYTES:
        return digest_file(path)
    if known := read_cached(workspace, key := fingerprint(str(path), size, *marks), str):
        return known[0]
    write_cached(workspace, key, digest := digest_file(path))
    return digest


@cache
def _adapt(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _describe_libraries() -> str:
    return str([sys.version_info[:2], *map(version, LIBRARIES)])


@cache
def _digest_code(part: str) -> str:
    files = sorted(path for path in (PACKAGE / part, *(PACKAGE / part).rglob("*")) if path.suffix in CODE_SUFFIXES)
    return digest_text(b"".join(path.read_bytes() for path in files))


def _describe(value: object) -> object:
    if isinstance(value, Stored):
        return value.digest
    parts = _list_parts(value)
    return value if parts is None else [(name, _describe(item)) for name, item in parts]


def _list_parts(value: object) -> list[tuple[object, object]] | None:
    if isinstance(value, str | int | None):  # Most values are, and the other tests are slow.
        return None
    if isinstance(value, BaseModel):
        return list(value)
    if is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return sorted(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) else None
