"""Expand files, folders and globs into a list of files. This module imports no heavy library."""

import glob
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ...schemas.errors import InputError

if TYPE_CHECKING:
    from .frames import InputFile


TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods", ".gz", ".zip")
# Hidden files, Office's lock files, what macOS adds to an archive, and the folders of a NAS.
LITTER_PREFIXES = (".", "~$", "__MACOSX", "@eaDir", "@Recycle", "#recycle", "#snapshot")
DOCUMENT_PREFIXES = ("readme", "license", "licence")


def find_files(patterns: Sequence[Path], suffixes: Sequence[str] = TABLE_SUFFIXES) -> list[Path]:
    """The sorted absolute paths of the files, of the tables in the folders, and of what the globs match."""
    found: set[Path] = set()
    for pattern in patterns:
        path = Path(pattern).expanduser()
        files = [path] if path.is_file() else _expand(path, suffixes)
        if not files:
            what = f"the folder holds no table ({', '.join(suffixes)})" if path.is_dir() else "no such file"
            raise InputError(f"{pattern}: {what}. Check the path; a relative one starts at {Path.cwd()}.")
        found.update(file.resolve() for file in files)
    return sorted(found)


def require_history(patterns: Sequence[object]) -> None:
    if not patterns:
        raise InputError("No history was given. Name its files, or set `history` in bikecast.toml.")


def pick_only_file[F: InputFile](files: Collection[F], option: str) -> F:
    if len(files) > 1:
        names = ", ".join(path.name for path in files)
        raise InputError(f"{option} takes one file, and {len(files)} match: {names:.200}")
    return next(iter(files))


def is_table(inner: PurePath, suffixes: Sequence[str] = TABLE_SUFFIXES) -> bool:
    """Whether a path inside a folder or an archive is worth reading.

    >>> [is_table(PurePath(name)) for name in ("2024/jan.CSV", "__MACOSX/jan.csv", "README.txt", "map.pdf")]
    [True, False, False, False]
    """
    return (
        inner.suffix.lower() in suffixes
        and not inner.name.lower().startswith(DOCUMENT_PREFIXES)
        and not any(part.startswith(LITTER_PREFIXES) for part in inner.parts)
    )


def _expand(path: Path, suffixes: Sequence[str]) -> list[Path]:
    if path.is_dir():
        return [file for file in path.rglob("*") if file.is_file() and is_table(file.relative_to(path), suffixes)]
    matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (it may be absolute)
    folders = [file for match in matches if match.is_dir() for file in _expand(match, suffixes)]
    return folders + [match for match in matches if match.is_file() and is_table(PurePath(match.name), suffixes)]
