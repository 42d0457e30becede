"""Which source of weather wins, and the refusal of one in other units than the rest."""

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.schemas.times import measure_span
from bikecast.sources.weather.files import Readings, read_weather
from bikecast.sources.weather.layers import gather_weather
from bikecast.sources.weather.openmeteo import Fetched

HOURS = pd.date_range("2024-01-01", periods=42 * 24, freq="h", unit="us")
TEMP = (np.where(HOURS < "2024-01-27", 4, -9) + 3 * np.cos((HOURS.hour - 15) * np.pi / 12)).to_numpy().round(1)
WEATHER = pd.DataFrame({"datetime": HOURS, "temp": TEMP})
PAST, COMING = WEATHER[: 28 * 24], WEATHER[28 * 24 :]


@pytest.fixture
def gather(read):
    history = read(PAST.assign(count=np.random.default_rng(0).poisson(20, len(PAST))))
    own, span = Readings(history.weather, history.ledger, history.quarantine), measure_span(PAST["datetime"])

    def gather(**sources):
        gathered = gather_weather(own, span, InputSettings(), None, history.stations, **sources)
        return gathered.with_future.weather.set_index("datetime")["temp"]

    return gather


def test_a_cold_week_in_fahrenheit_is_refused_in_a_file_of_its_own_or_after_celsius(gather, write):
    fahrenheit = COMING.assign(temp=COMING["temp"] * 1.8 + 32)
    for sources in ({"future": write(fahrenheit)}, {"files": [write(pd.concat([PAST, fahrenheit]))]}):
        with pytest.raises(InputError, match="°F"):
            gather(**sources)
    assert gather(future=write(COMING)).tolist() == TEMP.tolist()


def test_a_new_short_forecast_wins_over_an_old_long_one(gather, write):
    old, new = write(COMING, "z.csv"), write(COMING[48:144].assign(temp=-5.5), "a.csv")
    temp = gather(files=[old, new])[COMING["datetime"]]
    assert (temp == -5.5).tolist() == [False] * 48 + [True] * 96 + [False] * 192


@pytest.mark.parametrize("complete", [False, True])
def test_the_historys_own_weather_stays_where_the_service_failed(gather, complete):
    temp = gather(fetched=Fetched(COMING, COMING[:0], (), complete))
    assert temp.notna().sum() == len(COMING if complete else WEATHER)


def test_an_export_whose_own_weather_turns_to_fahrenheit_is_refused_by_its_name(read):
    with pytest.raises(InputError, match=r"b\.csv.*°F"):
        read(PAST.assign(count=5), COMING.assign(temp=COMING["temp"] * 1.8 + 32, count=5))


def test_a_code_for_missing_rain_is_not_spread_over_the_hours(write):
    days = pd.DataFrame({"date": HOURS[::24], "precipitation": [2.4, 999.9] * 21})
    rain = read_weather([write(days)], InputSettings(), daily=False).weather["precipitation"]
    assert (rain.max(), rain.isna().mean()) == (pytest.approx(0.1), 0.5)
