"""Files that are whole or absent, and known by their content."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError
from xxhash import xxh3_128  # A quarter of SHA-256's cost. It tells files apart, but is no seal against forgery.

from ..schemas.errors import DamagedWorkspaceError


@dataclass(frozen=True)
class Stored:
    """A file in the workspace. The path is relative, so that the workspace can be moved."""

    path: str
    digest: str


@dataclass(frozen=True)
class Table[S](Stored):
    """A Parquet file in the workspace, and the name of its schema."""

    schema: str


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # pyright: ignore[reportArgumentType]


def digest_text(text: str | bytes) -> str:
    return xxh3_128(text.encode() if isinstance(text, str) else text).hexdigest()


def name_draft(path: Path) -> Path:
    """A hidden neighbour, from which a rename cannot cross file systems."""
    return path.with_name(f".{uuid.uuid4().hex[:12]}.{path.name}")


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file that replaces `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = name_draft(path)
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_record(path: Path, record: BaseModel) -> None:
    with replacing(path) as draft:
        draft.write_text(record.model_dump_json(indent=2), "utf-8")


def read_record[R: BaseModel](path: Path, kind: type[R]) -> R | None:
    """The record, or None if there is no such file. A damaged one must never pass for an absent one."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        advice = "Restore it from a backup, or move it out of the workspace."
        raise DamagedWorkspaceError(f"{path} cannot be read ({cause}). {advice}") from None
