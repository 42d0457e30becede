"""Several sheets' counts as one table, by the hour or by the day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.times import DAY, localize
from ..parsing.cells import join_tables
from ..parsing.rows import SYSTEM
from ..parsing.zones import MINUTES_A_DAY, MINUTES_AN_HOUR, floor_days, floor_hours, rank_times
from .count_table import FLAGS, NONE, PARTIAL

DISPUTED_SHARE = 0.1  # Of the rides that two files share. The last hours of an export often grow by less.
DISPUTED_DAYS = 3  # On which they differ.


@dataclass(frozen=True)
class Merged:
    counts: pd.DataFrame  # Counts, with `station`.
    daily: bool
    replaced: int  # Rows.
    overruled: dict[str, str]  # For each source, one whose counts it replaces by very different ones.


def merge_sources(sources: Sequence[tuple[str, pd.DataFrame]], cautions: list[str]) -> Merged:
    """Merge names and SheetCounts.

    A later source wins. Only then are steps summed, so that an hour may begin in one file and end in the next.
    """
    if len(kinds := {counts["station"].array[0] == SYSTEM: name for name, counts in sources}) > 1:
        mend = "Give files of one kind, or name the column with --column station=NAME."
        raise InputError(f"{kinds[False]} has stations, and {kinds[True]} has none.\n{mend}")
    steps = [(int(counts["minutes"].to_numpy().max()), name) for name, counts in sources]
    longest, coarse = max(steps)
    daily, unit = longest > MINUTES_AN_HOUR, "day" if longest == MINUTES_A_DAY else "few hours"
    if daily and (fine := [name for minutes, name in steps if minutes and minutes <= MINUTES_AN_HOUR]):
        raise InputError(
            f"{coarse} has a row for each {unit}, and {fine[0]} has hours or less. Give files of one kind."
        )
    if daily and longest < MINUTES_A_DAY:
        cautions.append(f"the rows are {longest // MINUTES_AN_HOUR} hours apart, so they are summed to days")
    table = join_tables([counts for _, counts in sources], "station")
    lost, overruled = _find_replaced(table, sources, cautions) if len(sources) > 1 else ([], {})
    return Merged(_sum_steps(table.drop(lost) if len(lost) else table, daily), daily, len(lost), overruled)


def _make_keys(when: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    return when.astype(np.int64) * len(table["station"].cat.categories) + table["station"].cat.codes.to_numpy()


def _find_replaced(
    table: pd.DataFrame, sources: Sequence[tuple[str, pd.DataFrame]], cautions: list[str]
) -> tuple[pd.Index, dict[str, str]]:
    owners = np.arange(len(sources), dtype=np.int16).repeat([len(counts) for _, counts in sources])
    when, times = rank_times(table["datetime"])
    hours = rank_times(floor_hours(times))[0][when]
    first, last = np.zeros((2, hours.max() + 1), np.int16)
    first[hours[::-1]], last[hours] = owners[::-1], owners
    shared = np.flatnonzero((first != last)[hours])
    rows = table.iloc[shared].assign(owner=owners[shared])
    # Quarters and hours cannot be matched row by row, so where steps differ, a whole hour has one source.
    steps = rows["minutes"].groupby(by_hour := _make_keys(hours[shared], rows))
    key = np.where(steps.transform("min") == steps.transform("max"), _make_keys(when[shared], rows), -1 - by_hour)
    rows = rows.assign(key=key, winner=rows["owner"].groupby(key).transform("max"))
    sums = rows.groupby(["key", "winner", "owner"], as_index=False).agg({"count": "sum", "datetime": "first"})
    sums["miss"], overruled = (sums["count"] - sums.groupby("key")["count"].transform("last")).abs(), {}
    for _, pair in sums[sums["owner"] != sums["winner"]].groupby(["owner", "winner"]):
        loser, winner = (sources[pair[role].iloc[0]][0] for role in ("owner", "winner"))
        if size := len(differing := pair[pair["miss"] > 0]):
            disagree = f"{loser} and {winner} disagree on {size:,} count{'s' * (size > 1)}"
            cautions.append(f"{disagree}; {winner} wins, since its data ends later or its name comes later")
            days = differing["datetime"].dt.date.nunique()
            if days >= DISPUTED_DAYS and pair["miss"].sum() > DISPUTED_SHARE * pair["count"].sum():
                overruled[winner] = loser
    return rows.index[rows["owner"] != rows["winner"]], overruled


def _sum_steps(table: pd.DataFrame, daily: bool) -> pd.DataFrame:
    when, times = rank_times(table["datetime"])
    places, steps = rank_times(floor_days(times) if daily else floor_hours(times))
    table = table.assign(datetime=places[when], flag=table["flag"].cat.set_categories(FLAGS).cat.codes)
    keys = _make_keys(table["datetime"].to_numpy(), table)
    if not (keys[1:] > keys[:-1]).all():
        order = np.argsort(keys, kind="stable")
        starts = np.r_[True, (keys := keys[order])[1:] != keys[:-1]]
        firsts, others = order[starts], order[~starts]
        into = np.flatnonzero(~starts) - np.arange(1, len(others) + 1)  # The step to which each of the others adds.
        columns = {name: table[name].to_numpy()[firsts] for name in table.columns.drop("station")}
        for name in columns.keys() - {"datetime"}:
            (np.maximum if name == "flag" else np.add).at(columns[name], into, table[name].to_numpy()[others])
        table = pd.DataFrame(columns | {"station": table["station"].array[firsts]}, copy=False)[table.columns]
    # A day on which the clocks go forward is an hour short.
    day = np.asarray((localize(steps.tz_localize(None) + DAY, steps.tz) - steps) / pd.Timedelta(minutes=1))
    whole = np.minimum(day, MINUTES_A_DAY)[table["datetime"]] if daily else MINUTES_AN_HOUR
    minutes, flags, used = table.pop("minutes").to_numpy(), table["flag"].to_numpy(), table["station"].unique()
    flags = np.where((minutes > 0) & (minutes < whole) & (flags == NONE), np.int8(PARTIAL), flags)
    if len(used) < len(table["station"].cat.categories):
        table["station"] = table["station"].cat.remove_unused_categories()
    times = pd.Series(steps[table["datetime"].to_numpy()], table.index, copy=False)
    return table.assign(datetime=times, flag=pd.Categorical.from_codes(flags, FLAGS, validate=False))
