"""Several sheets' counts as one table, by the hour or by the day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import PARTS
from ...schemas.errors import InputError
from ...schemas.times import DAY, localize
from ..parsing.zones import MINUTES_A_DAY, MINUTES_AN_HOUR, floor_days, floor_hours, rank_times
from .count_table import FLAGS, NONE, PARTIAL
from .per_file import join_tables


@dataclass(frozen=True)
class Source:
    name: str
    counts: pd.DataFrame


@dataclass(frozen=True)
class Merged:
    counts: pd.DataFrame  # Counts, always with `station`.
    daily: bool
    repeats: int  # The rows that another source's rows replaced.
    cautions: list[str]


def merge_sources(sources: Sequence[Source]) -> Merged:
    """A later source wins where two cover the same step of a station. Only then are steps summed to hours or days,
    so that an hour may begin in one file and end in the next."""
    longest = {source.name: int(source.counts["minutes"].max()) for source in sources}
    daily = max(longest.values()) > MINUTES_AN_HOUR
    notes = []
    if daily and (hourly := [name for name, minutes in longest.items() if minutes and minutes <= MINUTES_AN_HOUR]):
        coarse = max(longest, key=longest.__getitem__)
        raise InputError(
            f"{coarse} has a row for each {'day' if longest[coarse] == MINUTES_A_DAY else 'few hours'}, and "
            f"{hourly[0]} has hours or less. Give files of one kind."
        )
    if daily and max(longest.values()) < MINUTES_A_DAY:
        notes.append(f"the rows are {max(longest.values()) // MINUTES_AN_HOUR} hours apart, so they are summed to days")
    table = join_tables([source.counts for source in sources])
    repeats = 0
    if len(sources) > 1:
        owners = np.repeat(np.arange(len(sources), dtype=np.int16), [len(source.counts) for source in sources])
        table, repeats = _drop_replaced(table, owners, [source.name for source in sources], notes)
    return Merged(_sum_steps(table, daily), daily, repeats, notes)


def _make_keys(when: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    return when.astype(np.int64) * len(table["station"].cat.categories) + table["station"].cat.codes.to_numpy()


def _drop_replaced(
    table: pd.DataFrame, owners: np.ndarray, names: list[str], notes: list[str]
) -> tuple[pd.DataFrame, int]:
    when, times = rank_times(table["datetime"])
    hours = rank_times(floor_hours(times))[0][when]
    first, last = np.full(hours.max() + 1, len(names)), np.zeros(hours.max() + 1, int)
    first[hours[::-1]], last[hours] = owners[::-1], owners
    shared = np.flatnonzero((first != last)[hours])
    if not len(shared):
        return table, 0
    rows = table.iloc[shared][["count", "minutes"]].assign(owner=owners[shared])
    by_hour, by_time = _make_keys(hours, table)[shared], _make_keys(when, table)[shared]
    # Quarters and hours cannot be matched row by row, so where steps differ, a whole hour has one source.
    steps = rows["minutes"].groupby(by_hour)
    key = np.where(steps.transform("min") == steps.transform("max"), by_time, -1 - by_hour)
    winner = rows["owner"].groupby(key).transform("max")
    lost = (rows["owner"] != winner).to_numpy()
    sums = rows.assign(key=key, winner=winner).groupby(["key", "winner", "owner"], as_index=False)["count"].sum()
    differing = sums[sums["count"] != sums.groupby("key")["count"].transform("last")]
    pairs = differing.groupby(["owner", "winner"], as_index=False).size()
    notes.extend(
        f"{names[loser]} and {names[kept]} disagree on {size:,} count{'s' * (size > 1)}; {names[kept]} wins, "
        "since its data ends later or its name comes later"
        for loser, kept, size in pairs.to_numpy().tolist()
    )
    keep = np.ones(len(table), bool)
    keep[shared[lost]] = False
    return table[keep], int(lost.sum())


def _sum_steps(table: pd.DataFrame, daily: bool) -> pd.DataFrame:
    when, times = rank_times(table["datetime"])
    places, steps = rank_times(floor_days(times) if daily else floor_hours(times))
    when = places[when]
    keys = _make_keys(when, table)
    columns = {name: table[name].to_numpy() for name in ("count", "minutes", *PARTS) if name in table}
    columns["flag"] = table["flag"].cat.set_categories(FLAGS).cat.codes.to_numpy()
    station = table["station"].cat.codes.to_numpy()
    if not (keys[1:] >= keys[:-1]).all():
        order = np.argsort(keys, kind="stable")
        keys, when, station = keys[order], when[order], station[order]
        columns = {name: values[order] for name, values in columns.items()}
    if not (new := np.append(True, keys[1:] != keys[:-1])).all():
        starts = np.flatnonzero(new)
        when, station = when[starts], station[starts]
        columns = {
            name: (np.maximum if name == "flag" else np.add).reduceat(values, starts)
            for name, values in columns.items()
        }
    minutes, flag = columns.pop("minutes"), columns.pop("flag")
    # A day on which the clocks go forward is an hour short.
    whole = np.minimum((localize(steps.tz_localize(None) + DAY, steps.tz) - steps) / pd.Timedelta(minutes=1), 1440)
    short = minutes < (np.asarray(whole)[when] if daily else MINUTES_AN_HOUR)
    flag = np.where(short & (minutes > 0) & (flag == NONE), np.int8(PARTIAL), flag)
    labels = table["station"].cat.categories
    used = np.bincount(station, minlength=len(labels)) > 0
    counts = {
        "datetime": steps[when],
        "station": pd.Categorical.from_codes((np.cumsum(used, dtype=np.int32) - 1)[station], labels[used]),
        "count": columns.pop("count"),
        "flag": pd.Categorical.from_codes(flag, FLAGS, validate=False),
    }
    return pd.DataFrame(counts | columns, copy=False)
