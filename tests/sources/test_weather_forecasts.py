"""Weather as a forecast: reading `issued`, which forecast an hour takes, and its lead."""

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.schemas.tables import Stations, Weather, empty
from bikecast.schemas.times import DAY, HOUR, measure_span
from bikecast.sources.weather.files import Readings, read_future, read_weather
from bikecast.sources.weather.layers import gather_weather, read_forecasts
from bikecast.sources.weather.openmeteo import Fetched

BERLIN = "Europe/Berlin"
START = pd.Timestamp("2024-05-01")
END = START + 4 * DAY  # Of the counts.
SPAN = measure_span(pd.Series([START, END - HOUR]))
LONG_AFTER = pd.Timestamp("2030-01-01")


def days(first, length, temp, issued=None, **columns):
    """Hourly weather from the day `first`, counted from START."""
    times = pd.date_range(START + first * DAY, periods=24 * length, freq="h", unit="us")
    table = pd.DataFrame({"datetime": times, "temp": float(temp), **columns})
    return table if issued is None else table.assign(issued=START + issued * DAY)


@pytest.fixture
def gather(write):
    def gather(own=None, files=(), future=None, today=LONG_AFTER, stations=(), **sources):
        own = Readings(days(0, 4, 10) if own is None else own, pd.DataFrame(), pd.DataFrame())
        paths = [write(table, f"{place}.csv") for place, table in enumerate(files)]
        listed, future = pd.DataFrame({"station": stations}), None if future is None else write(future)
        gathered = gather_weather(
            own, SPAN, InputSettings(), None, listed, files=paths, future=future, today=today, **sources
        )
        return Weather.validate(gathered.with_future.weather)

    return gather


def by_day(weather, name="temp"):
    """Each day's first value, with -1 for none."""
    return weather.loc[weather["datetime"].dt.hour == 0, name].fillna(-1).tolist()


@pytest.mark.parametrize("source", ["files", "future"])
def test_each_hour_takes_the_newest_forecast_that_was_issued_by_the_start(gather, source):
    table = pd.concat([days(4, 4, 13, issued=4.25), days(4, 2, 12, issued=4), days(2, 5, 11, issued=2)])
    weather = gather(**{source: [table] if source == "files" else table})
    assert by_day(weather) == [10, 10, 10, 10, 12, 12, 11]
    assert by_day(weather, "weather_lead") == [-1, -1, -1, -1, 0, 1, 4]


def test_an_origin_moves_the_start_and_its_forecasts_replace_what_was_observed_later(gather):
    files, own = [days(1, 3, 11, issued=1), days(3, 3, 12, issued=3)], days(0, 4, 10, humidity=50.0)
    weather = gather(own, files, origin=START + 2 * DAY)
    assert (by_day(weather), by_day(weather, "humidity")) == ([10, 10, 11, 11], [50, 50, -1, -1])


def test_past_hours_without_an_observation_take_the_shortest_lead(gather):
    weather = gather(days(0, 1, 10), [pd.concat([days(day, 3, 11 + day, issued=day) for day in range(3)])])
    assert (by_day(weather), by_day(weather, "weather_lead")) == ([10, 12, 13, 13, 13], [-1, 0, 0, 1, 2])


def test_an_observed_file_wins_over_forecasts_for_the_past_alone(gather):
    weather = gather(files=[days(0, 6, 11, issued=0), days(2, 4, 12)])
    assert by_day(weather) == [10, 10, 12, 12, 11, 11]


def test_a_reading_that_the_newest_forecast_lacks_comes_from_the_one_before(gather):
    weather = gather(files=[days(4, 1, 11, issued=3, humidity=70.0), days(4, 1, 12, issued=4)])
    assert weather.iloc[-1][["temp", "humidity"]].tolist() == [12, 70]


def test_weather_without_an_issue_is_a_forecast_only_from_today_on(gather):
    assert "weather_lead" not in gather(future=days(4, 3, 11))
    for sources in ({"future": days(4, 3, 11)}, {"files": [days(4, 3, 11)]}, {"own": days(0, 7, 11)}):
        assert by_day(gather(today=START + 5 * DAY, **sources), "weather_lead") == [-1] * 5 + [0, 1]


def test_the_forecast_services_hours_are_forecasts_unless_they_have_counts(gather):
    fetched = Fetched(days(0, 8, 11), days(0, 0, 0), (), True, forecast_start=START + 2 * DAY)
    assert by_day(gather(fetched=fetched, today=START + 6 * DAY), "weather_lead") == [-1] * 4 + [0, 0, 0, 1]


