"""Weather in a history, in files of its own and in a future file; and plain tables."""

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas import tables
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.sources.study_table import read_plain
from bikecast.sources.weather.files import read_future, read_weather
from bikecast.sources.weather.layers import overlay_weather
from bikecast.sources.weather.unit_check import check_same_units

NEW_YORK = "America/New_York"


def hours(**columns):
    size = max(len(values) for values in columns.values())
    return pd.DataFrame({"datetime": pd.date_range("2024-01-01", periods=size, freq="h"), "count": 1, **columns})


def sunny(start="2024-06-01", days=10, zone=None, mean=20.0):
    times = pd.date_range(start, periods=24 * days, freq="h", tz=zone, unit="us")
    temp = mean + 5 * np.cos((times.hour.to_numpy() - 15.5) * np.pi / 12)
    return pd.DataFrame({"datetime": times, "temp": temp.round(2), "precipitation": (times.hour == 8) * 1.0})


@pytest.fixture
def weather(write):
    def weather(content, daily=False, **options):
        readings = read_weather([write(content, "weather.csv")], InputSettings(**options), daily)
        tables.Weather.validate(readings.weather)
        return readings

    return weather


@pytest.mark.parametrize(
    ("header", "cells", "role", "expected"),
    [
        ("Temp (°F)", [32, 50], "temp", [0, 10]),
        ("temp_f", [32, 50], "temp", [0, 10]),
        ("temp", ["32 °F", "50 °F"], "temp", [0, 10]),
        ("temp", [273.15, 283.15], "temp", [0, 10]),
        ("Wind speed, m/s", [1, 10], "windspeed", [3.6, 36]),
        ("wind [mph]", [0, 10], "windspeed", [0, 16.09344]),
        ("Precip (in)", [0, 0.5], "precipitation", [0, 12.7]),
        ("humidity", [0.5, 1], "humidity", [50, 100]),
        ("weather_code (wmo code)", [0, 3, 61, 75], "weather", [1, 2, 3, 4]),
    ],
)
def test_units_are_converted_and_logged(read, header, cells, role, expected):
    history = read(hours(**{header: cells}))
    assert history.weather[role].tolist() == pytest.approx(expected)
    assert any(f"`{header}`:" in note for note in history.notes)


def test_unstated_unit(read):
    with pytest.raises(InputError, match=r"(?s)`temp` in °F.*--unit temp=F"):
        read(hours(temp=[68, 77]))
    for key in ("temp", "a.csv:temp"):
        assert read(hours(temp=[68, 77]), units={key: "F"}).weather["temp"].tolist() == [20, 25]
    assert read(hours(temp=[20, 25]), units={"future.csv:temp": "F"}).weather["temp"].tolist() == [20, 25]
    with pytest.raises(InputError, match="Its units are: °C, °F, K"):
        read(hours(temp=[1, 2]), units={"temp": "mph"})


@pytest.mark.parametrize(
    ("role", "cells", "expected"),
    [
        ("weather", ["Light rain", "Broken clouds", "Clear", "Heavy snow"], [3, 2, 1, 4]),
        ("weather", [1, 2, 7, 10, 26], None),
        ("weather", [0, 1, 2, 0], None),
        ("weather", ["Regen", "Sonne"], None),
        ("holiday", ["None", "Christmas Day"], [1, 1]),
        ("holiday", ["No Holiday"] * 24 + ["Holiday"], [0] * 24 + [1]),
        ("holiday", [None] * 24 + ["New Year", None], [0] * 24 + [1, 1]),
        ("holiday", ["Ei"] * 300, None),
        ("workingday", ["Yes", "No", "TRUE"], [1, 0, 1]),
        ("season", ["Winter", "Fall"], [1, 4]),
    ],
)
def test_words_are_understood_or_left_out(read, role, cells, expected):
    history = read(hours(**{role: cells}))
    assert (history.weather[role].tolist() if role in history.weather else None) == expected
    assert any("left out" in note for note in history.cautions) == (expected is None)


