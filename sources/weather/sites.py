"""The weather of a sheet's rows as a table by time and site, and one such table laid over another.

Inside this package the table always has `site`. A column in which all stations agree is kept once, under AREA.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from ...schemas.columns import AREA
from ...schemas.settings import InputSettings
from ..layouts.catalogue import Layout
from ..layouts.roles import READINGS
from ..parsing.cells import join_tables, make_label_type, read_texts, repeat_label
from ..parsing.rows import Rows
from ..parsing.zones import Stamps, floor_days, from_numbers, is_hourly, measure_step, rank_times
from .readings import read_readings
from .resample import KEY, choose_steps, resample

WithLedger = tuple[pd.DataFrame, pd.DataFrame]  # Weather, and the Ledger of its cells that held no number.
LEDGER_KEY = ["datetime", "station", "column"]


def read_sheet_weather(
    rows: Rows, stamps: Stamps, settings: InputSettings, kept: np.ndarray, share: bool = True
) -> WithLedger:
    """At the sheet's own step. Where several rows give a reading for one time and site, the last one wins.

    Without `share`, every reading stays with its own site, even if all agree.
    """
    if stamps.moved.any():  # The next hour's own reading wins over that of an hour which the clocks skipped.
        kept = kept & ~(stamps.moved & stamps.times.isin(stamps.times[~stamps.moved]))[stamps.codes]
    chosen = slice(None) if kept.all() else kept
    when, times = rank_times(stamps.times[stamps.codes[chosen]])
    labels = make_label_type(AREA, *([] if rows.stations is None else rows.stations.categories)).categories
    shared, own, ledger = {}, {}, [_make_empty_ledger(times.tz)]
    for role, numbers, named_days in read_readings(rows, settings, kept):
        by_time = _scatter(when, values := numbers.values[chosen], len(times))
        if share and named_days:
            shared[role] = pd.Series(by_time).groupby(floor_days(times)).transform("max").to_numpy()
        elif share and (len(labels) <= 2 or ((by_time[when] == values) | np.isnan(values)).all()):
            shared[role] = by_time
        else:
            own[role] = values
        if len(unread := np.flatnonzero(numbers.unread & kept)):
            sites = labels[rows.series[unread] + 1] if role in own else [AREA] * len(unread)
            texts = read_texts(rows.column(role), unread).str.strip()
            ledger.append(_make_ledger(stamps.times[stamps.codes[unread]], sites, role, texts))
    area = {"datetime": times, "site": repeat_label(AREA, len(times))}
    tables = [pd.DataFrame(area | shared, copy=False)] if shared or not own else []
    if own:
        sites = pd.Categorical.from_codes(rows.series[chosen].astype(np.int32) + 1, labels)
        tables.append(pd.DataFrame({"datetime": times[when], "site": sites, **own}, copy=False))
    return stack_weather(tables), join_ledgers(ledger)


def join_sheet_weather(
    sheets: Sequence[tuple[pd.DataFrame, pd.DataFrame | None]],
    daily: bool,
    no_times: pd.DatetimeIndex,
    layout: Layout | None = None,
) -> WithLedger:
    """Sheets' weather by the hour or by the day. The unreadable cells go to the steps of their readings."""
    tables, ledgers = [], [_make_empty_ledger(no_times.tz)]
    for table, ledger in sheets:
        is_ready = not (daily or layout) and is_hourly(pd.DatetimeIndex(table["datetime"]))
        tables.append(table if is_ready else resample(stack_weather([table]), daily, layout))
        if ledger is not None and len(ledger):
            step = measure_step(pd.DatetimeIndex(table["datetime"].unique()))
            ledgers.append(ledger.assign(datetime=choose_steps(pd.DatetimeIndex(ledger["datetime"]), step, daily)))
    weather = without_needless_site(stack_weather(tables)) if tables else pd.DataFrame({"datetime": no_times})
    return weather, join_ledgers(ledgers)


def join_ledgers(ledgers: Sequence[pd.DataFrame]) -> pd.DataFrame:
    if not (filled := [ledger for ledger in ledgers if len(ledger)]):
        return ledgers[0].copy(deep=False)
    return pd.concat(filled).drop_duplicates(LEDGER_KEY, keep="last").sort_values(LEDGER_KEY, ignore_index=True)


def order_columns(table: pd.DataFrame) -> list[str]:
    names = [str(name) for name in table.columns.tolist() if name not in (*KEY, "issued")]
    return [name for name in READINGS if name in names] + [name for name in names if name not in READINGS]


def stack_weather(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The union of times, sites and columns, in which each known cell of a later table, or a later row, wins.

    A later reading for the whole area also replaces the earlier ones of single sites.
    """
    table = join_tables([t if "site" in t else t.assign(site=repeat_label(AREA, len(t))) for t in tables], "site")
    (when, times), sites, names = rank_times(table["datetime"]), table["site"].cat, order_columns(table)
    if not (np.diff(keys := when.astype(np.int64) * len(sites.categories) + sites.codes.to_numpy()) > 0).all():
        layers, area = (
            np.arange(len(tables), dtype=float).repeat([*map(len, tables)]),
            (table["site"] == AREA).to_numpy(),
        )
        places, keys = pd.factorize(keys, sort=True)
        merged = table[KEY].take(_scatter(places, np.arange(len(table)), len(keys)).astype(int)).reset_index(drop=True)
        for name, values in ((name, table[name].to_numpy(float)) for name in names):
            newest = _scatter(when[area], np.where(np.isnan(values[area]), np.nan, layers[area]), len(times))
            merged[name] = _scatter(places, np.where(layers < newest[when], np.nan, values), len(keys))
        table = merged
    return table if table.columns.tolist() == [*KEY, *names] else table[[*KEY, *names]]


def without_needless_site(weather: pd.DataFrame) -> pd.DataFrame:
    """A Weather table."""
    used = np.bincount(weather["site"].cat.codes, minlength=len(weather["site"].cat.categories)) > 0
    if ((sites := weather["site"].cat.categories[used]) == AREA).all():
        return weather.drop(columns="site")
    return weather.assign(site=weather["site"].cat.set_categories(sites))


@cache
def _make_empty_ledger(zone: object) -> pd.DataFrame:
    return _make_ledger(from_numbers(np.zeros(0), zone), [], "", [])


def _make_ledger(times: pd.DatetimeIndex, sites: object, column: str, texts: object) -> pd.DataFrame:
    cells = {"station": np.asarray(sites), "column": column, "old": np.asarray(texts), "new": np.nan}
    table = pd.DataFrame({"datetime": times, **cells, "reason": "unreadable"})
    return table.astype(dict.fromkeys(("station", "column", "old", "reason"), "str"))


def _scatter(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The last known value for each place."""
    result, known = np.full(size, np.nan), ~np.isnan(values)
    result[places[known]] = values[known]
    return result
