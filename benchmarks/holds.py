"""Measure the check of new data on the benchmark's cities: how many real weeks it holds, and how many faults.

PUBLIC_DATA_DIR=... python benchmarks/holds.py [TABLE ...] [--trials N]. docs/new-data.md has the protocol.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from bikecast.forecasting.cleaning.outages import flag_outages
from bikecast.forecasting.evaluation.folds import cut_before
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.recipes import build_estimator
from bikecast.forecasting.outputs import make_forecast
from bikecast.forecasting.parallel import map_on_cores
from bikecast.forecasting.preparation import prepare_tables
from bikecast.forecasting.requests import build_request
from bikecast.forecasting.screening.screen import screen_counts
from bikecast.schemas.findings import Continuation, Export, Screening, ScreenMemory
from bikecast.schemas.settings import TrainingSettings
from bikecast.schemas.times import DAY, HOUR, WEEK, measure_span
from bikecast.sources.counts.history import read_history
from bikecast.sources.counts.per_file import read_file
from threadpoolctl import threadpool_limits

COUNTRIES = {"washington": "US", "seoul": "KR", "jersey_city": "US", "baden_wuerttemberg": "DE-BW"}
COUNTRIES |= {"oslo": "NO", "pittsburgh": "US", "bay_area": "US", "manhattan": "US"}
FIRST_WEEKS = 4  # Of history, before the first export is checked.
TOLERANCE = 0.15  # Of the forecast's total.


@dataclass(frozen=True)
class Week:
    """A history whose last export is the week from `edge`."""

    counts: pd.DataFrame
    edge: pd.Timestamp

    @property
    def new(self) -> pd.Series:
        return self.counts["datetime"] >= self.edge

    def with_counts(self, rows: pd.Series, values: object) -> Week:
        counts = self.counts.copy()
        counts.loc[rows, "count"] = values
        return replace(self, counts=counts)

    def pick_stations(self, share: float, random: np.random.Generator) -> list[str]:
        """Stations in random order, until they have this share of the week's rides."""
        rides = self.counts[self.new].groupby("station")["count"].sum().sample(frac=1, random_state=random)
        rides = rides[rides > 0]
        return list(rides.index[: max(2, int(np.searchsorted(rides.cumsum() / rides.sum(), share)) + 1)])


@dataclass(frozen=True)
class City:
    counts: pd.DataFrame
    features: pd.DataFrame
    stations: pd.DataFrame

    @classmethod
    def load(cls, name: str) -> City:
        settings = TrainingSettings(country=COUNTRIES[name])
        path = Path(os.environ["PUBLIC_DATA_DIR"]) / "bench" / f"{name}.parquet"
        read = read_history([path], settings, lambda files, how: [read_file(file, how) for file in files])
        features, _ = prepare_tables(
            read.counts, read.weather, read.ledger, measure_span(read.counts["datetime"]), settings
        )
        return cls(read.counts, features, read.stations)

    def list_edges(self, first_day: int = 0) -> list[pd.Timestamp]:
        """The starts of the weeks that have rides on most days, as the four weeks before them have."""
        times = self.counts.loc[self.counts["count"] > 0, "datetime"]
        days = pd.DatetimeIndex(times.dt.normalize().unique())
        edges = pd.date_range(days[0] + FIRST_WEEKS * WEEK + first_day * DAY, days[-1] - 2 * WEEK, freq=WEEK)
        return [edge for edge in edges if ((days >= edge - FIRST_WEEKS * WEEK) & (days < edge + WEEK)).sum() >= 30]

    def take_week(self, edge: pd.Timestamp) -> Week:
        return Week(cut_before(self.counts, edge + WEEK), edge)

    def screen(self, week: Week, memory: ScreenMemory, known_end: pd.Timestamp) -> tuple[pd.DataFrame, Screening]:
        edge, known = week.edge.to_pydatetime(), known_end.to_pydatetime()
        exports = [Export("old", edge - 1000 * DAY, edge), Export("new", edge, edge + WEEK)]
        return screen_counts(flag_outages(week.counts)[0], self.features, exports, memory, Continuation(known, known))

    def forecast(self, week: Week) -> tuple[float, Screening]:
        """The next week's total."""
        counts, screening = self.screen(week, ScreenMemory(), week.edge)
        span = measure_span(counts["datetime"])
        stations = pd.DataFrame(
            {"station": counts["station"].cat.categories if "station" in counts else [], "name": None}
        )
        request = build_request(span, stations, None, week.edge + WEEK, 168, TrainingSettings())
        model = build_estimator("auto", {}).fit(self.features, target := build_target(counts))
        outlook = make_forecast(model, self.features, target, request, stations, shut=screening.shut)
        return outlook.system["count"].sum(), screening