def test_stored_weather_keeps_its_lead_until_an_observation_replaces_it(gather):
    stored = gather(files=[days(4, 3, 11)], today=END)
    assert by_day(gather(kept=stored, today=END + 2 * DAY), "weather_lead")[4:] == [0, 1, 2]
    assert by_day(gather(stored, [days(4, 2, 12)]), "weather_lead")[4:] == [-1, -1, 2]
    assert "weather_lead" not in gather(stored, [days(4, 3, 12)])
    only_calendar = days(4, 3, 0, holiday=0).drop(columns="temp")
    assert by_day(gather(stored, future=only_calendar), "weather_lead")[4:] == [0, 1, 2]


def test_a_stored_forecast_is_not_used_before_its_issue(gather):
    stored = gather(files=[days(4, 2, 11, issued=3), days(5, 2, 12, issued=4)])
    assert by_day(gather(stored, origin=START + 3 * DAY))[4:] == [11, -1, -1]


def test_stations_keep_their_own_forecasts_and_other_sites_are_averaged(gather):
    table = pd.concat([days(4, 1, temp, issued=3, station=name) for name, temp in (("A", 11), ("B", 13))])
    own = gather(files=[table], stations=["A", "B"]).tail(2)
    assert own[["site", "temp"]].to_numpy().tolist() == [["A", 11], ["B", 13]]
    assert by_day(gather(files=[table]))[4:] == [12]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("issued,time,temp\n2024-03-29 07:00,2024-04-02 10:00,9", {}),
        ("Issue time,time,temp\n2024-03-29T06:00Z,2024-04-02 10:00,9", {}),
        ("issued_at,time,temp\n1711692000,2024-04-02T10:00+02:00,9", {}),
        ("issued (UTC),time,temp\n2024-03-29 06:00,2024-04-02 10:00,9", {}),
        ("issued,time (UTC),temp\n2024-03-29 06:00,2024-04-02 08:00,9", {}),
        ("issued,time,temp\n2024-03-29 02:00,2024-04-02 04:00,9", {"weather_timezone": "America/New_York"}),
        ("run;time;temp\n29.03.2024 07:00;02.04.2024 10:00;9", {"columns": {"issued": "run"}}),
    ],
)
def test_the_issue_is_read_as_any_time(write, content, options):
    [row] = read_weather(
        [write(content + "\n")], InputSettings(timezone=BERLIN, **options), False
    ).forecasts.itertuples()
    assert (row.issued, row.datetime) == tuple(
        pd.to_datetime(["2024-03-29 07:00", "2024-04-02 10:00"]).tz_localize(BERLIN)
    )


def test_each_forecast_is_brought_to_the_historys_step_on_its_own(write):
    path = write(pd.concat([days(4, 2, 11, 3, precipitation=0.5), days(4, 2, 12, 4, precipitation=0.25)])[::3])
    found = read_weather([path], InputSettings(), True).forecasts
    assert found.groupby("issued")["temp"].agg(list).tolist() == [[11, 11], [12, 12]]
    assert found.groupby("issued")["precipitation"].sum().tolist() == pytest.approx([8, 4], rel=0.05)


def test_an_archive_of_fixed_leads_stays_hourly(write):
    table = pd.concat([days(4, 3, lead).assign(issued=lambda t, n=lead: t["datetime"] - n * DAY) for lead in (1, 2)])
    assert len(read_weather([write(table)], InputSettings(), False).forecasts) == len(table)


def test_a_future_file_asks_for_each_hour_once(write):
    path = write(pd.concat([days(4, 2, 11, issued=3), days(5, 2, 12, issued=4)]))
    assert read_future(path, InputSettings(), False).request["datetime"].tolist() == days(4, 3, 0)["datetime"].tolist()


def test_a_row_without_an_issue_is_set_aside_and_many_are_refused(write):
    table = days(4, 2, 11, issued=3)
    found = read_weather([write(table.assign(issued=table["issued"][1:]))], InputSettings(), False)
    assert (len(found.forecasts), found.quarantine["reason"].tolist()) == (47, ["issued: not a date and time"])
    with pytest.raises(InputError, match="Observed weather needs a file without"):
        read_weather([write(table.assign(issued=table["issued"][24:]))], InputSettings(), False)


def test_an_issue_in_utc_needs_the_systems_zone(write):
    with pytest.raises(InputError, match="--timezone"):
        read_weather([write("issued,time,temp\n2024-03-29T06:00Z,2024-04-02 10:00,9\n")], InputSettings(), False)


@pytest.mark.parametrize(("table", "named"), [(days(4, 4, 11), "`issued`"), (days(4, 4, 52, issued=3), "°F")])
def test_a_backtest_refuses_forecasts_without_an_issue_or_in_other_units(write, table, named):
    observed = days(0, 4, 10).assign(temp=10 + np.arange(96) % 3.0)
    with pytest.raises(InputError, match=named):
        read_forecasts([write(table)], observed, SPAN, InputSettings(), None, empty(Stations))
