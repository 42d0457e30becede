"""A sheet with a row for each trip, as each trip's time, station and fingerprint."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ...schemas.columns import NO_STATION
from ..files.sheets import Sheet
from ..layouts.roles import Roles
from ..parsing.cells import Column, pc, read_labels, take_few
from ..parsing.rows import Rows
from ..parsing.zones import Stamps, from_numbers, to_numbers
from .count_table import SYSTEM

_MIX = np.uint64(0x9E3779B97F4A7C15)  # Any odd number with well-mixed bits will do.
LONGEST_ID_BYTES = 64


def list_marks(sheet: Sheet, roles: Roles) -> list[str]:
    """The columns that tell apart two trips of one minute: the id, or else all that the row says."""
    if "trip" in roles:
        return [roles["trip"]]
    if "bike" in roles:
        return [roles["bike"]]
    return [name for name in sheet.header if name not in roles.columns.values()]


def read_trips(rows: Rows, stamps: Stamps) -> pd.DataFrame:
    """As parts.Trips, without `sheet`. Two rows are the same trip if their `fingerprint` is the same.

    It is made of the minute and not the second, which a spreadsheet drops. Rows of one sheet that have no id may be
    alike and still be several trips, so they are numbered: the second of them matches only a second in another file.
    """
    kept = slice(None) if rows.rejects.kept.all() else np.flatnonzero(rows.rejects.kept)
    times = from_numbers(to_numbers(stamps.times)[stamps.codes[kept]], stamps.times.tz)
    stations = _name_stations(rows)[kept]
    prints = _mix(np.zeros(len(times), np.uint64), (to_numbers(times) // 60_000_000).view(np.uint64))
    nameless = np.ones(len(times), bool)
    for name in list_marks(rows.sheet, rows.roles):
        marks = _hash_texts(rows.sheet.column(name))[kept]
        prints = _mix(prints, marks)
        nameless &= (marks == 0) | ("trip" not in rows.roles)
    if nameless.any():
        places = pd.util.hash_array(stations.categories.to_numpy(object))[stations.codes[nameless]]
        alike = _mix(prints[nameless], places)
        # One bike can leave twice within a minute, but not with the same start and end.
        instants = None
        if "bike" in rows.roles and "trip" not in rows.roles:
            ends = _hash_texts(rows.sheet.column(rows.roles["end"]))[kept] if "end" in rows.roles else prints
            instants = pd.factorize(_mix(ends, to_numbers(times).view(np.uint64)))[0]
        prints[nameless] = _mix(alike, _number_repeats(alike, instants))
    return pd.DataFrame({"datetime": times, "station": stations, "fingerprint": prints.view(np.int64)}, copy=False)


def _name_stations(rows: Rows) -> pd.Categorical:
    """A trip that has a station's name but no id gets the id that other trips give to that name, or else the name."""
    if rows.stations is None:
        return pd.Categorical.from_codes(rows.series, pd.Index([SYSTEM], dtype="str"))
    stations, blank = rows.stations, np.flatnonzero(rows.stations.isna() & rows.rejects.kept)
    if not len(blank):
        return stations
    found = pd.Series(NO_STATION, range(len(blank)), "str")
    if "station_name" in rows.roles:
        column = rows.sheet.column(rows.roles["station_name"])
        if (names := pd.Series(read_labels(take_few(column, blank))).astype("str")).notna().any():
            pairs = pd.DataFrame({"name": read_labels(column), "id": stations}).dropna().drop_duplicates("name")
            found = names.map(pairs.astype("str").set_index("name")["id"]).fillna(names).fillna(NO_STATION)
    stations = stations.set_categories(stations.categories.union(pd.Index(found.unique(), dtype="str"))).copy()
    stations[blank] = found.to_numpy()
    return stations


def _number_repeats(prints: np.ndarray, instants: np.ndarray | None) -> np.ndarray:
    """0 for the first row with each print, 1 for the next, and so on. Rows at one of the `instants` share a number."""
    numbers = np.zeros(len(prints), np.uint64)
    if len(rows := np.flatnonzero(pd.Series(prints).duplicated(keep=False))):
        order = pd.Series(rows if instants is None else instants[rows])
        numbers[rows] = order.groupby(prints[rows]).rank(method="dense").to_numpy() - 1
    return numbers


def _mix(state: np.ndarray, more: np.ndarray) -> np.ndarray:
    mixed = state ^ more
    mixed *= _MIX
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _hash_texts(column: Column) -> np.ndarray:
    """Eight bytes at a time, straight from Arrow's buffers: making a Python string of each id would take longer than
    reading the file. A blank hashes to 0."""
    hashes = [np.zeros(0, np.uint64)]
    for chunk in column.chunks:
        texts = pc.ascii_trim_whitespace(chunk.cast(pa.string()).fill_null(""))
        lengths = pc.binary_length(texts).to_numpy()
        width = -(-min(int(lengths.max(initial=1)), LONGEST_ID_BYTES) // 8) * 8
        if (lengths != width).any():
            texts = pc.binary_slice(pc.ascii_rpad(texts, width, "\0").cast(pa.binary()), 0, width)
        words = np.frombuffer(texts.buffers()[2] or b"", np.uint64, len(texts) * width // 8).reshape(-1, width // 8)
        state = np.zeros(len(words), np.uint64)
        for word in words.T[::-1]:  # From the end, where padding leaves the state at 0, whatever the chunk's width.
            state = _mix(state, word)
        hashes.append(state)
    return np.concatenate(hashes)
