"""Repair the weather, from the weather and the clock alone, and account for every cell that changes.

Counts play no part, so one repair serves every fold without leaking the hours that it is scored on.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..schemas.columns import AREA, WEATHER
from ..schemas.tables import Ledger, empty
from ..schemas.times import DAY, HOUR, is_daily, wall_clock
from .faults import RULES, SMOOTH, WindZero, find_runs
from .refill import RegressionRefill, anchor, interpolate, measure_reach

SHORT_GAP_HOURS = 6  # A line across a longer gap would cut off the afternoon's warmth or invent a day of drizzle.
SHORT_GAP_DAYS = 2  # In a daily table.
LONGEST_GUESS_STEPS = 72  # A longer fault stays unknown, unless the other columns tell its values.
TELLING_R2 = 0.8  # As temp does for atemp.
OLD_DECIMALS = 6  # In the ledger. Further ones come from converting units, not from the instrument.
SHOWN_VALUES = 3  # In a log line.

MISSING, UNREADABLE = "missing", "unreadable"
PHRASES = {rule.reason: rule.phrase for rule in RULES} | {MISSING: "missing", UNREADABLE: "unreadable"}


@dataclass(frozen=True)
class Repaired:
    weather: pd.DataFrame  # Weather, with the same rows and columns.
    ledger: pd.DataFrame  # Ledger
    notes: tuple[str, ...]  # For the log: at most one for each column and reason.


@dataclass(frozen=True)
class _Change:
    """Cells of one column that were changed for one reason. A new value of NaN means left unknown."""

    column: str
    reason: str
    places: np.ndarray
    new: np.ndarray
    source: str = ""


def repair_weather(weather: pd.DataFrame, unreadable: pd.DataFrame | None = None) -> Repaired:
    """Weather with its faults mended and its short gaps refilled, site by site.

    `unreadable` is a Ledger of cells that are NaN because they held text; they come back in the ledger with their new
    values. Long holes stay NaN, as do steps past the end of a column's readings, so that a forecast flags them.
    """
    unreadable = empty(Ledger).astype({"datetime": weather["datetime"].dtype}) if unreadable is None else unreadable
    before = {name: weather[name].to_numpy(float) for name in WEATHER if name in weather}
    after = {name: values.copy() for name, values in before.items()}
    text_rows, text_columns = _locate_cells(weather, unreadable), unreadable["column"].to_numpy()
    was_text = {name: np.zeros(len(weather), bool) for name in before}
    for name, mask in was_text.items():
        mask[text_rows[(text_columns == name) & (text_rows >= 0)]] = True

    daily = is_daily(weather["datetime"])
    changes: list[_Change] = []
    for rows, step in _list_sites(weather, daily) if before else ():
        row_at = np.full(step.max() + 1, -1)
        row_at[step] = rows
        present = row_at >= 0
        readings = pd.DataFrame({name: np.where(present, values[row_at], np.nan) for name, values in before.items()})
        text = {name: mask[row_at] & present for name, mask in was_text.items()}
        for change in _repair_site(readings, present, text, daily):
            after[change.column][row_at[change.places]] = change.new
            changes.append(_Change(change.column, change.reason, row_at[change.places], change.new, change.source))

    repaired = weather.assign(**{name: values.astype(weather[name].dtype) for name, values in after.items()})
    cells = _list_cells(weather, changes)
    refilled = np.full(len(unreadable), np.nan)
    for name, values in after.items():
        own = (text_columns == name) & (text_rows >= 0)
        refilled[own] = values[text_rows[own]]
    parts = [cells[cells["reason"] != UNREADABLE].drop(columns="source"), unreadable.assign(new=refilled)]
    ledger = pd.concat([part for part in parts if len(part)] or parts[:1])
    return Repaired(
        repaired,
        ledger.sort_values(["datetime", "station", "column"], ignore_index=True),
        tuple(_describe(group, daily) for _, group in cells.groupby(["column", "reason"])),
    )


def _list_sites(weather: pd.DataFrame, daily: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each site's row numbers, and the steps from its first row to each."""
    if weather.empty:
        return
    times = wall_clock(weather["datetime"]).dt.normalize() if daily else weather["datetime"]
    step = ((times - times.min()) // (DAY if daily else HOUR)).to_numpy()
    sites = weather.groupby("site").indices.values() if "site" in weather else [np.arange(len(weather))]
    for rows in map(np.asarray, sites):
        if len(rows):
            yield rows, step[rows] - step[rows].min()


def _repair_site(
    readings: pd.DataFrame, present: np.ndarray, text: dict[str, np.ndarray], daily: bool
) -> Iterator[_Change]:
    """`readings` has a row for every step; `present` says which of them the table has, and `text` which held text."""
    blank = {name: readings[name].isna().to_numpy() & present for name in text}
    faults: dict[str, dict[str, np.ndarray]] = {name: {} for name in text}
    for kind in RULES:
        for rule in (kind(column) for column in kind.columns if column in text):
            if (faulty := rule.fit(readings).find(readings)).any():
                readings = rule.mend(readings, faulty)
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
            yield _Change(column, reason, np.flatnonzero(faulty), new[faulty], source)
        known = ~np.isnan(values)
        between = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
        gaps = {UNREADABLE: text[column], MISSING: ~text[column] & between & ~np.isnan(bridged)}
        for reason, gap in gaps.items():
            if len(places := np.flatnonzero(gap & blank[column])):
                yield _Change(column, reason, places, bridged[places], "refilled from the steps around")


def _bridge_gaps(values: np.ndarray, present: np.ndarray, longest: int) -> np.ndarray:
    """The readings, with each short run of blank cells that is near a reading interpolated."""
    if np.isnan(values).all():
        return values
    short = (_measure_runs(np.isnan(values) & present) <= longest) & (measure_reach(values) <= longest / 2)
    return np.where(short, interpolate(values), values)


def _regress(
    readings: pd.DataFrame, column: str, faulty: np.ndarray, daily: bool, any_length: bool
) -> tuple[np.ndarray, str]:
    """A column's estimate from the other columns and the time of day, and words for where it came from."""
    angle = 2 * np.pi * np.arange(len(readings)) / 24
    inputs = readings if daily else readings.assign(sine=np.sin(angle), cosine=np.cos(angle))
    model = RegressionRefill([column]).fit(inputs)
    estimate = anchor(model.estimate(inputs)[column].to_numpy(), readings[column].to_numpy())
    strongest = inputs.columns[int(np.abs(model.weights_[:-1, 0]).argmax())]
    told = np.zeros(len(readings), bool)
    if model.r2_[0] >= TELLING_R2 and strongest in readings:
        told = readings[strongest].notna().to_numpy()
    trusted = told | any_length | (_measure_runs(faulty) <= LONGEST_GUESS_STEPS)
    source = f"refilled from {strongest}" if told[faulty].all() else "refilled by regression"
    return np.where(trusted, estimate, np.nan), source


def _measure_runs(mask: np.ndarray) -> np.ndarray:
    """The length of the run that each place is in."""
    _, lengths = find_runs(mask)
    return np.repeat(lengths, lengths)


def _locate_cells(weather: pd.DataFrame, cells: pd.DataFrame) -> np.ndarray:
    """The row of `weather` for each row of a Ledger: its station's, or else the area's, or else -1."""
    times = pd.Index(weather["datetime"])
    if cells.empty or "site" not in weather:
        return times.get_indexer(pd.Index(cells["datetime"])) if len(cells) else np.zeros(0, int)
    keys = pd.MultiIndex.from_arrays([times, weather["site"]])
    own, shared = (
        keys.get_indexer(pd.MultiIndex.from_arrays([cells["datetime"], sites]))
        for sites in (cells["station"], [AREA] * len(cells))
    )
    return np.where(own >= 0, own, shared)


def _list_cells(weather: pd.DataFrame, changes: list[_Change]) -> pd.DataFrame:
    """A Ledger of changes whose places are rows of `weather`, with each one's `source`."""
    changes = changes or [_Change("", "", np.zeros(0, int), np.zeros(0))]
    rows, sizes = np.concatenate([change.places for change in changes]), [len(change.places) for change in changes]
    labels = pd.DataFrame(
        [(change.column, change.reason, change.source) for change in changes], columns=["column", "reason", "source"]
    )
    labels = labels.loc[labels.index.repeat(sizes)].reset_index(drop=True)
    old = np.full(len(rows), np.nan)
    for column, own in labels.groupby("column").indices.items():
        old[own] = weather[column].to_numpy()[rows[own]]
    return pd.DataFrame(
        {
            "datetime": weather["datetime"].array[rows],
            "station": pd.Series(weather["site"].array[rows] if "site" in weather else AREA, labels.index, "str"),
            "column": labels["column"],
            "old": pd.Series(old.round(OLD_DECIMALS)).astype("str").fillna("").str.removesuffix(".0"),
            "new": np.concatenate([change.new for change in changes]),
            "reason": labels["reason"],
            "source": labels["source"],
        }
    )


def _describe(cells: pd.DataFrame, daily: bool) -> str:
    """One log line for the cells of one column and reason."""
    first, count, sites = cells.iloc[0], len(cells), cells["station"].nunique()
    values = cells["old"].unique()
    old = ", ".join(values[:SHOWN_VALUES]) + (" and more" if len(values) > SHOWN_VALUES else "")
    start, end = cells["datetime"].min().date(), cells["datetime"].max().date()
    steps = f"{count:,} {'day' if daily else 'hour'}{'s' if count > 1 else ''}"
    when = f"on {start}" if start == end else f"from {start} to {end}"
    where = f" at {sites:,} sites" if sites > 1 else f" at {first['station']}" if first["station"] else ""
    unknown = int(cells["new"].isna().sum())
    outcome = first["source"] + (f", but {unknown:,} left unknown" if unknown else "")
    return (
        f"{first['column']}: {steps} {PHRASES[first['reason']].format(old=old)} {when}{where}, "
        f"{'left unknown' if unknown == count else outcome}"
    )
