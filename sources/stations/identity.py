"""Which ids are one station: the same id, an id that follows another under its name or at its place, or `replaces`."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.records import StationMap
from ...schemas.times import wall_clock
from ..layouts.catalogue import simplify

FAR_METRES = 1500  # No station is moved so far, and no GPS is so wrong.
SAME_PLACE_METRES = 30
HANDOVER = pd.Timedelta(days=7)  # For so long an old id may linger. An id that only its place links must last as long.
FACTS = ["name", "latitude", "longitude"]


def identify_stations(uses: pd.DataFrame, listed: pd.DataFrame | None) -> tuple[pd.DataFrame, StationMap]:
    """The Stations under their newest ids, and the map to those, from StationUses and the user's table."""
    uses, reused = _split_reused_ids(uses.sort_values(["station", "first"], ignore_index=True))
    facts = uses.sort_values("last", kind="stable")
    if listed is not None:
        facts = pd.concat([facts, listed.drop(columns="replaces")])
    stations = facts.groupby("station").agg(dict.fromkeys(FACTS, "last") | {"first": "min", "last": "max"})
    links = dict(_link_successors(stations.dropna(subset="first")))
    # A file without ids has names in their place.
    names = facts.dropna(subset="name").drop_duplicates(["name", "station"])
    names = names.assign(key=names["name"].map(simplify), station=[_follow(links, each) for each in names["station"]])
    names = names[names["key"] != names["station"].map(simplify)].drop_duplicates(["key", "station"])
    ids = names.drop_duplicates("key", keep=False).set_index("key")["station"].to_dict()
    nameless = stations.index.difference(names["station"].tolist())
    links |= {label: ids[simplify(label)] for label in nameless if simplify(label) in ids}
    if listed is not None:
        given = listed.dropna(subset="replaces")
        links = {old: new for old, new in links.items() if old not in set(given["station"])}
        links |= {old: new for old, new in zip(given["replaces"], given["station"], strict=True) if old != new}
    renamed = {old: _follow(links, old) for old in links}
    facts = stations.sort_values("last", kind="stable").rename(index=renamed).groupby("station")[FACTS].last()
    return facts.reset_index().astype({"station": "str", "name": "str"}), StationMap(reused=reused, renamed=renamed)


def apply_station_map(table: pd.DataFrame, mapping: StationMap, column: str = "station") -> pd.DataFrame:
    """The table under the history's ids. Rows are neither merged nor sorted."""
    if column not in table or not (mapping.reused or table[column].cat.categories.isin(list(mapping.renamed)).any()):
        return table
    ids = table[column].cat.set_categories(table[column].cat.categories.union([label for *_, label in mapping.reused]))
    for station, until, label in mapping.reused:
        ids = ids.mask((ids == station) & (wall_clock(table["datetime"]) <= until), label)
    codes, labels = pd.factorize(ids.cat.categories.map(lambda label: mapping.renamed.get(label, label)), sort=True)
    renamed = pd.Categorical.from_codes(codes[ids.cat.codes], labels.astype("str"))
    return table.assign(**{column: renamed.remove_unused_categories()})


def rename_counts(counts: pd.DataFrame, mapping: StationMap) -> pd.DataFrame:
    """Counts that were read earlier, under the ids of a newer history."""
    if (renamed := apply_station_map(counts, mapping)) is counts:
        return counts
    how = dict.fromkeys(counts.columns.drop(["datetime", "station"]), "first") | {"count": "sum"}
    groups = renamed.groupby(["datetime", "station"], as_index=False)
    summed = groups.agg(how)
    return summed.assign(arrivals=groups["arrivals"].sum(min_count=1)["arrivals"]) if "arrivals" in counts else summed


def join_stations(earlier: pd.DataFrame, newer: pd.DataFrame, mapping: StationMap) -> pd.DataFrame:
    """What the newer table knows of a station wins."""
    both = pd.concat([earlier.replace({"station": mapping.renamed}), newer])
    return both.groupby("station", as_index=False).last().astype({"station": "str", "name": "str"})


def _split_reused_ids(uses: pd.DataFrame) -> tuple[pd.DataFrame, tuple]:
    """An id that turns up far away under another name is another station. The older one gets its last day in its id."""
    by_id = uses.groupby("station")
    before = by_id[["latitude", "longitude"]].ffill().groupby(uses["station"]).shift()
    later = uses["first"] > by_id["last"].cummax().groupby(uses["station"]).shift()
    moved = later & (uses["name"] != by_id["name"].shift()) & (measure_metres(uses, before) > FAR_METRES)
    if not moved.any():
        return uses, ()
    later_moves = moved.astype(int)[::-1].groupby(uses["station"]).cumsum()[::-1] - moved.astype(int)
    until = uses.groupby(["station", later_moves])["last"].transform("max")
    labels = uses["station"].mask(later_moves > 0, uses["station"] + until.dt.strftime(" (until %Y-%m-%d)"))
    reused = pd.concat([uses["station"], until, labels], axis=1)[later_moves > 0]
    return uses.assign(station=labels), tuple(dict.fromkeys(reused.itertuples(index=False, name=None)))


def _link_successors(stations: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """An old id and the new one that takes over from it: at its place, as the same number, or under its name."""
    stations = stations.sort_values("last", kind="stable")
    lasting = stations[stations["last"] - stations["first"] >= HANDOVER].dropna(subset="latitude")
    for old, row in lasting[lasting["last"] < lasting["first"].max() + HANDOVER].iterrows():
        near = stations[measure_metres(stations, row) <= SAME_PLACE_METRES].drop(old, errors="ignore")
        if len(near) == 1 and near.index[0] in lasting.index and _takes_over(row, near.iloc[0]):
            yield str(old), near.index[0]
    numbers = pd.to_numeric(stations.index.to_series(), errors="coerce")  # A spreadsheet makes 007 into 7.
    for keys in (numbers, stations["name"].mask(stations["name"] == stations.index).map(simplify, na_action="ignore")):
        for _, group in stations[keys.duplicated(keep=False)].groupby(keys):
            if all(_takes_over(old, new) for (_, old), (_, new) in pairwise(group.iterrows())):
                yield from pairwise(group.index)


def _takes_over(old: pd.Series, new: pd.Series) -> bool:
    lingers = old["last"] - new["first"]
    return lingers < min(HANDOVER, (old["last"] - old["first"]) / 10) and not measure_metres(old, new) > FAR_METRES


def _follow(links: dict[str, str], station: str) -> str:
    for _ in range(len(links) + 1):
        if station not in links:
            return station
        station = links[station]
    raise InputError(f"The column `replaces` of the stations runs in a circle through {station}. Break it.")


def measure_metres(one: pd.DataFrame | pd.Series, other: pd.DataFrame | pd.Series) -> np.ndarray:
    (north, east), (up, right) = (np.asarray(each[FACTS[1:]], float).T for each in (one, other))
    return 111_200 * np.hypot(north - up, (east - right) * np.cos(np.radians(north)))
