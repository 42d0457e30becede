"""The one way in which tables enter and leave the workspace: checked by their schema, and named by their content."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from pandera.errors import SchemaErrors

from ..schemas.tables import Schema
from .cache import list_files, read_cached
from .files import Stored, Table, digest_file, name_draft
from .workspace import Workspace

LARGE_BYTES = 5_000_000  # Of Parquet: about a fifth of a second to read.
BATCH_ROWS = 2**16  # Encoded at a time. Arrow's default of 1,024 takes a quarter longer.
_CHECKING = threading.Lock()  # Pandera builds its schemas on first use, with no lock of its own.


class BrokenTableError(Exception):
    """A table does not fit its schema. Users' files are checked before this, so the fault is bikecast's."""


class TableStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._checked: set[tuple[str, str]] = set()
        self._last_large: dict[str, pd.DataFrame] = {}  # By its digest. Stages in a row often read the same one.

    def put(self, name: str, write: Callable[[Path], object]) -> Stored:
        """Store what `write` leaves at the path that it is given."""
        folder = self.workspace.tables
        folder.mkdir(exist_ok=True)
        draft = name_draft(folder / name)
        try:
            write(draft)
            digest = digest_file(draft)
            path = draft.replace(folder / f"{Path(name).stem}-{digest[:16]}{Path(name).suffix}")
        finally:
            draft.unlink(missing_ok=True)
        return Stored(self.workspace.relate(path), digest)

    def write[S: Schema](self, name: str, frame: pd.DataFrame, schema: type[S]) -> Table[S]:
        _check(name, frame, schema)
        save = partial(frame.to_parquet, index=False, write_statistics=False, write_batch_size=BATCH_ROWS)
        stored = self.put(f"{name}.parquet", save)
        self._checked.add((stored.digest, schema.__name__))
        return Table(stored.path, stored.digest, schema.__name__)

    def rewrite[S: Schema](self, name: str, frame: pd.DataFrame, source: pd.DataFrame, stored: Table[S]) -> Table[S]:
        """Store `frame`, unless it is still the very `source` that was read from `stored`."""
        return stored if frame is source else self.write(name, frame, _list_schemas(Schema)[stored.schema])  # type: ignore

    def read_cached[T](self, key: str, kind: type[T]) -> tuple[T, tuple[tuple[str, str], ...]] | None:
        """A cache entry. Its tables are intact, and passed today's schemas when written, so they need no new check."""
        entry = read_cached(self.workspace, key, kind)
        self._checked.update((file.digest, file.schema) for file in list_files(entry) if isinstance(file, Table))
        return entry

    def read(self, table: Table[Any]) -> pd.DataFrame:
        if (frame := self._last_large.get(table.digest)) is None:
            path = self.workspace.locate(table)
            if is_large := path.stat().st_size > LARGE_BYTES:
                self._last_large = {}  # Before the next takes its memory.
            with pq.ParquetFile(
                path
            ) as file:  # Pandas would go through Arrow's datasets, which is slow for many files.
                frame = file.read(use_threads=is_large).to_pandas(use_threads=is_large)
            if is_large:
                self._last_large = {table.digest: frame}
        if (table.digest, table.schema) not in self._checked:
            _check(table.path, frame, _list_schemas(Schema)[table.schema])
            self._checked.add((table.digest, table.schema))
        return frame.copy(deep=False)  # Pandas copies a column once it is changed.


def _list_schemas(base: type[Schema]) -> dict[str, type[Schema]]:
    below = (_list_schemas(schema) for schema in base.__subclasses__())
    return {name: schema for schemas in below for name, schema in schemas.items()} | {base.__name__: base}


def _check(name: str, frame: pd.DataFrame, schema: type[Schema]) -> None:
    try:
        with _CHECKING:
            schema.validate(frame.copy(deep=False), lazy=True, inplace=True)  # Or pandera would copy all the data.
    except SchemaErrors as errors:
        # Pandera's own text lists every bad row, which can be megabytes.
        cases = errors.failure_cases.drop_duplicates(["column", "check"]).head(5)
        faults = "; ".join(f"{case.column}: {case.check} ({case.failure_case})" for case in cases.itertuples())
        raise BrokenTableError(f"{name} is not a {schema.__name__} table: {faults}") from None
