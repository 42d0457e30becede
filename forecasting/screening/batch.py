"""What a check looks at: the counts of one export, after those before it. And what it answers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag, ForecastFlag
from ...schemas.errors import InputError
from ...schemas.times import localize
from ..cleaning.outages import find_outages
from ..features.table import area_rows
from ..features.target import build_target
from ..grid import HOURS_A_DAY, Grid, mark_any
from ..models.auto import AutoModel
from ..models.auto.exposure import weigh_counts
from ..models.auto.total import estimate_total

EARLIER_DAYS = 112  # Before the batch: enough to hold some spells of bad weather.
MIN_PAST_DAYS = 14  # With fewer, nothing is known of what is usual.
NAMES_SHOWN = 3


@dataclass(frozen=True)
class Block:
    """The steps from `start` up to `stop`, at these stations or at all."""

    start: int
    stop: int
    stations: tuple[int, ...] = ()


@dataclass(frozen=True)
class Suspicion:
    kind: str
    seen: str  # A clause, to follow the name of the file.
    blocks: tuple[Block, ...]
    held: bool = True
    change: str | None = None  # What a later export must show to be the same fault or change, such as "up".
    may_be_real: bool = True  # Whether such an export bears it out.
    gone: tuple[int, ...] = ()
    newcomers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Expectation:
    """The system's total by step, and what a model of the days before the batch expects. NaN where unknown."""

    actual: np.ndarray
    expected: np.ndarray
    has_weather: np.ndarray


@dataclass
class Batch:
    """Arrays are steps by stations, from the history's first day. A system is one station with an empty name."""

    grid: Grid
    stations: list[str]
    features: pd.DataFrame
    counts: np.ndarray  # Up to the batch's end. NaN where absent, flagged or held.
    set_aside: np.ndarray  # Where it is flagged or held.
    start: int
    at_edge: bool = True  # Whether an export begins here. A first history of one file has no edge.
    lenient: bool = False  # Whether half the evidence will do, as it does to bear out a change.
    # Like `counts`, where the history has them. NaN where unknown.
    with_bike: np.ndarray | None = None
    with_dock: np.ndarray | None = None
    arrivals: np.ndarray | None = None

    @property
    def slots(self) -> int:
        return self.grid.slots

    @property
    def stop(self) -> int:
        return len(self.counts)

    @property
    def new(self) -> np.ndarray:
        return self.counts[self.start :]

    def find_exposure(self, steps: slice) -> np.ndarray:
        """The share of these steps in which each station had a bike, as far as that is known."""
        return (
            np.ones_like(self.counts[steps]) if self.with_bike is None else np.nan_to_num(self.with_bike[steps], nan=1)
        )

    def take_past(self, days: int) -> np.ndarray:
        return self.counts[max(0, self.start - days * self.slots) : self.start]

    @property
    def follows_on(self) -> bool:
        """Whether an export begins here, with enough counts just before it to compare it with."""
        known = mark_any(np.isfinite(self.take_past(2 * MIN_PAST_DAYS)), 1)
        return self.at_edge and int(fold_days(known, self.slots, backwards=True).any(axis=1).sum()) >= MIN_PAST_DAYS

    def hold(self, block: Block, only_arrivals: bool = False) -> None:
        cells = slice(max(block.start, 0), max(block.stop, 0)), list(block.stations) or slice(None)
        if self.arrivals is not None:
            self.arrivals[cells] = np.nan
        if not only_arrivals:
            self.counts[cells], self.set_aside[cells] = np.nan, True

    def tell_time(self, step: int) -> datetime:
        return datetime(1970, 1, 1) + timedelta(hours=int(self.grid.first_cell + step) * (HOURS_A_DAY // self.slots))

    def name_days(self, start: int, stop: int) -> str:
        first, last = self.tell_time(start).date(), self.tell_time(stop - 1).date()
        return f"on {first}" if first == last else f"from {first} to {last}"

    def name_stations(self, places: np.ndarray | list[int]) -> str:
        if self.stations == [""]:
            return "the system"
        more = f" and {len(places) - NAMES_SHOWN:,} more" * (len(places) > NAMES_SHOWN)
        return f"station{'s' * (len(places) > 1)} {', '.join(self.stations[at] for at in places[:NAMES_SHOWN])}{more}"

    @cached_property
    def expectation(self) -> Expectation | None:
        """From the `auto` recipe, whatever the champion's is. It knows the holds made before its first use."""
        counts = fold_days(self.counts, self.slots)
        with_bike = None if self.with_bike is None else fold_days(self.with_bike, self.slots)
        counts = np.where(find_outages(counts, with_bike).cells, np.nan, counts)
        total = estimate_total(*weigh_counts(counts, with_bike)).ravel()[: self.stop]
        if not np.isfinite(total[self.start :]).any():
            return None
        features = area_rows(self.features)
        clock = pd.date_range(self.tell_time(0), periods=self.stop, freq="h" if self.slots > 1 else "D", unit="us")
        times = pd.DataFrame({"datetime": localize(clock, features["datetime"].dt.tz)})
        past = times.assign(count=total, flag=pd.Categorical([CountFlag.NONE.value] * self.stop))[: self.start].dropna()
        try:
            model = AutoModel().fit(features, build_target(past))
        except InputError:  # Too few counts are left.
            return None
        first = max(0, self.start - EARLIER_DAYS * self.slots)
        prediction = model.predict(features, times[first:].assign(closed=False))
        expected, has_weather = np.full(self.stop, np.nan), np.zeros(self.stop, bool)
        expected[first:] = prediction["count"]
        has_weather[first:] = ~prediction["flag"].str.contains(ForecastFlag.TYPICAL_WEATHER.value, regex=False)
        known = np.isfinite(total) & (expected > 0)
        return Expectation(np.where(known, total, np.nan), np.where(known, expected, np.nan), has_weather)


def fold_days(steps: np.ndarray, slots: int, backwards: bool = False) -> np.ndarray:
    """Steps as days by slots, counted from the first step or back from the last. The odd day is padded as unknown."""
    odd = -len(steps) % slots
    widths = [(odd, 0) if backwards else (0, odd)] + [(0, 0)] * (steps.ndim - 1)
    padded = np.pad(steps, widths, constant_values=np.nan if steps.dtype.kind == "f" else 0) if odd else steps
    return padded.reshape(-1, slots, *steps.shape[1:])


def sum_days(steps: np.ndarray, slots: int, backwards: bool = False) -> np.ndarray:
    """Each day's sum, or NaN if under half of its steps are known."""
    days = fold_days(steps, slots, backwards)
    return np.where(2 * np.isfinite(days).sum(axis=1) >= slots, np.nansum(days, axis=1), np.nan)
