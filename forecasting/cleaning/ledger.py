"""Record a weather repair: a Ledger row for each changed cell, and a log line for each column and reason."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import AREA
from .rules import RULES

OLD_DECIMALS = 6  # Further decimals come from converting units, not from the instrument.
SHOWN_VALUES = 3  # The most old values that a log line lists.

MISSING, UNREADABLE = "missing", "unreadable"
PHRASES = {rule.reason: rule.phrase for rule in RULES} | {MISSING: "missing", UNREADABLE: "unreadable"}


@dataclass(frozen=True)
class Change:
    """Cells of one column that were changed for one reason. A new value of NaN means left unknown."""

    column: str
    reason: str
    places: np.ndarray
    new: np.ndarray
    source: str = ""


def build_ledger(
    weather: pd.DataFrame, changes: list[Change], unreadable: pd.DataFrame, daily: bool
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Build the Ledger and the log lines. Each change's `places` are row numbers of `weather`, the unrepaired table.

    Unreadable cells come from their own Ledger, since only that has their original text.
    """
    cells = _list_cells(weather, changes)
    found = cells[cells["reason"] != UNREADABLE].drop(columns="source")
    ledger = pd.concat([found, unreadable]) if len(unreadable) else found
    lines = tuple(_describe(group, daily) for _, group in cells.groupby(["column", "reason"]))
    return ledger.sort_values(["datetime", "station", "column"], ignore_index=True), lines


def locate_cells(weather: pd.DataFrame, cells: pd.DataFrame) -> np.ndarray:
    """The row of `weather` for each row of a Ledger: its station's, or else the area's, or else -1."""
    times = pd.Index(weather["datetime"])
    if cells.empty:
        return np.zeros(0, int)
    if "site" not in weather:
        return times.get_indexer(pd.Index(cells["datetime"]))
    keys = pd.MultiIndex.from_arrays([times, weather["site"]])
    own = keys.get_indexer(pd.MultiIndex.from_arrays([cells["datetime"], cells["station"]]))
    shared = keys.get_indexer(pd.MultiIndex.from_arrays([cells["datetime"], [AREA] * len(cells)]))
    return np.where(own >= 0, own, shared)


def _list_cells(weather: pd.DataFrame, changes: list[Change]) -> pd.DataFrame:
    """One Ledger row for each changed cell, with an extra `source` column that says how it was refilled."""
    changes = changes or [Change("", "", np.zeros(0, int), np.zeros(0))]
    rows, sizes = np.concatenate([change.places for change in changes]), [len(change.places) for change in changes]
    labels = pd.DataFrame([vars(change) for change in changes], columns=["column", "reason", "source"])
    labels = labels.loc[labels.index.repeat(sizes)].reset_index(drop=True)
    old = np.full(len(rows), np.nan)
    for column, own in labels.groupby("column").indices.items():
        old[own] = weather[column].to_numpy()[rows[own]]
    return labels.assign(
        datetime=weather["datetime"].array[rows],
        station=pd.Series(weather["site"].array[rows] if "site" in weather else AREA, labels.index, "str"),
        old=pd.Series(old.round(OLD_DECIMALS)).astype("str").fillna("").str.removesuffix(".0"),
        new=np.concatenate([change.new for change in changes]),
    ).loc[:, ["datetime", "station", "column", "old", "new", "reason", "source"]]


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
    refill = first["source"] + (f", but {unknown:,} left unknown" if unknown else "")
    outcome = "left unknown" if unknown == count else refill
    return f"{first['column']}: {steps} {PHRASES[first['reason']].format(old=old)} {when}{where}, {outcome}"
