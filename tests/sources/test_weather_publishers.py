"""Weather as its publishers give it, laid over a history: in the right units, at the right hour, and none invented."""

import io
import tarfile

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas import tables
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.schemas.times import measure_span
from bikecast.sources.weather.files import Readings
from bikecast.sources.weather.layers import gather_weather
from following import follow, follow_question

DAYS = pd.date_range("2023-01-01", periods=60)
HOURS = pd.date_range("2023-07-03", periods=7 * 24, freq="h")
DAY_TEMP = (6 + 5 * np.sin(np.arange(len(DAYS)))).round(1)
DAY_RAIN = np.resize([12.7, 0, 0, 3.3, 0, 0.8], len(DAYS))
HOUR_TEMP = (18 + 5 * np.cos((HOURS.hour.to_numpy() - 15) * np.pi / 12)).round(1)
HOUR_RAIN = (HOURS.hour == 9) * 1.5


@pytest.fixture
def gather(read, write):
    """The weather, by time, of a history without stations that has counts at `times`."""

    def gather(content, times, name="weather.csv", **options):
        counts = pd.DataFrame({"datetime": times, "count": np.random.default_rng(0).poisson(20, len(times))})
        history = read(counts, timezone=options.get("timezone"))
        own, span = (
            Readings(history.weather, history.ledger, history.quarantine),
            measure_span(history.counts["datetime"]),
        )
        files = [write(content, name)]
        weather = gather_weather(
            own, span, InputSettings(**options), None, history.stations, files=files
        ).history.weather
        return tables.Weather.validate(weather).set_index("datetime")

    return gather


def assert_close(found, expected, within=1e-6):
    np.testing.assert_allclose(found, expected, atol=within)


def to_fahrenheit(celsius):
    return celsius * 1.8 + 32


def test_two_sites_are_averaged_for_counts_without_stations(gather):
    sites = {"USC1": DAY_RAIN, "USC2": DAY_RAIN + 1.2}
    table = pd.concat(
        pd.DataFrame({"STATION": site, "DATE": DAYS, "PRCP": rain.round(1)}) for site, rain in sites.items()
    )
    assert_close(follow(gather, table, DAYS)["precipitation"], DAY_RAIN + 0.6)


def test_knmis_rh_is_rain_in_tenths_and_not_humidity(gather):
    rows = [
        f"  260,{day:%Y%m%d},   50,{temp * 10:5.0f},{rain * 10:5.0f},   80\n"
        for day, temp, rain in zip(DAYS, DAY_TEMP - 4, DAY_RAIN, strict=True)
    ]
    weather = gather("# STN,YYYYMMDD,   FG,   TG,   RH,   UG\n" + "".join(rows), DAYS, "etmgeg.txt")
    assert_close(weather["precipitation"], DAY_RAIN)
    assert_close(weather["temp"], DAY_TEMP - 4)
    assert_close(weather["humidity"], 80)
    assert_close(weather["windspeed"], 18)


def test_noaas_fahrenheit_comes_with_inches_and_miles(gather):
    columns = {"AWND": 10.1, "PRCP": (DAY_RAIN / 25.4).round(2), "TAVG": to_fahrenheit(DAY_TEMP).round().astype(int)}
    weather = follow(gather, pd.DataFrame({"STATION": "USW1", "DATE": DAYS, **columns}), DAYS)
    assert_close(weather["precipitation"], DAY_RAIN, 0.13)
    assert_close(weather["temp"], DAY_TEMP, 0.3)
    assert_close(weather["windspeed"], 16.25, 0.01)


def test_visual_crossings_fahrenheit_comes_with_inches_and_miles(gather):
    temp = to_fahrenheit(HOUR_TEMP).round(1)
    columns = {"temp": temp, "feelslike": temp, "precip": (HOUR_RAIN / 25.4).round(3), "precipprob": 0, "windspeed": 10}
    weather = follow(gather, pd.DataFrame({"name": "Hoboken", "datetime": HOURS, **columns}), HOURS)
    assert_close(weather["precipitation"], HOUR_RAIN, 0.02)
    assert_close(weather["temp"], HOUR_TEMP, 0.03)
    assert_close(weather["windspeed"], 16.09, 0.01)


