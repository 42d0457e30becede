"""Which of the history's stations is which in a list or a status, whose ids may be others than those of the trips."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...schemas.records import StationMap
from ..layouts.catalogue import simplify
from ..status.gbfs import OTHER_IDS
from .identity import FACTS, FAR_METRES, SAME_PLACE_METRES, measure_metres
from .listing import DEGREES

Pairs = dict[str, str]  # The history's id for each of the other's.
LISTED = "the listed id"


def match_listing(listing: pd.DataFrame, stations: pd.DataFrame, mapping: StationMap) -> dict[str, Pairs]:
    """The pairs, by how they were found: by the kind of id that most trips use, and then by name and by place.

    Ids of another kind meet only by chance, so they count only for a station that has none of the first kind.
    """
    listed, known = listing.groupby("station").last(), stations.set_index("station")
    by_name, by_place = _pair_names(listed["name"], known), _pair_places(listed, known)
    labels = {"id": listed.index.to_series()} | {key: listed[key] for key in OTHER_IDS if key in listed}
    labels["the number in its id"] = labels["id"].str.extract(r"[_:](\d+)$")[0]
    by_id = {how: pair_ids(own, known.index, mapping) for how, own in labels.items()}
    by_id = {how: _drop_contradicted(pairs, listed, known, by_name, by_place) for how, pairs in by_id.items()}
    first, *others = sorted(by_id, key=lambda how: -len(by_id[how]))
    lacking = set(listed.index[labels[first].isna()])
    ways = {first: by_id[first]} | {how: _select(by_id[how], lacking) for how in others}
    ways["older id"] = pair_ids(listing.set_index("station")["replaces"], known.index, mapping)
    return _combine(ways | {"name": by_name, "place": by_place})


def list_routes(
    ids: Collection[str], listings: Sequence[tuple[pd.DataFrame, Pairs]], stations: pd.DataFrame, mapping: StationMap
) -> list[tuple[str, Pairs]]:
    """Each way in which a status may name the stations, the trips' id first. An id without trips leads to ""."""
    own, known = pd.Series(sorted(ids), sorted(ids), "str"), stations.set_index("station")
    routes = [("the trips' id", pair_ids(own, known.index, mapping))]
    for listing, pairs in listings:
        for key in (key for key in ("station", *OTHER_IDS) if key in listing):
            rows = zip(listing[key], listing["station"], strict=True)
            routes.append((LISTED if key == "station" else key, {label: pairs.get(row, "") for label, row in rows}))
    kept = {label: str(station) for station, label in known.get("listed_id", own[:0]).dropna().items()}
    return [*routes, (LISTED, kept), ("name", _pair_names(own, known))]


def match_ids(ids: Collection[str], routes: Sequence[tuple[str, Pairs]]) -> dict[str, Pairs]:
    """The pairs, by route. The one that leads to most stations decides, and others add to it if they never disagree."""
    found = [(how, _select(route, ids)) for how, route in routes]
    ways: dict[str, Pairs] = {}
    decided: Pairs = {}
    for how, pairs in sorted(found, key=lambda route: -sum(map(bool, route[1].values()))):
        taken, new = set(decided.values()), {own: to for own, to in pairs.items() if to and not decided.get(own)}
        if all(decided.get(own, to) == to for own, to in pairs.items() if to) and taken.isdisjoint(new.values()):
            decided = pairs | decided
            ways |= {how: ways.get(how, {}) | new} if new else {}
    return ways


def pair_ids(labels: pd.Series, stations: Collection[str], mapping: StationMap) -> Pairs:
    """By the same text, or else the same number: a spreadsheet makes 007 into 7, and 4432.10 into 4432.1."""
    known = {old: new for old, new in mapping.renamed.items() if new in stations} | {own: own for own in stations}
    numbers = pd.to_numeric(pd.Series(list(known), list(known.values()), "str"), errors="coerce").dropna()
    exact = {str(own): known[label] for own, label in labels.items() if label in known}
    return _pair_unique(pd.to_numeric(labels, errors="coerce"), numbers) | exact