@pytest.mark.parametrize("word", ["n/a", "-", "broken"])
def test_word_in_one_cell(read, word):
    history = read(hours(temp=["1.5", word, "2.5"]), stored=True)
    assert history.weather["temp"].fillna(-1).tolist() == [1.5, -1, 2.5]
    assert history.ledger[["datetime", "column", "old"]].to_numpy().tolist() == [
        [pd.Timestamp("2024-01-01 01:00"), "temp", word]
    ]


def test_only_named_inputs_are_read(read):
    content = hours(event=["no", "yes"], price=[1.5, 2.5], mood=["good", "bad"])
    assert read(content, inputs=("event",)).weather.drop(columns="datetime").to_dict("list") == {"event": [0, 1]}
    with pytest.raises(InputError, match="column `mood`"):
        read(content, inputs=("mood",))


def test_weather_that_stations_share_is_kept_once(read):
    same = pd.concat([hours(temp=[1.0, 2.0], holiday=[0, 0]).assign(station=name) for name in "ab"])
    assert read(same).weather.shape == (2, 3)
    own = read(same.assign(temp=[1.0, 2, 3, 4]), stored=True).weather.set_index("site")
    assert own["temp"].dropna().index.tolist() == list("abab") and own["holiday"].dropna().index.tolist() == ["", ""]


@pytest.mark.parametrize("zone", [NEW_YORK, "Asia/Kolkata", "Pacific/Auckland"])
@pytest.mark.parametrize("way", ["unlabelled", "setting", "header", "suffix", "local"])
def test_utc_weather_is_aligned(weather, zone, way):
    local = sunny(zone=zone)
    utc = local.assign(datetime=local["datetime"].dt.tz_convert(None))
    content = {
        "header": utc.rename(columns={"datetime": "time (UTC)"}),
        "suffix": utc.assign(datetime=utc["datetime"].dt.strftime("%Y-%m-%dT%H:%MZ")),
        "local": sunny(),
    }.get(way, utc)
    readings = weather(content, timezone=zone, weather_timezone="UTC" if way == "setting" else None)
    pd.testing.assert_frame_equal(readings.weather, local)
    assert any("read as UTC" in note and "weather_timezone" in note for note in readings.notes) == (way == "unlabelled")


def test_whole_utc_hours_at_half_past(weather):
    found = weather("time,temp\n2024-06-01T03:00Z,1\n2024-06-01T04:00Z,2\n", timezone="Asia/Kolkata").weather
    assert found["datetime"].dt.strftime("%H:%M").tolist() == ["08:00", "09:00"]


def test_hours_off_is_said(weather):
    shifted = sunny().assign(datetime=lambda table: table["datetime"] + pd.Timedelta(hours=9))
    for zone in (None, "Europe/London"):
        [caution] = weather(shifted, timezone=zone).cautions
        assert "hours off" in caution and "weather_timezone" in caution
    with pytest.raises(InputError, match="--timezone"):
        weather(sunny(zone="UTC"))


def test_offset_above_the_header(weather):
    content = (
        "latitude,utc_offset_seconds,timezone\n40.7,-14400,EDT\n\ntime,rain\n2024-01-01T05:00,1\n2024-01-01T06:00,0"
    )
    assert weather(content, timezone=NEW_YORK).weather["datetime"].dt.hour.tolist() == [4, 5]


def test_other_steps_become_hourly_or_daily(weather):
    def every(freq, start="2024-01-01"):
        times = pd.date_range(start, periods=4, freq=freq)
        return pd.DataFrame({"time": times, "temp": [0, 3, 6, 9], "rain": [0, 3, 0, 1]})

    thirds = weather(every("3h")).weather
    assert thirds["temp"][:10].tolist() == list(range(10)) and thirds["precipitation"].sum() == pytest.approx(4)
    assert weather(every("h", "2024-01-01 00:51")).weather["datetime"].dt.hour.tolist() == [1, 2, 3, 4]
    assert weather(every("15min")).weather.iloc[0, 1:].tolist() == [4.5, 4]
    days = weather(every("D")).weather
    assert len(days) == 96 and days["precipitation"].sum() == pytest.approx(4)
    daily = weather(sunny(days=3)[:-20], daily=True).weather
    assert daily["precipitation"].fillna(-1).tolist() == [1, 1, -1]