def test_fahrenheit_under_plain_headers_puts_rain_and_wind_in_doubt_too(gather):
    columns = {"temp": to_fahrenheit(HOUR_TEMP), "precipitation": (HOUR_RAIN / 25.4).round(3), "windspeed": 10}
    weather = follow_question(gather, pd.DataFrame({"datetime": HOURS, **columns}), HOURS)
    assert_close(weather["precipitation"], HOUR_RAIN, 0.02)
    assert_close(weather["temp"], HOUR_TEMP)
    assert_close(weather["windspeed"], 16.09, 0.01)


def test_noaas_tenths_are_not_taken_for_kelvin(gather):
    temp = DAY_TEMP / 2 + 25
    columns = {"PRCP": (DAY_RAIN * 10).round(), "TAVG": (temp * 10).round()}
    weather = gather(pd.DataFrame({"STATION": "USW1", "DATE": DAYS, **columns}), DAYS)
    assert_close(weather["precipitation"], DAY_RAIN)
    assert_close(weather["temp"], temp, 0.051)


@pytest.mark.parametrize("site", [{"STATION": "USC1"}, {}], ids=["NOAA", "plain"])
def test_a_days_highest_and_lowest_temperature_give_its_mean(gather, site):
    table = pd.DataFrame({**site, "DATE": DAYS, "TMAX": (DAY_TEMP + 4).round(1), "TMIN": (DAY_TEMP - 4).round(1)})
    assert_close(gather(table, DAYS)["temp"], DAY_TEMP)


def test_openweathers_blank_is_dry_and_its_wind_is_in_metres_a_second(gather):
    table = pd.DataFrame(
        {
            "dt": HOURS.as_unit("s").astype(int),
            "dt_iso": HOURS.strftime("%Y-%m-%d %H:%M:%S +0000 UTC"),
            "timezone": 0,
            "city_name": "Reykjavik",
            "temp": HOUR_TEMP,
            "wind_speed": 2.5,
            "rain_1h": np.where(HOUR_RAIN, HOUR_RAIN, np.nan),
            "snow_1h": np.nan,
        }
    )
    weather = gather(table, HOURS, timezone="UTC")
    assert_close(weather["precipitation"][:-1], HOUR_RAIN[1:])  # A row has the rain of the hour before it.
    assert_close(weather["windspeed"], 9)


def test_meteostats_depth_of_snow_is_no_snowfall(gather):
    columns = {"temp": HOUR_TEMP - 25, "rhum": 80, "prcp": 0.0, "snow": 120.0, "wdir": 200, "wspd": 12.5, "coco": 2}
    weather = gather(pd.DataFrame({"time": HOURS, **columns}), HOURS)
    assert "snowfall" not in weather
    assert_close(weather["temp"], HOUR_TEMP - 25)


def write_open_meteo(*blocks):
    place = (
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n64.1,-21.9,20.0,0,GMT,GMT\n"
    )
    return "\n".join([place, *(pd.DataFrame(block).to_csv(index=False) for block in blocks)])


def test_open_meteos_daily_table_stays_out_of_its_hours_and_rain_is_put_in_the_hour_it_fell(gather):
    hourly = {
        "time": HOURS.strftime("%Y-%m-%dT%H:%M"),
        "temperature_2m (°C)": HOUR_TEMP,
        "precipitation (mm)": HOUR_RAIN,
    }
    daily = {"time": HOURS[::24], "temperature_2m_max (°C)": 23.0, "precipitation_sum (mm)": 1.5}
    weather = gather(write_open_meteo(hourly, daily), HOURS, timezone="UTC")
    assert_close(weather["temp"], HOUR_TEMP)
    assert_close(weather["precipitation"][:-1], HOUR_RAIN[1:])


def test_open_meteos_rain_and_showers_are_added_up(gather):
    showers = HOURS.hour.isin([9, 16]) * 0.4
    hourly = {"time": HOURS.strftime("%Y-%m-%dT%H:%M"), "rain (mm)": HOUR_RAIN, "showers (mm)": showers}
    weather = gather(write_open_meteo(hourly), HOURS, timezone="UTC")
    assert_close(weather["precipitation"].iloc[: len(HOURS) - 1], (HOUR_RAIN + showers)[1:])


