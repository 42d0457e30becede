"""A forecast's delivery to SQL tables, in one transaction. Rows are only ever added, each with its forecast's id."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import sqlalchemy as sql
from sqlalchemy.schema import CreateColumn

from ...schemas.errors import InputError
from ...schemas.remote import Remote
from ..forecasts import Published
from .connect import open_database

ID = "bikecast_id"  # A table without this column is somebody else's.
STATEMENT_SECONDS = 600
CHUNK_ROWS = 10_000
TYPES = {"b": sql.Boolean(), "i": sql.BigInteger(), "u": sql.BigInteger(), "f": sql.Double()}


def deliver_rows(
    destination: Remote, entry: Published, load: Callable[[], Mapping[str, pd.DataFrame]], is_latest: bool
) -> bool:
    """Whether anything had to be written."""
    about = {"issued": entry.created.replace(microsecond=0), "model_version": entry.version, "start": entry.origin}
    delivery = pd.DataFrame([about | {"latest": is_latest, ID: entry.name}])
    with open_database(destination, STATEMENT_SECONDS) as connection:
        if connection.dialect.name == "sqlite":  # Python's driver would begin only at the first INSERT.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        listed = _prepare_table(connection, destination, "deliveries", delivery)
        is_this = listed.c[ID] == entry.name
        known = connection.execute(sql.select(listed.c.latest).where(is_this)).first()
        if known and (known.latest or not is_latest):
            return False
        if is_latest:
            connection.execute(listed.update().where(listed.c.latest).values(latest=False))
            connection.execute(listed.update().where(is_this).values(latest=True))
        if not known:
            _insert(connection, listed, delivery)
            for name, frame in load().items():
                rows = frame.assign(**{ID: entry.name})
                table = _prepare_table(connection, destination, name, rows)
                connection.execute(table.delete().where(table.c[ID] == entry.name))  # If only its listing was deleted.
                _insert(connection, table, rows)
        connection.commit()
        return True


def _prepare_table(connection: sql.Connection, destination: Remote, name: str, frame: pd.DataFrame) -> sql.Table:
    """Make the table, or give it the columns that it lacks."""
    columns = [sql.Column(str(name), _choose_type(connection, column)) for name, column in frame.items() if name != ID]
    key = sql.Column(ID, sql.String(40), index=True, unique=name == "deliveries")
    table, inspector = sql.Table(destination.prefix + name, sql.MetaData(), *columns, key), sql.inspect(connection)
    if not inspector.has_table(table.name):
        table.create(connection)
        return table
    present = {column["name"]: column["type"] for column in inspector.get_columns(table.name)}
    if ID not in present:
        raise InputError(f"{destination} has a table {table.name} that is not bikecast's. Choose another `prefix`.")
    for column in columns:
        if column.name not in present:
            added = CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD {added}")
        elif connection.dialect.name == "postgresql" and _has_zone(present[column.name]) != _has_zone(column.type):
            fault = f"{table.name} has times of another kind, with or without a zone"
            raise InputError(f"{destination}: {fault}. Choose another `prefix`.")
    return table


def _has_zone(kind: Any) -> bool:
    return isinstance(kind, sql.DateTime) and kind.timezone


def _choose_type(connection: sql.Connection, column: pd.Series) -> Any:
    """SQLite has no type for times. Its functions read them as text, with their offset."""
    if column.dtype.kind == "M" and connection.dialect.name != "sqlite":
        return sql.DateTime(timezone=column.dt.tz is not None)
    return TYPES.get(column.dtype.kind, sql.Text())


def _insert(connection: sql.Connection, table: sql.Table, frame: pd.DataFrame) -> None:
    names = list(frame.columns)
    for start in range(0, len(frame), CHUNK_ROWS):
        columns = [_list_values(frame[name].iloc[start : start + CHUNK_ROWS], table.c[name].type) for name in names]
        rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        connection.execute(table.insert(), rows)


def _list_values(column: pd.Series, kind: Any) -> list[Any]:
    codes, values = pd.factorize(column)
    plain = [*(map(str, values) if isinstance(kind, sql.Text) else values.tolist()), None]  # NaN's code is -1.
    return [plain[code] for code in codes.tolist()]