def draw(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def pick_hours(week: Week, random: np.random.Generator, hours: int) -> pd.Series:
    start = week.edge + int(random.integers(0, 168 - hours + 1)) * HOUR
    rows = week.counts["datetime"].between(start, start + hours * HOUR, inclusive="left")
    if "station" in week.counts:
        rows &= week.counts["station"] == random.choice(week.counts.loc[rows, "station"].unique())
    return rows


def spike(week: Week, random: np.random.Generator) -> Week:
    """For an hour to two days, 10 to 100 times the highest count of any station."""
    rows = pick_hours(week, random, round(draw(random, 1, 48)))
    size = week.counts["count"].max() * draw(random, 10, 100)
    return week.with_counts(rows, random.poisson(size, rows.sum()))


def stick(week: Week, random: np.random.Generator) -> Week:
    """For one to five days, at up to twice the station's highest count."""
    rows = pick_hours(week, random, round(draw(random, 24, 120)))
    own = (
        week.counts["station"] == week.counts.loc[rows, "station"].iloc[0] if "station" in week.counts else slice(None)
    )
    return week.with_counts(rows, max(5, round(week.counts.loc[own, "count"].max() * draw(random, 0.2, 2))))


def inflate(week: Week, random: np.random.Generator) -> Week:
    """By 2 to 4, and not by a whole number, which would give it away."""
    return week.with_counts(
        week.new, (week.counts.loc[week.new, "count"] * draw(random, 2, 4) + random.random(week.new.sum())).astype(int)
    )


def thin(week: Week, random: np.random.Generator) -> Week:
    """To a half or a quarter, as when a log in no order is cut at the end of a row."""
    return week.with_counts(week.new, random.binomial(week.counts.loc[week.new, "count"], draw(random, 0.25, 0.5)))


def shift(week: Week, random: np.random.Generator) -> Week:
    """By 2 to 8 hours, either way."""
    counts, hours = week.counts.copy(), int(random.integers(2, 9) * random.choice([-1, 1]))
    counts.loc[week.new, "datetime"] = week.edge + (counts.loc[week.new, "datetime"] - week.edge + hours * HOUR) % WEEK
    return replace(week, counts=counts.sort_values(list(counts.filter(["datetime", "station"])), ignore_index=True))


def shuffle(week: Week, random: np.random.Generator) -> Week:
    return week.with_counts(week.new, random.permutation(week.counts.loc[week.new, "count"]))


def drop_district(week: Week, random: np.random.Generator) -> Week:
    """Stations with 15% to 50% of the rides have no rows, or zeros as in a trip log."""
    rows = week.new & week.counts["station"].isin(week.pick_stations(draw(random, 0.15, 0.5), random))
    return (
        week.with_counts(rows, 0)
        if random.random() < 0.5
        else replace(week, counts=week.counts[~rows].reset_index(drop=True))
    )


def renumber(week: Week, random: np.random.Generator) -> Week:
    ids = week.counts["station"].astype(str)
    counts = week.counts.assign(station=ids.mask(week.new, "new " + ids).astype("category"))
    return replace(week, counts=counts)


Fault = Callable[[Week, np.random.Generator], Week]
FAULTS: tuple[Fault, ...] = (spike, stick, inflate, thin, shift, shuffle)
STATION_FAULTS: tuple[Fault, ...] = (drop_district, renumber)


def replay_weeks(city: City, first_day: int = 0) -> Iterator[dict[str, object]]:
    """Each real week as an export, with the champion and the memory that the weeks before it leave."""
    memory, known_end, waiting = ScreenMemory(), None, set()
    for edge in city.list_edges(first_day):
        known_end = known_end if known_end and edge - known_end <= 3 * WEEK and waiting else edge
        _, screening = city.screen(city.take_week(edge), memory, known_end)
        memory, opened = screening.memory, [doubt for doubt in screening.memory.doubts if doubt.open]
        held = {doubt.id for doubt in opened if doubt.held}
        seen = " ".join(doubt.seen for doubt in opened)
        yield {
            "edge": edge,
            "held": bool(held),
            "still held": bool(held & waiting),
            "noted": bool(opened) and not held,
            "seen": seen,
        }
        known_end, waiting = known_end if screening.objection else edge + WEEK, held


def try_faults(city: City, trials: int) -> Iterator[dict[str, object]]:
    random, edges = np.random.default_rng(0), [edge for day in range(7) for edge in city.list_edges(day)]
    for place in random.choice(len(edges), trials, replace=False):
        week = city.take_week(edges[place])
        sound, before = city.forecast(week)
        for fault in FAULTS + STATION_FAULTS * ("station" in week.counts):
            total, screening = city.forecast(fault(week, random))
            caught = any(doubt.held and doubt not in before.memory.doubts for doubt in screening.memory.doubts)
            off = total / sound - 1
            yield {
                "edge": week.edge,
                "fault": fault.__name__,
                "caught": caught,
                "close": abs(off) <= TOLERANCE,
                "off": off,
            }


def measure(name: str, trials: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    with threadpool_limits(1):
        city = City.load(name)
        weeks, faults = pd.DataFrame(replay_weeks(city)), pd.DataFrame(try_faults(city, trials))
    return weeks.assign(city=name), faults.assign(city=name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(COUNTRIES))
    parser.add_argument("--trials", type=int, default=12, help="for each city and fault")
    arguments = parser.parse_args()
    results = map_on_cores(lambda name: measure(name, arguments.trials), arguments.tables, None)
    weeks, faults = (pd.concat(tables) for tables in zip(*results, strict=True))
    by_city = weeks.groupby("city", sort=False)[["held", "still held", "noted"]].sum()
    by_city.insert(0, "weeks", weeks["city"].value_counts())
    faults["caught and close"] = faults["caught"] & faults["close"]
    rates = ["caught", "close", "caught and close"]
    print(by_city.join(faults.groupby("city")[rates].mean().round(2)).to_string(), end="\n\n")
    print(faults.groupby("fault", sort=False)[rates].mean().round(2).to_string(), end="\n\n")
    print(f"Held: {weeks['held'].mean():.1%} of {len(weeks)} real weeks.")
    close = faults.loc[faults["caught"], "close"].mean()
    print(f"Caught: {faults['caught'].mean():.1%} of {len(faults)} faults, and then within 15% in {close:.1%}.")


if __name__ == "__main__":
    main()
