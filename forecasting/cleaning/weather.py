"""Repair faulty and missing weather readings, using only the weather and the time of day, and record each change.

Counts play no part, so one repair serves every fold without leaking the hours that it is scored on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from ...schemas.tables import Ledger, empty
from ...schemas.times import DAY, HOUR, is_daily, wall_clock
from .ledger import MISSING, UNREADABLE, Change, build_ledger, locate_cells
from .refill import RegressionRefill, anchor, interpolate, measure_distance
from .rules import RULES, SMOOTH, WindZero, find_runs

SHORT_GAP_HOURS = 6  # A line across a longer gap would cut off the afternoon's warmth or invent a day of drizzle.
SHORT_GAP_DAYS = 2  # In a daily table.
MAX_IMPUTED_STEPS = 72  # A longer fault stays unknown, unless the other columns predict it well.
MIN_PREDICTIVE_R2 = 0.8  # The R² from which they count as predicting it well, as temp does atemp.


@dataclass(frozen=True)
class WeatherRepair:
    weather: pd.DataFrame  # Weather, with the same rows and columns.
    ledger: pd.DataFrame  # Ledger
    notes: tuple[str, ...]  # For the log: at most one for each column and reason.


def repair_weather(weather: pd.DataFrame, unreadable: pd.DataFrame | None = None) -> WeatherRepair:
    """Repair faulty readings and fill short gaps, site by site.

    `unreadable` is a Ledger of cells that are NaN because they held text; they come back in the ledger with their new
    values. Long holes stay NaN, as do steps past the end of a column's readings, so that a forecast flags them.
    """
    unreadable = empty(Ledger) if unreadable is None else unreadable
    columns = {name: weather[name].to_numpy(float, copy=True) for name in WEATHER if name in weather}
    text_rows = locate_cells(weather, unreadable)
    text_cells = {name: (unreadable["column"] == name).to_numpy() & (text_rows >= 0) for name in columns}
    was_text = {name: np.bincount(text_rows[cells], minlength=len(weather)) > 0 for name, cells in text_cells.items()}

    daily = is_daily(weather["datetime"])
    changes: list[Change] = []
    for rows in _list_sites(weather, daily) if columns else ():
        present = rows >= 0
        readings = pd.DataFrame({name: np.where(present, values[rows], np.nan) for name, values in columns.items()})
        text = {name: mask[rows] & present for name, mask in was_text.items()}
        for change in _repair_site(readings, present, text, daily):
            changes.append(replace(change, places=rows[change.places]))
            columns[change.column][rows[change.places]] = change.new

    refilled = np.full(len(unreadable), np.nan)
    for name, cells in text_cells.items():
        refilled[cells] = columns[name][text_rows[cells]]
    typed = {name: pd.Series(cells, weather.index, weather[name].dtype, copy=False) for name, cells in columns.items()}
    ledger, notes = build_ledger(weather, changes, unreadable.assign(new=refilled), daily)
    return WeatherRepair(weather.assign(**typed), ledger, notes)


def _list_sites(weather: pd.DataFrame, daily: bool) -> Iterator[np.ndarray]:
    """For each site, the row number of every step from its first to its last, or -1 where it has no row."""
    if weather.empty:
        return
    times = wall_clock(weather["datetime"]).dt.normalize() if daily else weather["datetime"]
    step = ((times - times.min()) // (DAY if daily else HOUR)).to_numpy()
    sites = weather.groupby("site", observed=True).indices.values() if "site" in weather else [np.arange(len(weather))]
    for rows in map(np.asarray, sites):
        own = step[rows] - step[rows].min()
        row_at = np.full(own.max() + 1, -1)
        row_at[own] = rows
        yield row_at


def _repair_site(
    readings: pd.DataFrame, present: np.ndarray, text: dict[str, np.ndarray], daily: bool
) -> Iterator[Change]:
    """One site's changes. `readings` has every step; `present` marks the table's rows, `text` unreadable cells."""
    blank = {name: readings[name].isna().to_numpy() & present for name in text}
    faults: dict[str, dict[str, np.ndarray]] = {name: {} for name in text}
    for kind in RULES:
        for rule in (kind(column) for column in kind.columns if column in text):
            if (faulty := rule.fit(readings).find(readings)).any():
                readings = rule.repair(readings, faulty)
                faults[rule.column][rule.reason] = faulty

    for column, found in faults.items():
        if not (found or blank[column].any()):
            continue
        values = readings[column].to_numpy()
        bridged = _bridge_gaps(values, present, SHORT_GAP_DAYS if daily else SHORT_GAP_HOURS)
        bridged = bridged.round() if column == "weather" else bridged
        for reason, faulty in found.items():
            new, source = bridged, "refilled from the steps around"
            if not np.isnan(values[faulty]).any():
                new, source = values, "merged with the nearest"
            elif column in SMOOTH and not np.isnan(values).all():
                new, source = _regress(readings, column, faulty, daily, any_length=reason == WindZero.reason)
            yield Change(column, reason, np.flatnonzero(faulty), new[faulty], source)
        known = ~np.isnan(values)
        between = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
        gaps = {UNREADABLE: text[column], MISSING: ~text[column] & between & ~np.isnan(bridged)}
        for reason, gap in gaps.items():
            if len(places := np.flatnonzero(gap & blank[column])):
                yield Change(column, reason, places, bridged[places], "refilled from the steps around")


def _bridge_gaps(values: np.ndarray, present: np.ndarray, longest: int) -> np.ndarray:
    """Interpolate each run of at most `longest` blank cells, where a known reading is near."""
    if np.isnan(values).all():
        return values
    short = (_measure_runs(np.isnan(values) & present) <= longest) & (measure_distance(values) <= longest / 2)
    return np.where(short, interpolate(values), values)


def _regress(
    readings: pd.DataFrame, column: str, faulty: np.ndarray, daily: bool, any_length: bool
) -> tuple[np.ndarray, str]:
    """Estimate a column from the other columns and the time of day. Also return a phrase for the log that says how."""
    angle = 2 * np.pi * np.arange(len(readings)) / 24
    inputs = readings if daily else readings.assign(sine=np.sin(angle), cosine=np.cos(angle))
    model = RegressionRefill([column]).fit(inputs)
    estimate = anchor(model.estimate(inputs)[column].to_numpy(), readings[column].to_numpy())
    strongest = inputs.columns[int(np.abs(model.weights_[:-1, 0]).argmax())]
    predictable = np.zeros(len(readings), bool)
    if model.r2_[0] >= MIN_PREDICTIVE_R2 and strongest in readings:
        predictable = readings[strongest].notna().to_numpy()
    trusted = predictable | any_length | (_measure_runs(faulty) <= MAX_IMPUTED_STEPS)
    source = f"refilled from {strongest}" if predictable[faulty].all() else "refilled by regression"
    return np.where(trusted, estimate, np.nan), source


def _measure_runs(mask: np.ndarray) -> np.ndarray:
    """For each element, the length of the run of equal values that it is in."""
    _, lengths = find_runs(mask)
    return np.repeat(lengths, lengths)
