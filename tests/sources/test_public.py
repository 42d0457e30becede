"""Files as their publishers saved them."""

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.sources.counts.history import read_history
from bikecast.sources.counts.per_file import read_file
from bikecast.sources.files.find import find_files
from bikecast.sources.weather.files import read_weather
from bikecast.sources.weather.unit_check import check_same_units

NEW_YORK = "America/New_York"
TOTALS = {
    "uci/hour.csv": (NEW_YORK, 3_292_679),
    "uci/day.csv": (NEW_YORK, 3_292_679),
    "seoul": ("Asia/Seoul", 6_172_314),
    "fremont": ("America/Los_Angeles", 10_407_756),
    "auckland": ("Pacific/Auckland", 4_013_176),
    "davis/2019-03*": ("America/Los_Angeles", 32_069),
    "muenster": ("Europe/Berlin", 565_036),
    "mobidata": ("Europe/Berlin", 11_471_688),
    "citibike": (NEW_YORK, 895_485),
}


def read_all(path, **options):
    settings = InputSettings(**options)
    return read_history(find_files([path]), settings, lambda some, how: [read_file(file, how) for file in some])


@pytest.mark.parametrize("zoned", [True, pytest.param(False, marks=pytest.mark.acceptance)])
@pytest.mark.parametrize("name", TOTALS)
def test_totals(public_data, name, zoned):
    zone, total = TOTALS[name]
    columns = {"count": "channels_all"} if name == "mobidata" else {}
    history = read_all(public_data / "raw" / name, timezone=zone if zoned else None, columns=columns)
    assert history.counts["count"].sum() == total


def test_uci_agrees_with_its_canonical_form(public_data):
    raw, clean = (read_all(public_data / name) for name in ("raw/uci/hour.csv", "bench/washington.parquet"))
    pd.testing.assert_frame_equal(raw.counts[clean.counts.columns], clean.counts)
    pd.testing.assert_frame_equal(raw.weather[clean.weather.columns], clean.weather, atol=0.01)


def test_unlabelled_utc_rain_falls_on_the_right_hours(public_data):
    path = public_data / "raw/weather/NYC_Weather_2016_2022.csv"
    weather = read_weather([path], InputSettings(timezone=NEW_YORK), False).weather
    source = pd.read_csv(path).dropna(subset="time")
    assert (weather["datetime"] == pd.to_datetime(source["time"], utc=True).array).all()
    # Open-Meteo stamps rain with the end of its hour.
    rain = source["precipitation (mm)"].set_axis(weather["datetime"] - pd.Timedelta(hours=1))
    np.testing.assert_array_equal(weather["precipitation"], rain.reindex(weather["datetime"]))


@pytest.mark.acceptance
@pytest.mark.parametrize("name", ["washington", "seoul", "jersey_city", "baden_wuerttemberg"])
def test_no_real_week_is_taken_for_other_units_and_fahrenheit_is(public_data, name):
    weather = read_all(public_data / f"bench/{name}.parquet").weather
    times, missed = weather["datetime"], 0
    origins = pd.date_range(times.min() + pd.Timedelta(days=14), times.max() - pd.Timedelta(days=7), freq="7D")
    for origin in origins:
        past, week = weather[times < origin], weather[times.between(origin, origin + pd.Timedelta(days=7))]
        check_same_units(past, week, "week")
        try:
            check_same_units(past, week.assign(temp=week["temp"] * 1.8 + 32), "week")
            missed += 1
        except InputError:
            pass
    assert missed <= 0.02 * len(origins)