@pytest.mark.parametrize("flag", [{"Temp Flag": ""}, {}], ids=["Environment Canada", "plain"])
def test_standard_time_in_the_title_rows_moves_summer_readings_an_hour_on(gather, flag):
    title = '"Station Name","LAKESIDE"\n"All times are specified in Local Standard Time (LST)."\n\n'
    table = pd.DataFrame({"Date/Time": HOURS, "Temp (°C)": HOUR_TEMP, **flag, "Rel Hum (%)": 60})
    weather = gather(title + table.to_csv(index=False), HOURS, timezone="America/Toronto")
    assert weather.loc["2023-07-03 09:00", "temp"] == HOUR_TEMP[8]


def test_a_tar_archive_is_refused_and_not_read_as_one_table(gather):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, columns in {"a.csv": {"temp": HOUR_TEMP}, "b.csv": {"humidity": 55}}.items():
            member, text = tarfile.TarInfo(name), pd.DataFrame({"time": HOURS, **columns}).to_csv(index=False).encode()
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    with pytest.raises(InputError, match="Unpack it"):
        gather(packed.getvalue(), HOURS, "weather.tar.gz")


@pytest.mark.parametrize("date", ["%Y-%m-%d", "%d-%b-%y"])
def test_a_record_of_over_fifty_years_gives_the_days_of_the_history(gather, date):
    earlier = pd.date_range("1958-01-01", "2022-12-01", freq="MS")
    table = pd.DataFrame({"date": earlier.append(DAYS).strftime(date), "rain": [*[2.5] * len(earlier), *DAY_RAIN]})
    assert_close(gather(table, DAYS).loc["2023-01-01":, "precipitation"], DAY_RAIN)


def test_the_repeated_autumn_hour_keeps_both_readings_beside_a_duplicate_row(gather):
    times = pd.date_range("2021-10-28", periods=7 * 24, freq="h", tz="Europe/Berlin").tz_localize(None)
    second = np.flatnonzero(times.duplicated())[0]
    table = pd.DataFrame({"time": times, "temp": HOUR_TEMP - 10, "prcp": 0.0})
    table.loc[[second - 1, second], "prcp"] = [1.0, 2.0]
    weather = gather(pd.concat([table, table.loc[[second + 1]]]).sort_index(), times, timezone="Europe/Berlin")
    assert weather["precipitation"].tolist() == table["prcp"].tolist()


@pytest.mark.parametrize("times", [DAYS, HOURS], ids=["by the day", "by the hour"])
def test_an_input_that_lists_only_its_own_days_is_zero_on_the_others(gather, times):
    festivals = times[0] + pd.to_timedelta([1, 4, 5], "D")
    weather = gather(pd.DataFrame({"date": festivals, "festival": 1}), times, inputs=("festival",))
    assert weather["festival"].reindex(times).tolist() == times.normalize().isin(festivals).tolist()


@pytest.mark.parametrize(("title", "hour"), [("date: Date and Time (utc)", 10), ("Made on 2023-08-01 06:00 UTC", 9)])
def test_utc_in_a_title_row_is_the_zone_unless_it_dates_the_file(gather, title, hour):
    table = pd.DataFrame({"date": HOURS, "rain": HOUR_RAIN, "temp": HOUR_TEMP})
    weather = gather(f"Station: Airport\n{title}\n\n{table.to_csv(index=False)}", HOURS, timezone="Europe/Dublin")
    assert set(weather.index[weather["precipitation"] > 0].hour) == {hour}


def test_hours_that_name_utc_in_their_own_column_are_read_and_wind_without_a_unit_is_not_guessed(gather):
    table = {"Data": HOURS.strftime("%Y/%m/%d"), "Hora": HOURS.strftime("%H%M UTC"), "TT": HOUR_TEMP, "FF": 3.5}
    weather = follow_question(gather, pd.DataFrame(table), HOURS, timezone="America/Sao_Paulo")
    assert_close(weather.loc["2023-07-04 12:00", "temp"], HOUR_TEMP[15])
    assert "windspeed" not in weather


def test_a_column_that_says_utc_in_each_row_is_the_zone(gather):
    table = pd.DataFrame({"time": HOURS, "Aikavyöhyke": "UTC", "Ilman lämpötila (degC)": HOUR_TEMP})
    weather = follow(gather, table, HOURS, timezone="Europe/Helsinki")
    assert_close(weather.loc["2023-07-04 18:00", "temp"], HOUR_TEMP[15])
