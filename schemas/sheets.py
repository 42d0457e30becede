"""The tables of one sheet, before the sheets of a history are combined. They are cached file by file."""

from typing import Any

import numpy as np
import pandera.pandas as pa
from pandera.typing import Series

from .tables import Ledger, Open, Quarantine, Schema, Stations, Timed


class SheetCounts(Timed):
    """One row for each time and series, at the file's own step, sorted by time. `station` is empty for one system.

    A count in an hour that the clocks skipped has a row of its own, beside that of the next hour.
    """

    station: Series[pa.Category]
    count: Series[int] = pa.Field(ge=0)
    flag: Series[pa.Category]
    minutes: Series[np.int16]  # That the row covers. -1: absent rows are zeros. 0: an hour or a day.
    arrivals: Series[np.float32] | None = pa.Field(nullable=True)
    casual: Series[float] | None = pa.Field(nullable=True)
    registered: Series[float] | None = pa.Field(nullable=True)


class SheetTrips(Timed):
    """One row for each row of a trip log."""

    station: Series[pa.Category]
    mark: Series[str]  # The trip's id, or else the bike's, or else empty.
    minutes: Series[np.int32] | None  # From the minute of its start to that of its end. -1: unknown.
    end_station: Series[pa.Category] | None


class SheetReadings(Timed, Open):
    """As Weather, at the file's own step, and always with `site`."""

    site: Series[pa.Category]


class StationUses(Stations):
    """One row for each id under each of its names or places, with the local times of its first and last ride."""

    _key = ()
    first: Series[Any]
    last: Series[Any]


SHEET_SCHEMAS: dict[str, type[Schema]] = {
    "counts": SheetCounts,
    "trips": SheetTrips,
    "weather": SheetReadings,
    "ledger": Ledger,
    "stations": StationUses,
    "quarantine": Quarantine,
}
