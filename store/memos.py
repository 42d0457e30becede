"""What a stage gave for some inputs, so that it need not run again.

A memo holds only while the inputs' content, the code and the libraries are the same, and its files are intact.
"""

import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from ..schemas.errors import DamagedWorkspaceError
from ..schemas.records import Record
from .files import Stored, digest_file, digest_text, read_record, write_record
from .workspace import Workspace

T = TypeVar("T")

FOLDERS = ("forecasting", "reporting", "schemas", "sources", "store", "tasks")
LIBRARIES = (
    *("charset-normalizer", "clevercsv", "holidays", "jinja2", "matplotlib", "numpy", "pandas", "pandera"),
    *("pyarrow", "python-calamine", "scikit-learn", "scipy", "skops"),
)
SETTLED_SECONDS = 3  # Some file systems keep times to two seconds, so a fresh file can change and keep its time.


class Memo(Record):
    result: Any
    lines: tuple[tuple[str, str], ...] = ()  # Level and message of what the stage logged.


@cache
def fingerprint_code() -> str:
    package = Path(__file__).parent.parent
    sources = sorted(
        path for name in FOLDERS for path in (package / name).rglob("*") if path.suffix in (".py", ".html", ".css")
    )
    versions = [sys.version_info[:2], *map(version, LIBRARIES)]
    return digest_text(b"".join(path.read_bytes() for path in sources) + to_json(versions))


def fingerprint(*inputs: object) -> str:
    """A key for the content of `inputs` under this code. Where a stored file lies plays no part."""
    return digest_text(to_json([fingerprint_code(), _describe(inputs)]))


def list_files(value: object) -> Iterator[Stored]:
    if isinstance(value, Stored):
        yield value
    for _, item in _list_parts(value) or ():
        yield from list_files(item)


def remember(workspace: Workspace, key: str, result: object, lines: tuple[tuple[str, str], ...] = ()) -> None:
    write_record(workspace.stages / f"{key}.json", Memo(result=result, lines=lines))


def recall(workspace: Workspace, key: str, kind: type[T]) -> tuple[T, tuple[tuple[str, str], ...]] | None:
    """The result and log lines under `key`. They are touched, since pruning goes by last use."""
    path = workspace.stages / f"{key}.json"
    try:
        memo = read_record(path, Memo)
    except DamagedWorkspaceError:  # The stage runs again, and replaces it.
        return None
    if not memo:
        return None
    result = TypeAdapter(kind).validate_python(memo.result)
    files = list(list_files(result))
    if not all(map(workspace.is_intact, files)):
        return None
    for used in (path, *map(workspace.locate, files)):
        used.touch()
    return result, memo.lines


def digest_input(workspace: Workspace, path: Path) -> str:
    """The digest of a user's file, which is read again only if the file system says that it has been touched."""
    status = path.stat()
    key = fingerprint(str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if known := recall(workspace, key, str):
        return known[0]
    settled = time.time() - max(status.st_mtime, status.st_ctime) > SETTLED_SECONDS
    digest = digest_file(path)
    if settled:
        remember(workspace, key, digest)
    return digest


def _describe(value: object) -> object:
    if isinstance(value, Stored):
        return value.digest
    parts = _list_parts(value)
    return value if parts is None else [(name, _describe(item)) for name, item in parts]


def _list_parts(value: object) -> list[tuple[object, object]] | None:
    if isinstance(value, BaseModel):
        return list(value)
    if is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return sorted(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) else None
