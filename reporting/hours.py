"""Pack each station's forecast for the page's script, which unpacks only the one that the reader opens."""

import base64
import zlib
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..schemas.columns import RIDE_DECIMALS
from .blocks import HoursBlock, Json
from .charts import list_values, make_time_axis
from .timeline import Window
from .wording import say_code, say_count, say_span

COLUMNS = ("count", "p10", "p90", "actual", "arrivals", "net", "net_p10", "net_p90", "bikes", "p_empty", "p_full")
MAX_ROWS = 34_000  # Two weeks of hours at 100 stations, which pack into under 1 MB.
MIN_STEPS, MAX_STEPS = 7 * 24 + 1, 366 * 24  # A week with a clock change, however many the stations; and a year.


def pack_hours(
    rows: pd.DataFrame,
    system: pd.DataFrame,
    window: Window,
    names: pd.Series,
    about: Mapping[Hashable, Json],
    note: str = "",
) -> HoursBlock:
    """`rows` and `system` are Forecast or Backtest tables, and `names` has every station.

    `about` has some stations' `summary` and `capacity`.
    """
    times = pd.DatetimeIndex(system["datetime"].unique()).sort_values()
    most = min(max(MAX_ROWS // max(len(names), 1), MIN_STEPS), MAX_STEPS)
    if len(times) > most:
        whole, times = say_count(len(times), window.step), times[times >= window.first][:most]
        note += f" Of the forecast's {whole}, this page has {say_span(times[0], times[-1])}. Its files have them all."
    columns = [name for name in COLUMNS if name in rows]
    if "bikes" in columns:
        note += " Departures and arrivals are the demand, whether or not a bike or a dock is there."
    flags = pd.Index(sorted({*rows["flag"].unique(), *system["flag"].unique()}))
    packs = _pack(rows, names.index, times, columns, flags) if len(names) else []
    data = {
        "step": window.step,
        "times": list_values(times),
        "start": int(times.searchsorted(window.first)),
        "axis": make_time_axis(window.step, len(times)),
        "columns": [*columns, "flag"],
        "flags": [say_code(str(flag)).replace(";", ", ") for flag in flags],
        "decimals": RIDE_DECIMALS,
        "system": _pack(system.assign(station=""), pd.Index([""]), times, columns, flags)[0],
        "stations": [
            {"id": station, "name": name, "pack": pack, **about.get(station, {})}
            for (station, name), pack in zip(names.items(), packs, strict=True)
        ],
    }
    return HoursBlock(
        "All stations together" if len(names) else f"{window.step.capitalize()} by {window.step}", note.strip(), data
    )


def _pack(table: pd.DataFrame, stations: pd.Index, times: pd.Index, columns: list[str], flags: pd.Index) -> list[str]:
    """For each station, a row of floats for each column, as deflated base 64.

    The floats are whole hundredths, with all their first bytes first, and so on. That deflates to about a sixth.
    """
    table = table[table["datetime"].isin(times)]
    values = table.reindex(columns=columns).round(RIDE_DECIMALS).assign(flag=flags.get_indexer(pd.Index(table["flag"])))
    cube = np.full((len(stations), values.shape[1], len(times)), np.nan, "<f8")
    place, step = stations.get_indexer(pd.Index(table["station"])), times.get_indexer(pd.Index(table["datetime"]))
    cube[place, :, step] = np.rint(values.to_numpy(float) * 10**RIDE_DECIMALS)
    planes = (station.view(np.uint8).reshape(-1, cube.itemsize).T.tobytes() for station in cube)
    return [base64.b64encode(zlib.compress(each, 4)).decode() for each in planes]
