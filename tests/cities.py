"""Seeded synthetic cities, as canonical tables: commuter peaks, weekend afternoons, weather and counting noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from bikecast.forecasting.features.table import build_features
from bikecast.forecasting.features.target import build_target
from bikecast.schemas.columns import CountFlag
from bikecast.schemas.settings import CalendarSettings
from bikecast.schemas.times import measure_span, midnight, steps

FLAGS = pd.CategoricalDtype([flag.value for flag in CountFlag])


@dataclass(frozen=True)
class City:
    counts: pd.DataFrame  # Counts
    weather: pd.DataFrame  # Weather, for the same steps
    expected: np.ndarray  # The true mean of each row of `counts`.

    @property
    def target(self) -> pd.DataFrame:
        return build_target(self.counts)

    @property
    def features(self) -> pd.DataFrame:
        return build_features(self.weather, measure_span(self.counts["datetime"]), CalendarSettings())

    @property
    def history(self) -> pd.DataFrame:
        """Counts and weather in one table, as a user's file has them."""
        return self.counts.drop(columns="flag").merge(self.weather, on="datetime")


def make_city(days=70, stations=0, *, start="2023-03-06", zone=None, daily=False, rides=100.0, seed=0) -> City:
    """One system, or a panel of `stations` named S000 and up. `rides` is about the mean of a station's dry hour."""
    random = np.random.default_rng(seed)
    first = pd.Timestamp(start, tz=zone)
    times = steps(first, midnight(first, days), daily=False)
    clock = times.tz_localize(None)
    hour, day = clock.hour.to_numpy(), (clock.normalize() - clock[0].normalize()).days.to_numpy()

    def bump(centre, width):
        return np.exp(-0.5 * ((hour - centre) / width) ** 2)

    season = -np.cos(2 * np.pi * (clock.day_of_year.to_numpy() - 20) / 365)
    temp = 13 + 9 * season + random.normal(0, 3, days)[day] + 6 * bump(15, 4) + random.normal(0, 0.3, len(times))
    shower = (random.random(days) < 0.3)[day] & (abs(hour - random.integers(0, 24, days)[day]) < 5)
    rain = shower * random.gamma(2, 0.7, len(times))
    weather = pd.DataFrame(
        {
            "datetime": times,
            "temp": temp.round(1),
            "humidity": (60 - 15 * bump(15, 4) + 25 * shower + random.normal(0, 5, len(times))).clip(5, 100).round(),
            "windspeed": random.gamma(4, 3, len(times)).round(1),
            "precipitation": rain.round(1),
        }
    )

    off = clock.day_of_week.to_numpy() >= 5
    commuting = np.where(off, 0.1 * bump(13, 4), 3.2 * bump(8, 0.9) + 2.6 * bump(17.5, 1.3))
    leisure = 0.08 + np.where(off, 1.9, 0.7) * bump(14, 3.8)
    width = max(stations, 1)
    size = random.lognormal(0, 0.5, width) if stations else np.ones(1)
    commuters = random.uniform(0.6, 1.4, width) if stations else np.ones(1)
    effect = np.exp(0.03 * (temp - 15) - 0.7 * np.sqrt(rain) + random.normal(0, 0.04, days)[day])
    expected = rides * size * effect[:, None] * (commuting[:, None] * commuters + leisure[:, None] * (2 - commuters))
    count = random.poisson(expected * random.gamma(200, 1 / 200, (len(times), 1)))

    if daily:
        starts = np.flatnonzero(np.diff(day, prepend=-1))
        times, count, expected = times[starts], np.add.reduceat(count, starts), np.add.reduceat(expected, starts)
        how = {"datetime": "first", "temp": "mean", "humidity": "mean", "windspeed": "mean", "precipitation": "sum"}
        weather = weather.groupby(day).agg(how).reset_index(drop=True)
    counts = pd.DataFrame({"datetime": times.repeat(width), "count": count.ravel()})
    counts["flag"] = pd.Categorical.from_codes(np.zeros(len(counts), int), dtype=FLAGS)
    if stations:
        names = [f"S{number:03}" for number in range(stations)]
        counts.insert(1, "station", pd.Categorical.from_codes(np.tile(np.arange(width), len(times)), names))
    return City(counts, weather, expected.ravel())


def make_request(rows: pd.DataFrame) -> pd.DataFrame:
    """A Request for the steps and stations of any table's rows."""
    return rows[[name for name in ("datetime", "station") if name in rows]].assign(closed=False).reset_index(drop=True)


def hold_out(city: City, days: int = 7) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Target before a city's last `days`, and its counts in them, with their true mean as `expected`."""
    times = city.counts["datetime"]
    held = (times >= midnight(times.max(), 1 - days)).to_numpy()
    return city.target[~held], city.counts.assign(expected=city.expected)[held].reset_index(drop=True)


def make_forecasts(city: City, every_days: int = 2, seed: int = 0) -> pd.DataFrame:
    """A user's file of a city's weather as it was forecast, a week ahead, with `issued`."""
    random, times, tables = np.random.default_rng(seed), city.weather["datetime"], []
    for issued in times[times.dt.hour == 0][::every_days]:
        week = city.weather[times.between(issued, midnight(issued, 7), inclusive="left")]
        tables.append(week.assign(temp=(week["temp"] + random.normal(0, 2)).round(1), issued=issued))
    return pd.concat(tables, ignore_index=True)
