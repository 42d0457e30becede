"""What a sheet, or the user's table of stations, says of each station's identity."""

import numpy as np
import pandas as pd

from ...schemas.settings import InputSettings
from ..files.frames import InputFile
from ..layouts.roles import PLACE
from ..parsing.cells import FEW, Column, read_labels, read_numbers
from ..parsing.rows import Rows
from ..parsing.zones import Stamps, to_numbers
from .listing import keep_degrees, read_listing

SAMPLE_ROWS = 10_000  # For the places. A bike's own GPS scatters, so they are medians.
CELL_DEGREES = 0.02  # About 2 km. Without names, an id's rows are grouped by such cells.
_TYPES = {"station": "str", "name": "str", "latitude": float, "longitude": float, "first": "M8[us]", "last": "M8[us]"}
NO_USES = pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)


def list_station_uses(rows: Rows, stamps: Stamps, used: np.ndarray) -> pd.DataFrame:
    """StationUses, from the `used` rows. A sheet that has neither names nor places tells only when each id was used."""
    if rows.stations is None:
        return NO_USES
    roles, labels, chosen = rows.roles, rows.stations.categories, np.flatnonzero(used & (rows.series >= 0))
    variants, names = np.zeros(len(used), np.int8), None
    if "station_name" in roles:
        variants = (names := read_labels(rows.column("station_name"))).codes + 1
    elif roles.trips and "latitude" in roles and "longitude" in roles:
        cells = [_read_degrees(rows.column(role), role) // CELL_DEGREES for role in PLACE[2:]]
        variants = pd.factorize(cells[0] * 100_000 + cells[1])[0] + 1
    owners = pd.factorize(variants[chosen].astype(np.int64) * len(labels) + rows.series[chosen], size_hint=FEW)[0]
    times, size = to_numbers(stamps.times.tz_localize(None))[stamps.codes[chosen]], owners.max(initial=-1) + 1
    ones = np.zeros(size, int)  # A row of each.
    ones[owners] = np.arange(len(owners))
    first, last, some = times[ones], times[ones], chosen[ones]
    np.minimum.at(first, owners, times)
    np.maximum.at(last, owners, times)
    named = (
        pd.array([None] * size, "str")
        if names is None
        else names.categories.array.take(names.codes[some], allow_fill=True)
    )
    table = {"station": labels.array.take(rows.series[some]), "name": named}
    table |= {role: np.full(size, np.nan) for role in PLACE[2:]}
    for role in (role for role in PLACE[2:] if role in roles):
        sample = np.union1d(np.arange(0, len(chosen), 1 + len(chosen) // SAMPLE_ROWS), ones)
        table[role] = _find_medians(_read_degrees(rows.column(role).take(chosen[sample]), role), owners[sample])
    return pd.DataFrame(table | {"first": first.view("M8[us]"), "last": last.view("M8[us]")}, copy=False)


def read_station_table(path: InputFile, settings: InputSettings) -> pd.DataFrame | None:
    """The columns of Stations and `replaces`. A feed has ids of its own, so its stations are matched later."""
    listing = read_listing(path, settings)
    is_feed = "short_name" in listing and listing["replaces"].isna().all()
    return None if is_feed else listing[["station", "name", *PLACE[2:], "replaces"]]


def _read_degrees(column: Column, role: str) -> np.ndarray:
    return keep_degrees(read_numbers(column, None).values, role)


def _find_medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """As pandas' `groupby` gives them, whose overhead would be a tenth of the time that a small file takes.

    >>> _find_medians(np.array([4, np.nan, 1, np.nan, 2, 7]), np.array([0, 1, 0, 0, 2, 0])).tolist()
    [4.0, nan, 2.0]
    """
    ordered, sizes = values[np.lexsort((values, groups))], np.bincount(groups)
    starts, known = np.cumsum(sizes) - sizes, np.bincount(groups, ~np.isnan(values)).astype(int)
    return (ordered[starts + (known - 1).clip(0) // 2] + ordered[starts + known // 2]) / 2
