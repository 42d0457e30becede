"""What a sheet, or the user's table of stations, says of each station."""

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.frames import InputFile
from ..files.unpack import open_sheets
from ..layouts.catalogue import Headers
from ..layouts.roles import PLACE, look_up_plain_names
from ..parsing.cells import Column, read_labels, read_numbers
from ..parsing.rows import Rows
from ..parsing.zones import Stamps, to_numbers

SAMPLE_ROWS = 10_000  # For the places. A bike's own GPS scatters, so they are medians.
CELL_DEGREES = 0.02  # About 2 km. Without names, an id's rows are grouped by such cells.


def list_station_uses(rows: Rows, stamps: Stamps, used: np.ndarray) -> pd.DataFrame:
    """StationUses, from the `used` rows. A sheet that has neither names nor places tells only when each id was used."""
    roles = rows.roles
    labels = pd.Index([], dtype="str") if rows.stations is None else rows.stations.categories
    chosen = np.flatnonzero(used & (rows.series >= 0)) if len(labels) else np.zeros(0, int)
    variants, names = np.zeros(len(used), np.int8), None
    if "station_name" in roles:
        variants = (names := read_labels(rows.column("station_name"))).codes + 1
    elif roles.trips and "latitude" in roles and "longitude" in roles:
        cells = [_read_degrees(rows.column(role), role) // CELL_DEGREES for role in PLACE[2:]]
        variants = pd.factorize(cells[0] * 100_000 + cells[1])[0] + 1
    owners = pd.factorize(variants[chosen].astype(np.int64) * len(labels) + rows.series[chosen])[0]
    times, size = to_numbers(stamps.times.tz_localize(None))[stamps.codes[chosen]], owners.max(initial=-1) + 1
    ones = np.zeros(size, int)  # A row of each.
    ones[owners] = np.arange(len(owners))
    first, last, some = times[ones], times[ones], chosen[ones]
    np.minimum.at(first, owners, times)
    np.maximum.at(last, owners, times)
    table = pd.DataFrame({"station": labels[rows.series[some]], "name": None if names is None else names[some]})
    sample = np.union1d(np.arange(0, len(chosen), 1 + len(chosen) // SAMPLE_ROWS), ones)
    for role in (role for role in PLACE[2:] if role in roles):
        degrees = _read_degrees(rows.column(role).take(chosen[sample]), role)
        table[role] = pd.Series(degrees).groupby(owners[sample]).median()
    table = table.reindex(columns=["station", "name", *PLACE[2:]]).astype({"name": "str"})
    return table.assign(first=first.view("datetime64[us]"), last=last.view("datetime64[us]"))


def read_station_table(path: InputFile, settings: InputSettings) -> pd.DataFrame:
    """The columns of Stations and `replaces`, with a row for each station and older id."""
    with open_sheets(path, settings.encoding) as sheets:
        sheet = next(sheets)
        known, headers = look_up_plain_names(sheet), Headers(sheet.header)
        known["station"] += headers.match("id|code")
        known["station_name"] += headers.match("name")
        if not known["station"]:
            raise InputError(f"{sheet.name}: a table of stations needs the column `station`. {sheet.list_columns()}")
        cells = {role: sheet.column(known[role][0][0]) for role in (*PLACE, "replaces") if known[role]}
    columns = {role: _read_degrees(own, role) if role in PLACE[2:] else read_labels(own) for role, own in cells.items()}
    table = pd.DataFrame(columns).reindex(columns=[*PLACE, "replaces"]).rename(columns={"station_name": "name"})
    return table.astype(dict.fromkeys(("station", "name", "replaces"), "str")).dropna(subset="station")


def _read_degrees(column: Column, role: str) -> np.ndarray:
    degrees = read_numbers(column, None).values
    return np.where((np.abs(degrees) <= (90 if role == "latitude" else 180)) & (degrees != 0), degrees, np.nan)
