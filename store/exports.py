"""Tables as files for people: Parquet, CSV or a workbook, by extension."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..schemas.columns import RIDE_DECIMALS
from .files import Table
from .tables import TableStore
from .workbook import write_workbook

FORECAST_TABLES = ("forecast", "plan", "system", "daily", "weekly", "monthly", "station_daily", "drivers")
COORDINATES = ("latitude", "longitude")
FINE_DECIMALS = 6  # Of coordinates, where that is 0.1 m, and of factors, whose product must still give the count.
CSV_CHUNK_ROWS = 500_000
FORMULA_START = r"[=+\-@\t\r]"
NUMBER = r"[+-]?[\d.,]*(?:\d[eE][+-]?\d+)?"  # A lone sign too: a spreadsheet takes neither for a formula.


def export_table(frame: pd.DataFrame, path: Path) -> None:
    export_tables({"table": frame}, path)


def export_tables(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """A workbook gets a sheet for each table. Any other file holds the first."""
    first = next(iter(tables.values()))
    match path.suffix.lower():
        case ".xlsx":
            write_workbook(tables, path)
        case ".parquet":
            first.to_parquet(path, index=False)
        case _:
            _write_csv(first, path)


def export_forecast(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Rounded for reading, but in Parquet."""
    exact = path.suffix.lower() == ".parquet"
    export_tables(tables if exact else {name: _round(frame) for name, frame in tables.items()}, path)


def label_forecast(
    store: TableStore, tables: Mapping[str, Table[Any]], issued: datetime, version: int | None
) -> dict[str, pd.DataFrame]:
    """A forecast's tables, each saying when it was issued and by which model, and where its `stations` are."""
    frames = {name: store.read(tables[name]) for name in FORECAST_TABLES if name in tables}
    time = pd.Timestamp(issued).floor("s").as_unit("us").tz_convert(frames["forecast"]["datetime"].dt.tz or "UTC")
    places = store.read(tables["stations"]).set_index("station") if "stations" in tables else pd.DataFrame()
    places = places.filter(COORDINATES).dropna()
    for frame in frames.values():
        frame["issued"], frame["model_version"] = time, pd.Series(version, frame.index, dtype="Int64")
        if "station" in frame and len(places):
            frame[list(COORDINATES)] = places.reindex(frame["station"].astype(str)).to_numpy()
    return frames


def add_own_totals(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """One system is its own total, so that programs always find the same tables."""
    return {"system": frames["forecast"], "station_daily": frames["daily"], **frames}


def _round(frame: pd.DataFrame) -> pd.DataFrame:
    fine, floats = (*COORDINATES, "factor"), [name for name in frame.columns if frame[name].dtype.kind == "f"]
    rounded = {name: frame[name].round(FINE_DECIMALS if name in fine else RIDE_DECIMALS) for name in floats}
    return frame.assign(**{name: column + 0 for name, column in rounded.items()})  # The sum makes -0.0 into 0.0.


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    """As `to_csv`, in a tenth of the time: a panel repeats its times, stations and numbers, so each is spelt once."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(_as_text(pd.Series(frame.columns))) + "\n")
        columns = [_spell(column) for _, column in frame.items()]
        for start in range(0, len(frame), CSV_CHUNK_ROWS):
            cells = (column[start : start + CSV_CHUNK_ROWS].dictionary_decode() for column in columns)
            lines = pc.call_function("binary_join_element_wise", [*cells, ","], pc.JoinOptions("replace"))
            file.write("\n".join(lines.to_pylist()) + "\n")


def _spell(column: pd.Series) -> pa.DictionaryArray:
    codes, values = pd.factorize(column)
    texts = pd.Series(values).astype(str) if column.dtype.kind in "biuf" else _as_text(pd.Series(values))
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(texts.tolist(), pa.string()))


def _as_text(values: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula, and quote what needs it.

    >>> _as_text(pd.Series(["=1+1", "-3.5", "Pier 4, East"])).tolist()
    ["'=1+1", '-3.5', '"Pier 4, East"']
    """
    text = values.astype(str)
    text = text.mask(text.str.match(FORMULA_START) & ~text.str.fullmatch(NUMBER), "'" + text)
    return text.mask(text.str.contains('[",\r\n]'), '"' + text.str.replace('"', '""') + '"')
