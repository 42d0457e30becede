"""Tables as arrays of local days by slots. A slot is an hour of the wall clock, or the whole day at a daily step.

On this grid the morning peak keeps its slot across a clock change, and a missing hour is NaN and shifts nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..schemas.columns import CountFlag
from ..schemas.times import find_step_starts, wall_clock

HOURS_A_DAY = 24
CHUNK_ROWS = 2**14  # So few stay in the processor's cache from one step of a calculation to the next.
EMPTY_SHARE = 0.25  # A station that had a bike for less of a step was empty in it. Hourly reports of none give 0.1.
SET_ASIDE = [CountFlag.EXCLUDED.value, CountFlag.SUSPECT.value, CountFlag.EVENT.value]  # The station was open then.


def find_cells(times: pd.Series, slots: int) -> np.ndarray:
    """Each time's cell: the number of wall-clock slots since 1970. Both passes of a repeated autumn hour share one."""
    starts = find_step_starts(times)  # Converting between zones is slow.
    hours = wall_clock(times.iloc[starts]).to_numpy().astype("datetime64[h]").astype(np.int32)
    return (hours // (HOURS_A_DAY // slots)).repeat(np.diff(starts, append=len(times)))


def find_stations(names: pd.Series, stations: list[str]) -> np.ndarray:
    """Each name's index in `stations`, or -1."""
    names = names.astype("category")
    places = pd.Index(stations, dtype=str).get_indexer(names.cat.categories).astype(np.int32)
    return places[names.cat.codes.to_numpy()]


def repeat_rows(table: pd.DataFrame, column: str, names: pd.Index) -> pd.DataFrame:
    """Each row once for each of `names`, which become the second column."""
    rows = table.take(np.arange(len(table)).repeat(len(names))).reset_index(drop=True)
    rows.insert(1, column, pd.Series(pd.Categorical.from_codes(np.tile(np.arange(len(names)), len(table)), names)))
    return rows


def mark_any(marks: np.ndarray, axis: int) -> np.ndarray:
    """`any` along one axis, typed as an array: NumPy's annotations also allow a scalar."""
    return np.asarray(marks.any(axis=axis))


def find_nth_largest(values: np.ndarray, n: int) -> np.ndarray:
    """Each column's `n`-th largest value, or the median of its positive values if that is larger.

    >>> find_nth_largest(np.array([[9, 9], [8, 1], [7, 0], [6, 0], [5, 0], [4, 2]]), 3).tolist()
    [7, 2]
    """
    ranks = np.minimum(n, (values > 0).sum(axis=0) // 2 + 1)
    return np.sort(values, axis=0)[-ranks, np.arange(values.shape[1])]


@dataclass(frozen=True)
class Grid:
    first_day: int  # Days since 1970.
    days: int
    slots: int

    @classmethod
    def around(cls, cells: np.ndarray, slots: int) -> Grid:
        first, last = int(cells.min()) // slots, int(cells.max()) // slots
        return cls(first, last - first + 1, slots)

    @property
    def day_numbers(self) -> np.ndarray:
        return self.first_day + np.arange(self.days)

    @property
    def first_cell(self) -> int:
        return self.first_day * self.slots

    def widen(self, before: int, after: int) -> Grid:
        return Grid(self.first_day - before, self.days + before + after, self.slots)

    def lay_out(self, cells: np.ndarray, columns: np.ndarray | int, width: int, values: np.ndarray) -> np.ndarray:
        """Scatter values into an array of days by slots by `width`, NaN elsewhere. Values off the grid are dropped."""
        size, columns = self.days * self.slots, np.broadcast_to(columns, len(cells))
        array = np.full(size * width + 1, np.nan, np.float32)  # The last place catches what falls outside.
        for start in range(0, len(cells), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            steps = cells[rows].astype(np.intp) - self.first_cell
            inside = (steps >= 0) & (steps < size) & (columns[rows] >= 0)
            array[np.where(inside, steps * width + columns[rows], -1)] = values[rows].astype(np.float32, copy=False)
        return array[:-1].reshape(self.days, self.slots, width)


@dataclass(frozen=True)
class Panel:
    """The training counts on a grid. A system without stations is a panel of one station with an empty name."""

    grid: Grid
    stations: list[str]
    counts: np.ndarray  # Days by slots by stations; NaN where unknown or flagged.
    set_aside: np.ndarray  # Days by stations: whether a count was excluded or suspect.
    with_bike: np.ndarray | None = None  # Like `counts`, and NaN where unknown. None without any status.


def locate_counts(table: pd.DataFrame, slots: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The cell and the station index of each row of Counts or Target, and the sorted station names."""
    cells = find_cells(table["datetime"], slots)
    if "station" not in table:
        return cells, np.zeros(len(table), np.int32), [""]
    stations = sorted(table["station"].unique())
    return cells, find_stations(table["station"], stations), stations


def mark_usable(table: pd.DataFrame) -> np.ndarray:
    """Mark the rows to train on. A DEAD flag is ignored: it may have been set from later counts, which would leak."""
    return ((table["flag"] == CountFlag.NONE.value) | (table["flag"] == CountFlag.DEAD.value)).to_numpy()


def build_panel(table: pd.DataFrame, slots: int, max_days: int | None = None) -> Panel:
    """Put a table's usable counts on a grid. `max_days` keeps only that many days, up to the last usable count."""
    cells, places, stations = locate_counts(table, slots)
    usable = mark_usable(table)
    grid = Grid.around(cells, slots) if len(cells) else Grid(0, 1, slots)
    if max_days and usable.any():
        grid = Grid.around(cells[usable], slots)
        grid = grid.widen(min(max_days - grid.days, 0), 0)
    counts = np.where(usable, table["count"].to_numpy(np.float32), np.nan)
    flagged = np.flatnonzero(~usable)
    set_aside = flagged[table["flag"].iloc[flagged].isin(SET_ASIDE)]
    days = Grid(grid.first_day, grid.days, 1)
    marks = days.lay_out(cells[set_aside] // slots, places[set_aside], len(stations), np.ones(len(set_aside)))
    with_bike = None
    if "with_bike" in table and table["with_bike"].notna().any():
        with_bike = grid.lay_out(cells, places, len(stations), table["with_bike"].to_numpy(np.float32))
    return Panel(grid, stations, grid.lay_out(cells, places, len(stations), counts), marks[:, 0] == 1, with_bike)
