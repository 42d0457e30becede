"""A query's rows as a Parquet file. Only a chunk of them is in memory at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import InputError
from ..files import digest_text
from .connect import open_database
from .mirror import Mirror

CHUNK_ROWS = 50_000
SQLITE_STEPS = 100_000  # Between two looks at the clock.
READ_ONLY = {"postgresql": "SET TRANSACTION READ ONLY", "sqlite": "PRAGMA query_only = ON"}


def copy_query(mirror: Mirror) -> None:
    """A database gives the same rows in any order, so the copy is replaced only if other rows have come."""
    mirror.keep_only([mirror.path])
    mirror.path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=mirror.path.parent, prefix=".") as scratch:
        paths = []
        for chunk in _read_chunks(mirror):
            mirror.count(chunk.nbytes)
            paths.append(Path(scratch, f"{len(paths)}.parquet"))
            pq.write_table(chunk, paths[-1])
        if not paths:
            raise InputError(f"{mirror.source}: the query gives no rows.")
        fields = zip(*map(pq.read_schema, paths), strict=True)
        schema = pa.schema(_unify(kinds) for kinds in fields)
        rows = sum(_sum_row_hashes(pq.read_table(path).cast(schema, safe=False)) for path in paths) % 2**64
        if mirror.recall_version(mirror.path) == (version := digest_text(f"{schema} {rows}")):
            return
        with mirror.receive(mirror.path, version) as draft, pq.ParquetWriter(draft, schema) as writer:
            for path in paths:
                writer.write_table(pq.read_table(path).cast(schema, safe=False))


def _read_chunks(mirror: Mirror) -> Iterator[pa.Table]:
    source = mirror.source
    if (file := source.database_file) and not file.is_file():  # SQLite would make one.
        raise InputError(f"{source}: there is no such file.")
    with open_database(source, mirror.seconds) as connection:
        if statement := READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        if file and (sqlite := connection.connection.driver_connection):
            sqlite.set_progress_handler(lambda: mirror.is_late, SQLITE_STEPS)
        # Without parameters, a % or a : in the query means nothing to the driver.
        options = {"stream_results": True, "no_parameters": True, "max_row_buffer": CHUNK_ROWS}
        with connection.exec_driver_sql(source.query or "", execution_options=options) as result:
            names = list(result.keys())
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f"{source}: the query gives two columns called `{twice[0]}`. Rename one with AS.")
            for rows in result.partitions(CHUNK_ROWS):
                yield pa.table([_make_column(values) for values in zip(*rows, strict=True)], names)


def _make_column(values: Sequence[Any]) -> pa.Array:
    """Numbers, dates and times keep their types. Anything else is text, and so is a mix, which SQLite allows."""
    with suppress(pa.ArrowException, TypeError, OverflowError):
        kind = (column := pa.array(values)).type
        if pa.types.is_timestamp(kind) and kind.tz:
            # The server's zone need not be the city's. And pandera has Arrow ignore the offsets of Python's times.
            return pa.array([value and value.astimezone(UTC) for value in values], pa.timestamp("us", "UTC"))
        is_time_of_day = pa.types.is_time(kind) or pa.types.is_duration(kind)
        is_typed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind in (pa.string(), pa.null())
        if is_typed and not is_time_of_day:
            return column
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _unify(fields: Sequence[pa.Field]) -> pa.Field:
    """The type that holds all the chunks of a column, since one may have only whole numbers, or nothing."""
    with suppress(pa.ArrowException):
        field = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")[0]
        if field.type != pa.null():
            return field
    return fields[0].with_type(pa.string())


def _sum_row_hashes(chunk: pa.Table) -> int:
    texts = chunk.cast(pa.schema(field.with_type(pa.string()) for field in chunk.schema))
    return int(pd.util.hash_pandas_object(texts.to_pandas(), index=False).to_numpy().sum())
