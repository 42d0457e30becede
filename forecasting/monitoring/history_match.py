"""Whether new counts belong to the history that a model learnt from, and how the two are joined.

All tables are Counts or Target, sorted by time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.findings import Continuation
from ...schemas.times import DAY, convert_times, end_of, is_daily, midnight, read_wall_clock, wall_clock
from ..evaluation.folds import cut_before
from ..grid import HOURS_A_DAY, Grid, find_cells, find_stations

TOLERANCE = 0.1  # Of a count. An export that filters false starts anew moves counts by a few percent.
MAX_DIFFERING_SHARE = 0.5  # Of the counts compared.
MAX_COMPARED_STATIONS = 100  # As telling as thousands, in a fraction of the memory.
MIN_COMPARED_COUNTS = 6  # Fewer may be just the edge of an export, which the next one completes.
MAX_GAP_DAYS = 35  # A monthly export may have been skipped.
LEVEL_DAYS = 14  # On each side of the gap: long enough to outlast a spell of rain.
MAX_LEVEL_RATIO = 5  # A month of spring can triple demand, and a single wet day can cost two thirds of it.
MAX_LOST_SHARE = 0.1  # Of the rides that both histories should have.
MAX_GROWN_SHARE = 0.01  # Of the counts. A part of the same rides is nowhere more, and another city is somewhere.
MAX_LOST_END = DAY  # An export may leave out a day that was not over.
MAX_LOST_START_SHARE, ENOUGH_HISTORY = 0.5, 365 * DAY  # Old exports may be cleared away, up to either.
UNSETTLED = [CountFlag.PARTIAL.value, CountFlag.DEAD.value, CountFlag.SUSPECT.value]  # A later export may mend these.
OPTIONAL = ["arrivals", "with_bike", "with_dock"]  # Columns that one table may know and the other not.


@dataclass(frozen=True)
class _Overlap:
    """For each local day that both tables span, how many counts were compared and how many of them differ."""

    days: np.ndarray  # Since 1970.
    compared: np.ndarray
    differing: np.ndarray
    shared: bool  # Whether any step and station is in both, even as two zeros.
    rewritten: np.ndarray  # Whether the day's counts mostly differ, or its total by much.
    grown: bool  # Whether more than a few counts are higher than they were.
    lost: np.ndarray  # The share of each day's known rides that is missing.


@dataclass(frozen=True)
class Mismatch:
    reason: str  # A clause.
    unrelated: bool = True  # Whether the two share nothing. If they do, one of them is a spoilt copy or another city.


def match_history(known: pd.DataFrame, new: pd.DataFrame, *, may_continue: bool = False) -> Continuation | Mismatch:
    """How `new` carries on the history that `known` is a part of, or why it is another history.

    With `may_continue`, counts that share no step but start soon after `known`, at a like level, belong to it too.
    """
    if reason := _find_other_kind(known, new):
        return Mismatch(reason)
    daily, stations = is_daily(known["datetime"]), _pick_common_stations(known, new)
    if not stations:
        return Mismatch("it has no station in common with the champion's history")
    overlap = _compare(known, new, stations, daily)
    compared, differing = overlap.compared.sum(), overlap.differing.sum()
    if may_continue and compared < MIN_COMPARED_COUNTS and new["datetime"].iloc[-1].date() >= _last_day(known).date():
        if reason := _find_discontinuity(known, new, stations, daily):
            return Mismatch(reason)
    elif not overlap.shared:
        spans = f"it covers {_describe_span(new)}, and the champion's {_describe_span(known)}"
        return Mismatch(f"it has no {'day' if daily else 'hour'} in common with the champion's history: {spans}")
    elif differing > MAX_DIFFERING_SHARE * compared and overlap.grown:
        share = f"{differing / compared:.0%} of the counts that it shares with the champion's history"
        return Mismatch(f"{share} are different", unrelated=False)

    known_end = read_wall_clock(
        convert_times(pd.Series([end_of(known["datetime"], daily)]), new["datetime"].dt.tz).iloc[0]
    )
    days = overlap.days[overlap.rewritten]
    if "arrivals" in known and "arrivals" in new:
        ends = _compare(known.assign(count=known["arrivals"]), new.assign(count=new["arrivals"]), stations, daily)
        days = np.union1d(days, ends.days[ends.rewritten])
    rewritten = [pd.Timestamp(int(day), unit="D").to_pydatetime() for day in days[:1]]
    first, start = (read_wall_clock(table["datetime"].iloc[0]) for table in (known, new))
    whole = not may_continue or start - first <= MAX_LOST_START_SHARE * (known_end - first)
    # Some weeks that are lower than they were may have been mended. The check of their level tells.
    thinner = overlap.lost[overlap.lost > MAX_LOST_SHARE]
    throughout = not overlap.grown and len(thinner) > MAX_DIFFERING_SHARE * (known_end - first).days
    loss = _find_loss(known, new, float(np.median(thinner)) if throughout else 0, whole)
    return Continuation(known_end, min([known_end, *rewritten]), loss, whole)


def merge_counts(known: pd.DataFrame, new: pd.DataFrame, loss: str | None) -> pd.DataFrame:
    """The champion's counts with newer ones laid over them. Those of a history that has shrunk replace none."""
    if loss:
        new = new[wall_clock(new["datetime"]) > read_wall_clock(known["datetime"].iloc[-1])]
    elif (last := read_wall_clock(new["datetime"].iloc[-1])) >= read_wall_clock(
        _trim_zeros(known)["datetime"].iloc[-1]
    ):
        known = known.iloc[: int(wall_clock(known["datetime"]).searchsorted(last, "right"))]
    return extend_counts(known, new)


