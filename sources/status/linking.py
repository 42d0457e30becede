"""Tie a list of stations and the weeks of a status to the history's stations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd

from ...schemas.columns import NO_STATION
from ...schemas.errors import InputError
from ...schemas.records import Span, StationMap
from ...schemas.status import StatusHistory, StatusWeek
from ...schemas.times import align
from ..notes import shorten
from ..parsing.cells import join_tables
from ..stations.identity import apply_station_map
from ..stations.listing import MOST_DOCKS
from ..stations.matching import LISTED, apply_listing, describe_ways, join_pairs, list_routes, match_ids, match_listing
from .weeks import sort_reports

type Read[T] = Callable[[T], pd.DataFrame]
CHANCE_SHARE = 0.1  # Of the status's ids, and of the stations. Two unrelated lists of numbers share some.


class UnmatchedError(InputError):
    """No station of a status is one of the history's."""


@dataclass
class Linked[T]:
    stations: pd.DataFrame  # Stations
    status: StatusHistory[T] | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # Notes that need a look.


def link_status[T](
    stations: pd.DataFrame,
    mapping: StationMap,
    listings: Sequence[pd.DataFrame],
    weeks: Sequence[StatusWeek[T]],
    read: Read[T],
    start: datetime,
    from_feed: bool,
) -> Linked[T]:
    """Match the ids, and give each station its capacity: the listed one, or its bikes and docks near `start`.

    Of several listings the first wins. With `from_feed`, the status is GBFS, and so is likely to have the listed ids.
    """
    linked, paired = Linked[T](stations), []
    for listing in listings:  # The names and places of one help to match the next.
        ways = match_listing(listing, linked.stations, mapping)
        _report(linked, "list of stations", listing["station"].nunique(), ways)
        paired.append((listing, join_pairs(ways)))
        for own, pairs in reversed(paired):
            linked.stations = apply_listing(linked.stations, own, pairs)
    if weeks:
        ids = {own for week in weeks for own in week.ids}
        routes = list_routes(ids, paired, linked.stations, mapping)
        routes.sort(key=lambda route: from_feed and route[0] != LISTED)
        ways = {}
        for some in dict.fromkeys(week.ids for week in weeks):  # Each by itself, as a feed may change its ids.
            ways |= {how: ways.get(how, {}) | pairs for how, pairs in match_ids(some, routes).items()}
        if (found := len(join_pairs(ways))) <= CHANCE_SHARE * min(len(ids), len(stations)):
            raise UnmatchedError(_explain_unmatched(found, weeks[-1].ids, stations["station"].tolist(), bool(listings)))
        _report(linked, "status", len(ids), ways)
        unbounded = [(own["station"][own["virtual"] & own["capacity"].isna()], pairs) for own, pairs in paired]
        virtual = tuple(pairs[own] for some, pairs in unbounded for own in some if own in pairs)
        linked.status = StatusHistory(tuple(weeks), join_pairs(ways), mapping, virtual)
    _fill_capacity(linked, _measure_capacity(linked.status, read, start) if linked.status else {})
    return linked


def name_stations[T](table: pd.DataFrame, status: StatusHistory[T]) -> pd.DataFrame:
    """A week's table under the history's ids, without the stations that have no trips."""
    codes, labels = pd.factorize(table["station"].cat.categories.map(status.stations), sort=True)
    named = table.assign(station=pd.Categorical.from_codes(codes[table["station"].cat.codes], labels.astype("str")))
    named = apply_station_map(named.dropna(subset="station"), status.station_map)
    docks = "docks" if "docks" in table else "with_dock"
    return sort_reports(named.assign(**{docks: named[docks].mask(named["station"].isin(status.virtual))}))


def select_weeks[T](status: StatusHistory[T], start: datetime, end: datetime) -> list[StatusWeek[T]]:
    """Those with reports from `start` to `end`."""
    return [week for week in status.weeks if week.last >= start and week.first <= end]


def join_availability[T](status: StatusHistory[T], read: Read[T], history: Span) -> pd.DataFrame | None:
    """The Availability of the history's steps and stations, or None if the status tells of none."""
    start, end = align(history.start, history.zone), align(history.end, history.zone)
    tables = [name_stations(read(week.availability), status) for week in select_weeks(status, start, end)]
    tables = [table[table["datetime"].between(start, end, inclusive="left")] for table in tables]
    return join_tables(tables, "station") if any(map(len, tables)) else None


def _measure_capacity[T](status: StatusHistory[T], read: Read[T], start: datetime) -> dict[str, float]:
    """From each station's last report by `start`, or else its first after it, in the weeks around it."""
    begun = sum(week.first <= start for week in status.weeks)
    weeks = status.weeks[max(0, begun - 2) : begun + 1]
    reports = join_tables([name_stations(read(week.reports), status) for week in weeks], "station")
    sizes = reports["bikes"] + reports["docks"].astype(float)
    sizes, before = sizes.where(sizes.between(1, MOST_DOCKS)), reports["datetime"] <= start
    by_then, ever = (each.groupby(reports["station"].astype("str")) for each in (sizes.where(before), sizes))
    return by_then.last().fillna(ever.first()).to_dict()  # pyright: ignore[reportReturnType]


def _fill_capacity[T](linked: Linked[T], measured: dict[str, float]) -> None:
    known = linked.stations.reindex(columns=["listed_capacity", "capacity"])
    listed = known["listed_capacity"]
    capacity = listed.fillna(linked.stations["station"].map(measured).astype(float)).fillna(known["capacity"])
    if size := capacity.count():
        linked.stations = linked.stations.assign(capacity=capacity)
        summed = f", {size - listed.count():,} of them from their bikes and docks" * bool(size > listed.count())
        stations = (linked.stations["station"] != NO_STATION).sum()
        linked.notes.append(f"{size:,} of {stations:,} stations have a capacity{summed}")
    elif linked.status:
        linked.cautions.append("there is no plan, as no station has a `capacity` in --stations or `docks` in --status")


def _report[T](linked: Linked[T], what: str, ids: int, ways: dict[str, dict[str, str]]) -> None:
    found = set(join_pairs(ways).values())
    lacking = [station for station in linked.stations["station"] if station not in found and station != NO_STATION]
    note = (
        f"the {what} has {ids:,} ids, which match {len(found):,} of {len(found) + len(lacking):,} stations with rides"
    )
    note += f" ({describe_ways(ways)})" * bool(ways) + f"; it lacks {shorten(lacking, 6)}" * bool(lacking)
    (linked.cautions if len(found) <= len(lacking) else linked.notes).append(note)


def _explain_unmatched(found: int, ids: Sequence[str], stations: Sequence[str], is_listed: bool) -> str:
    if not stations:
        return "The status is of stations, and the history has none. Give the rides by station, or no status."
    seen = f"No station of the status ({shorten(ids, 3):.150}) is one of the history's ({shorten(stations, 3):.150})"
    seen += f", but for {found:,} whose id may be the same by chance." if found else "."
    if is_listed:
        return f"{seen} Nor does the list of stations link them by id, name or place. Check that all are of one system."
    return f"{seen} Give the feed's station_information.json, or a table of its ids and names, with --stations."