def test_overlay():
    times = pd.date_range("2024-01-01", periods=3, freq="h", unit="us")
    base = pd.DataFrame({"datetime": times[:2], "temp": [1.0, 2.0]})
    newer = pd.DataFrame({"datetime": times, "temp": [np.nan, 5, 6], "solar": 1.0})
    assert overlay_weather(base, newer).drop(columns="datetime").to_dict("list") == {
        "temp": [1, 5, 6],
        "solar": [1] * 3,
    }
    sites = base.assign(site=pd.Categorical(["a", "a"]))
    found = tables.Weather.validate(overlay_weather(sites, newer))
    assert found.dropna(subset="temp")[["site", "temp"]].to_numpy().tolist() == [["a", 1], ["", 5], ["", 6]]
    assert overlay_weather(newer, sites)["temp"].dropna().tolist() == [1, 5, 2, 6]
    assert overlay_weather(base[["datetime"]][:0], newer).equals(newer)


@pytest.mark.parametrize("mean", [-8, 2, 25])
def test_fahrenheit_against_celsius(mean):
    history, coming = sunny("2024-01-01", 30, mean=mean), sunny("2024-01-31", 7, mean=mean)
    with pytest.raises(InputError, match=r"next.csv, column `temp`.*°F"):
        check_same_units(history, coming.assign(temp=coming["temp"] * 1.8 + 32), "next.csv")
    for spell in (-22, 0, 18):
        check_same_units(history, coming.assign(temp=coming["temp"] + spell), "next.csv")


def test_other_units_and_other_seasons():
    history, coming = sunny("2024-01-01", 30, mean=-10), sunny("2024-01-31", 7, mean=-10)
    check_same_units(history, sunny("2024-07-01", 7, mean=28), "july.csv")
    check_same_units(history.assign(windspeed=15.0), coming.assign(windspeed=7.0), "calm.csv")
    for column, usual, found in (("humidity", 70.0, 0.7), ("windspeed", 18.0, 5.0), ("solar", 1.0, 280.0)):
        with pytest.raises(InputError, match=f"`{column}`"):
            check_same_units(history.assign(**{column: usual}), coming.assign(**{column: found}), "next.csv")


def test_future_keeps_the_rows_and_their_order(write):
    content = (
        "datetime,station,temp,open\n2024-01-02 09:00,b,n/a,yes\n2024-01-02 08:00,007,2,no\n2024-01-02 08:00,007,2,no"
    )
    future = read_future(write(content), InputSettings(timezone=NEW_YORK), False)
    request = tables.Request.validate(future.request)
    assert request["datetime"].dt.hour.tolist() == [9, 8, 8]
    assert request[["station", "closed"]].to_numpy().tolist() == [["b", False], ["007", True], ["007", True]]
    assert tables.Ledger.validate(future.ledger)["old"].tolist() == ["n/a"]


def test_future_of_times_alone(write):
    times = pd.date_range("2024-11-03", periods=25, freq="h", tz=NEW_YORK)
    path = write(pd.DataFrame({"datetime": times.tz_localize(None)}))
    future = read_future(path, InputSettings(timezone=NEW_YORK), False)
    assert future.request["datetime"].tolist() == times.tolist()
    assert tables.Weather.validate(future.weather).empty
    with pytest.raises(InputError, match="the history has days"):
        read_future(path, InputSettings(), True)
    with pytest.raises(InputError, match="the history has hours"):
        read_future(write(sunny()[::24]), InputSettings(), False)


def test_future_row_without_a_time_is_an_error(write):
    content = sunny().to_csv(index=False).replace("2024-06-02 03:00:00", "2024-06-32 03:00:00")
    with pytest.raises(InputError, match="line 29, column `datetime`"):
        read_future(write(content), InputSettings(), False)


def test_plain_table(write):
    table = read_plain(write("Title\nid;size;kind\n007;1,50;a\n\n8;n/a;None\n9;2,25;\nSource: us\n"), InputSettings())
    assert table.cells.to_numpy().tolist() == [["007", "1,50", "a"], ["8", "n/a", "None"], ["9", "2,25", ""]]
    assert table.typed["size"].fillna(0).tolist() == [1.5, 0, 2.25]
    assert table.typed["id"].dtype == np.int64 and table.typed["kind"].isna().tolist() == [False, False, True]