def extend_counts(known: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Both tables as one, in the zone of `new`, which wins where both have a step and station.

    Arrivals and availability that only `known` tells are kept.
    """
    if known.empty or new.empty:
        return known if new.empty else new
    categories = {"flag": [flag.value for flag in CountFlag]}
    if "station" in new:
        categories["station"] = sorted({*known["station"].cat.categories, *new["station"].cat.categories})
    for name, values in categories.items():
        known, new = (table.assign(**{name: table[name].cat.set_categories(values)}) for table in (known, new))
    if str(known["datetime"].dt.tz) != str(new["datetime"].dt.tz):
        # A clock change can put two of its rows on one step. The later stays: they are two hours in a year.
        known = _keep_last(known.assign(datetime=convert_times(known["datetime"], new["datetime"].dt.tz)))
    if "implied" in known or "implied" in new:
        known, new = (table.assign(implied=table.get("implied", False)) for table in (known, new))
    optional = [name for name in OPTIONAL if name in known or name in new]
    known, new = (
        table.assign(**{name: np.float32("nan") for name in optional if name not in table}) for table in (known, new)
    )
    before = cut_before(known, new["datetime"].iloc[0])
    return pd.concat([before, _keep_last(pd.concat([known.iloc[len(before) :], new]), optional)], ignore_index=True)


def fits_step(times: pd.Series, daily: bool) -> bool:
    """Whether the times may be of that step. One midnight alone may be of either."""
    first = times.iloc[0]
    if first == times.iloc[-1] and (times == first).all():
        return not daily or first == midnight(first)
    return is_daily(times) == daily


def _find_other_kind(known: pd.DataFrame, new: pd.DataFrame) -> str | None:
    if known.empty or new.empty:
        return "it has no count in common with the champion's history"
    if ("station" in known) != ("station" in new):
        ours, theirs = ("stations", "one system") if "station" in known else ("one system", "stations")
        return f"it counts {theirs}, and the champion's history counts {ours}"
    if not fits_step(new["datetime"], daily := is_daily(known["datetime"])):
        return f"it is {'hourly' if daily else 'daily'}, and the champion's history is {'daily' if daily else 'hourly'}"
    return None


def _find_loss(known: pd.DataFrame, new: pd.DataFrame, lost: float, whole: bool) -> str | None:
    """How `new` has less than `known`, as a clause. Unless it is the `whole` history, it can only be thinner."""
    if lost:
        return f"it lacks {lost:.0%} of the rides that the champion has for the same hours"
    if not whole:
        return None
    (first, last), (start, end) = (
        table["datetime"].iloc[[0, -1]].map(read_wall_clock) for table in (_trim_zeros(known), new)
    )
    if end < last - MAX_LOST_END or end - start < min((1 - MAX_LOST_START_SHARE) * (last - first), ENOUGH_HISTORY):
        return f"it covers {_describe_span(new)}, and the champion's {_describe_span(known)}"
    if "station" in known:
        rides = known[(wall_clock(known["datetime"]) >= start) & ~known["flag"].isin(UNSETTLED)]
        rides = rides.groupby("station")["count"].sum()
        absent = rides[(rides > 0) & ~rides.index.isin(new.loc[new["count"] > 0, "station"].unique())]
        if absent.sum() > MAX_LOST_SHARE * rides.sum():
            return f"it lacks {len(absent):,} stations, with {absent.sum() / rides.sum():.0%} of the champion's rides"
    return None


def _trim_zeros(counts: pd.DataFrame) -> pd.DataFrame:
    """Up to the last ride. An export may be padded with zeros to the end of its month, and the next one shorter."""
    return counts.iloc[: len(counts) - int((counts["count"].to_numpy() > 0)[::-1].argmax())]


def _keep_last(table: pd.DataFrame, filled: Sequence[str] = ()) -> pd.DataFrame:
    """The last row of each step and station, sorted, with its gaps in the `filled` columns taken from the row before.

    A stable sort of one number merges sorted runs in one pass.
    """
    key = table["datetime"].dt.as_unit("s").astype(np.int64).to_numpy()
    if "station" in table:
        key = key * len(table["station"].cat.categories) + table["station"].cat.codes.to_numpy()
    order = np.argsort(key, kind="stable")
    changes = np.diff(key[order]) != 0
    first, last = order[np.r_[True, changes]], order[np.r_[changes, True]]
    columns = {name: table[name].to_numpy() for name in filled}
    kept = {name: np.where(np.isnan(values[last]), values[first], values[last]) for name, values in columns.items()}
    return table.take(last).assign(**kept)


def _pick_common_stations(known: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Those with the most rides in `new`. One system is a station with an empty name."""
    if "station" not in known:
        return [""]
    rides = new.groupby("station")["count"].sum()
    rides = rides[rides.index.isin(known["station"].unique())]
    return list(rides.nlargest(MAX_COMPARED_STATIONS).index)


def _compare(known: pd.DataFrame, new: pd.DataFrame, stations: list[str], daily: bool) -> _Overlap:
    """On the local clock. If the zone was corrected, files with offsets keep their instants instead."""
    slots = 1 if daily else HOURS_A_DAY
    known, new = _select_stations(known, stations), _select_stations(new, stations)
    readings = [known]
    zones = known["datetime"].dt.tz, new["datetime"].dt.tz
    if None not in zones and str(zones[0]) != str(zones[1]):
        readings.append(known.assign(datetime=convert_times(known["datetime"], zones[1])))
    grid = Grid.around(find_cells(new["datetime"], slots), slots)
    theirs, has_theirs = _lay_out(new, grid, stations)
    overlaps = []
    for reading in readings:
        ours, has_ours = _lay_out(reading, grid, stations)
        larger = np.maximum(ours, theirs)
        compared = larger > 0  # Any two cities agree that nobody rides at 4 a.m.
        differing = np.abs(ours - theirs) > TOLERANCE * larger
        had, has = (np.where(compared, each, 0).sum(axis=(1, 2), dtype=float) for each in (ours, theirs))
        grown = bool((theirs > ours).sum() > MAX_GROWN_SHARE * compared.sum())
        compared, differing = (marks.sum(axis=(1, 2)) for marks in (compared, differing))
        rewritten = (differing > MAX_DIFFERING_SHARE * compared) | (np.abs(has - had) > MAX_DIFFERING_SHARE * had)
        shared = bool((has_ours & has_theirs).any())
        overlaps.append(
            _Overlap(grid.day_numbers, compared, differing, shared, rewritten, grown, 1 - (has + 1) / (had + 1))
        )
    return min(overlaps, key=lambda overlap: overlap.differing.sum() / max(overlap.compared.sum(), 1))


def _find_discontinuity(known: pd.DataFrame, new: pd.DataFrame, stations: list[str], daily: bool) -> str | None:
    """Why `new` does not carry on where `known` ends."""
    gap = (new["datetime"].iloc[0].date() - _last_day(known).date()).days
    if gap > MAX_GAP_DAYS:
        return f"it starts {gap} days after the champion's history ends, too late to tell that it is the same system"
    slots = 1 if daily else HOURS_A_DAY
    known = known.iloc[len(cut_before(known, _last_day(known) - LEVEL_DAYS * DAY)) :]
    new = cut_before(new, new["datetime"].iloc[0] + LEVEL_DAYS * DAY)
    levels = []
    for table in (known, new):
        counts, _ = _lay_out(table, Grid.around(find_cells(table["datetime"], slots), slots), stations)
        # A dead feed says nothing of the level. By hour and station, a few night hours meet other nights.
        counts[np.nansum(counts, axis=(1, 2)) == 0] = np.nan
        reported = np.isfinite(counts).sum(axis=0)
        levels.append(np.nansum(counts, axis=0) / np.where(reported > 0, reported, np.nan))
    both = np.isfinite(levels[0] + levels[1])
    # One ride for each step, so that a handful of rides is no evidence.
    ours, theirs = (level[both].sum() + both.any(axis=1).sum() + 1 for level in levels)
    ratio = max(ours / theirs, theirs / ours)
    if ratio > MAX_LEVEL_RATIO:
        way = "higher" if theirs > ours else "lower"
        return f"its counts are {ratio:.0f} times {way} than those with which the champion's history ends"
    return None


def _select_stations(table: pd.DataFrame, stations: list[str]) -> pd.DataFrame:
    return table[find_stations(table["station"], stations) >= 0] if "station" in table else table


def _lay_out(table: pd.DataFrame, grid: Grid, stations: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The settled counts as days by slots by stations, and where the table has a row at all."""
    places = find_stations(table["station"], stations) if "station" in table else 0
    values = np.where(table["flag"].isin(UNSETTLED), -1, table["count"])
    counts = grid.lay_out(find_cells(table["datetime"], grid.slots), places, len(stations), values)
    return np.where(counts >= 0, counts, np.nan), np.isfinite(counts)


def _last_day(table: pd.DataFrame) -> pd.Timestamp:
    return midnight(table["datetime"].iloc[-1])


def _describe_span(table: pd.DataFrame) -> str:
    return f"{table['datetime'].iloc[0]:%Y-%m-%d} to {table['datetime'].iloc[-1]:%Y-%m-%d}"
