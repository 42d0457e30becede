"""A history's status, week by week. This module imports no heavy library."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from .records import StationMap

RECENT = timedelta(hours=2)  # An older report says little of a station's stock.


@dataclass(frozen=True)
class StatusWeek[T]:
    """What is kept of a week's reports, under their own ids. Both tables are sorted by time."""

    first: datetime
    last: datetime
    ids: tuple[str, ...]
    reports: T  # Status: each station's last report in each hour.
    availability: T


@dataclass(frozen=True)
class StatusHistory[T]:
    """The weeks that have reports, oldest first, and whose reports they are."""

    weeks: tuple[StatusWeek[T], ...]
    stations: dict[str, str]  # The history's id for each of the reports' that has one.
    station_map: StationMap
    virtual: tuple[str, ...] = ()  # Stations that are never full, whatever they report.
