"""The weather of a sheet's rows as a table by time and site, and one such table laid over another.

Inside this package the table always has `site`. A column in which all stations agree is kept once, under AREA.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import AREA
from ...schemas.settings import InputSettings
from ..layouts.roles import READINGS
from ..parsing.cells import read_texts
from ..parsing.rows import Rows
from ..parsing.zones import MINUTES_A_DAY, Stamps, floor_days, measure_step, rank_times
from .readings import read_readings
from .resample import KEY, choose_steps

UNREADABLE = "unreadable"


@dataclass(frozen=True)
class SheetWeather:
    table: pd.DataFrame  # At the sheet's own step.
    ledger: pd.DataFrame  # The cells that held no number.


def read_sheet_weather(rows: Rows, stamps: Stamps, settings: InputSettings, kept: np.ndarray) -> SheetWeather:
    """Where several rows give a reading for one time and site, the last one wins."""
    if stamps.moved.any():  # The next hour's own reading wins over that of an hour which the clocks skipped.
        kept = kept & ~(stamps.moved & stamps.times.isin(stamps.times[~stamps.moved]))[stamps.codes]
    chosen = slice(None) if kept.all() else kept
    used = np.zeros(len(stamps.times), bool)
    used[stamps.codes[chosen]] = True
    ranks = np.zeros(len(used), np.int32)
    ranks[used], times = rank_times(stamps.times[used])
    when, series = ranks[stamps.codes[chosen]], rows.series[chosen]
    labels = pd.Index([AREA, *([] if rows.stations is None else rows.stations.categories)], dtype="str")
    shared: dict[str, np.ndarray] = {}
    own: dict[str, np.ndarray] = {}
    ledger = [make_ledger(times[:0], [], "", [])]
    for reading in read_readings(rows, settings, kept):
        role, values = reading.role, reading.numbers.values[chosen]
        by_time = _scatter(when, values, len(times))
        if reading.named_days:
            shared[role] = pd.Series(by_time).groupby(floor_days(times)).transform("max").to_numpy()
        elif len(labels) <= 2 or ((by_time[when] == values) | np.isnan(values)).all():
            shared[role] = by_time
        else:
            own[role] = values
        if len(unread := np.flatnonzero(reading.numbers.unread & kept)):
            sites = labels[rows.series[unread] + 1] if role in own else [AREA] * len(unread)
            texts = read_texts(rows.sheet.column(rows.roles[role]), unread).str.strip()
            ledger.append(make_ledger(stamps.times[stamps.codes[unread]], sites, role, texts))

    if not own:
        sites = pd.Categorical.from_codes(np.zeros(len(times), np.int8), labels[:1])
        table = pd.DataFrame({"datetime": times, "site": sites, **shared})
    else:
        area = np.arange(len(times) if shared else 0) * len(labels)
        cells = when.astype(np.int64) * len(labels) + series + 1
        keys, places = _number_keys(np.concatenate([area, cells]), len(times) * len(labels))
        columns = {role: _scatter(places[: len(area)], values, len(keys)) for role, values in shared.items()}
        columns |= {role: _scatter(places[len(area) :], own.pop(role), len(keys)) for role in list(own)}
        table = _build_table(keys, times, labels, columns)
    return SheetWeather(table[[*KEY, *order_columns(table)]], pd.concat(ledger, ignore_index=True))


def make_ledger(times: pd.DatetimeIndex, sites: object, column: str, texts: object) -> pd.DataFrame:
    cells = {"station": np.asarray(sites), "column": column, "old": np.asarray(texts), "new": np.nan}
    table = pd.DataFrame({"datetime": times, **cells, "reason": UNREADABLE})
    return table.astype(dict.fromkeys(("station", "column", "old", "reason"), "str"))


def move_ledger(weather: SheetWeather, daily: bool) -> pd.DataFrame:
    """The unreadable cells, at the hours or days to which their readings belong."""
    if weather.ledger.empty:
        return weather.ledger
    step = min(measure_step(rank_times(weather.table["datetime"])[1]), MINUTES_A_DAY)
    return weather.ledger.assign(datetime=choose_steps(pd.DatetimeIndex(weather.ledger["datetime"]), step, daily))


def join_ledgers(ledgers: Sequence[pd.DataFrame]) -> pd.DataFrame:
    key = ["datetime", "station", "column"]
    return pd.concat(ledgers).drop_duplicates(key, keep="last").sort_values(key, ignore_index=True)


def order_columns(table: pd.DataFrame) -> list[str]:
    names = [str(name) for name in table.columns if name not in KEY]
    return [name for name in READINGS if name in names] + [name for name in names if name not in READINGS]


def stack_weather(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The union of times, sites and columns, in which each known cell of a later table wins.

    A later reading for the whole area also replaces the earlier ones of single sites.
    """
    if len(tables) == 1:
        return tables[0]
    labels = pd.Index(sorted({AREA}.union(*(table["site"].cat.categories for table in tables))), dtype="str")
    when, times = rank_times(pd.concat([table["datetime"] for table in tables]))
    sites = np.concatenate([labels.get_indexer(t["site"].cat.categories)[t["site"].cat.codes] for t in tables])
    keys, places = _number_keys(when.astype(np.int64) * len(labels) + sites, len(times) * len(labels))
    columns: dict[str, np.ndarray] = {}
    start = 0
    for table in tables:
        rows = slice(start, start := start + len(table))
        for name in order_columns(table):
            values = table[name].to_numpy(float)
            known = ~np.isnan(values)
            if name not in columns:
                columns[name] = np.full(len(keys), np.nan)
            elif len(labels) > 1 and len(for_all := when[rows][known & (sites[rows] == 0)]):
                first, end = np.searchsorted(keys, np.array([for_all.min(), for_all.max() + 1], int) * len(labels))
                columns[name][first:end][np.isin(keys[first:end] // len(labels), for_all)] = np.nan
            columns[name][places[rows][known]] = values[known]
    stacked = _build_table(keys, times, labels, columns)
    return stacked[[*KEY, *order_columns(stacked)]]


def with_site(weather: pd.DataFrame) -> pd.DataFrame:
    if "site" in weather:
        return weather
    return weather.assign(
        site=pd.Categorical.from_codes(np.zeros(len(weather), np.int8), pd.Index([AREA], dtype="str"))
    )


def without_needless_site(weather: pd.DataFrame) -> pd.DataFrame:
    """A Weather table."""
    used = np.bincount(weather["site"].cat.codes, minlength=len(weather["site"].cat.categories)) > 0
    sites = weather["site"].cat.categories[used]
    if (sites == AREA).all():
        return weather.drop(columns="site")
    return weather.assign(site=weather["site"].cat.set_categories(sites))


def _scatter(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    result = np.full(size, np.nan)
    blank = np.isnan(values)
    if blank.any():
        places, values = places[~blank], values[~blank]
    result[places] = values
    return result


def _number_keys(keys: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each key's place among them. A well-filled grid needs no sorting."""
    if size > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(size, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[keys]


def _build_table(
    keys: np.ndarray, times: pd.DatetimeIndex, labels: pd.Index, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    sites = pd.Categorical.from_codes(keys % len(labels), labels, validate=False)
    return pd.DataFrame({"datetime": times[keys // len(labels)], "site": sites, **columns}, copy=False)