def apply_listing(stations: pd.DataFrame, listing: pd.DataFrame, pairs: Pairs) -> pd.DataFrame:
    """The Stations with what the listing says of them. It adds none: a station without trips has no forecast."""
    listed = listing.groupby("station").last().rename(columns={"capacity": "listed_capacity"})
    # Where an old id and its successor are both listed, the successor's row counts.
    listed = listed.loc[sorted(pairs, key=lambda own: own == pairs[own])].assign(listed_id=lambda rows: rows.index)
    listed = listed.rename(index=pairs).groupby(level=0).last().reindex(stations["station"])
    if "short_name" not in listing:  # A table under the trips' own ids leaves those of the feed.
        listed["listed_id"] = listed["listed_id"].mask(listed["listed_id"] == listed.index)
    listed = listed[[*FACTS, "listed_id", "listed_capacity"]].set_axis(stations.index)
    known = stations.reindex(columns=listed.columns).astype(listed.dtypes.to_dict())
    return stations.assign(**{str(name): column for name, column in listed.fillna(known).items()})


def join_pairs(ways: Mapping[str, Pairs]) -> Pairs:
    return {own: station for pairs in ways.values() for own, station in pairs.items()}


def describe_ways(ways: Mapping[str, Pairs]) -> str:
    return ", ".join(f"{len(set(pairs.values())):,} by {how}" for how, pairs in ways.items())


def _combine(ways: Mapping[str, Pairs]) -> dict[str, Pairs]:
    """A later way pairs only what is still free on both sides."""
    kept: dict[str, Pairs] = {}
    for how, pairs in ways.items():
        taken = set((done := join_pairs(kept)).values())
        if free := {own: station for own, station in pairs.items() if own not in done and station not in taken}:
            kept[how] = free
    return kept


def _select(pairs: Pairs, ids: Collection[str]) -> Pairs:
    return {own: pairs[own] for own in sorted(ids) if own in pairs}


def _drop_contradicted(pairs: Pairs, listed: pd.DataFrame, known: pd.DataFrame, *clues: Pairs) -> Pairs:
    """Without the pairs that lie far apart, or whose name or place is another's. If most do, the ids are unrelated."""
    far = measure_metres(listed.loc[list(pairs)], known.loc[list(pairs.values())]) > FAR_METRES
    sound = {}
    for (own, station), is_far in zip(pairs.items(), far, strict=True):
        named: Sequence[str] = [clue[own] for clue in clues if own in clue]
        if station in named or not (named or is_far):
            sound[own] = station
    return sound if 2 * len(sound) > len(pairs) else {}


def _pair_names(names: pd.Series, known: pd.DataFrame) -> Pairs:
    """A file without ids has names in their place."""
    others = known["name"].fillna(known.index.to_series())
    keys = [each.map(simplify, na_action="ignore") for each in (names, others)]
    return _pair_unique(*(each[each.astype("str").str.contains(r"\D")] for each in keys))


def _pair_unique(own: pd.Series, others: pd.Series) -> Pairs:
    own, others = (keys.dropna().drop_duplicates(keep=False) for keys in (own, others))
    return own.map(dict(zip(others, others.index, strict=True))).dropna().to_dict()  # pyright: ignore[reportReturnType]


def _pair_places(listed: pd.DataFrame, known: pd.DataFrame) -> Pairs:
    """Stations that have each other, and no third, at the same place."""
    listed, known = (table.dropna(subset=list(DEGREES)) for table in (listed, known))
    near = KDTree(_project(listed)).query_ball_tree(KDTree(_project(known)), SAME_PLACE_METRES)
    rivals = Counter(place for places in near for place in places)
    pairs = zip(listed.index, near, strict=True)
    return {own: str(known.index[places[0]]) for own, places in pairs if len(places) == 1 and rivals[places[0]] == 1}


def _project(table: pd.DataFrame) -> np.ndarray:
    """Points on the globe, in metres from its centre."""
    north, east = np.radians(table[list(DEGREES)].to_numpy(float)).T
    return 6_371_000 * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
