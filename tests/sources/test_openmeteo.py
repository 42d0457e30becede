"""The client against a loopback server that follows the service's documentation."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.flows import backtest
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import ServiceSettings
from bikecast.schemas.tables import Weather
from bikecast.sources.weather import openmeteo
from bikecast.sources.weather.forecasts import pick_forecasts
from cities import make_city
from commands import QUICK, write_days
from pydantic import SecretStr

NOW = pd.Timestamp("2024-11-20 06:00", tz="UTC")
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
RANGES = {
    "/archive": (pd.Timestamp("1940-01-01", tz="UTC"), NOW.normalize()),
    "/forecast": (NOW.normalize() - 92 * DAY, NOW.normalize() + 15 * DAY),
    "/previous": (pd.Timestamp("2024-01-01", tz="UTC"), NOW.normalize() + 15 * DAY),
}
HANG, CUT = "hang", "cut"
KEY = "s3cret/key+1"


class Handler(BaseHTTPRequestHandler):
    """The temperature is the UTC hour. It rains 2 mm from 14:00 to 15:00 UTC. Wind tells the two services apart.

    In a previous run, the wind is its age in days.
    """

    def do_GET(self):
        url, fake = urlsplit(self.path), self.server.fake
        query = dict(parse_qsl(url.query))
        fake.requests.append((url.path, query))
        faults = fake.faults[url.path]
        fault = faults.pop(0) if faults else None
        if fault == HANG:
            fake.closing.wait()
        if fault in (HANG, CUT):
            return
        status, body = fault or self.answer(url.path, query)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def answer(self, path, query):
        first, last = (pd.Timestamp(query[name], tz="UTC") for name in ("start_date", "end_date"))
        if not RANGES[path][0] <= first <= last <= RANGES[path][1]:
            return refuse(400, "Parameter 'start_date' is out of allowed range")
        assert (query["timezone"], query["timeformat"]) == ("GMT", "unixtime")
        times = pd.date_range(first, last + 23 * HOUR, freq="h")
        values = {
            "temperature_2m": times.hour,
            "precipitation": 2.0 * (times.hour == 15),
            "wind_speed_10m": 10 if path == "/archive" else 20,
        }
        for age in range(1, 8) if path == "/previous" else ():
            values |= {f"{name}_previous_day{age}": values[name] for name in ("temperature_2m", "precipitation")}
            values[f"wind_speed_10m_previous_day{age}"] = age
        table = pd.DataFrame({name: values.get(name, 1) for name in query["hourly"].split(",")}, times, dtype=object)
        if path == "/archive":
            table.loc[times >= self.server.fake.archive_end] = None
        return 200, {"hourly": {"time": times.as_unit("s").asi8.tolist(), **table.to_dict("list")}}

    def log_message(self, *_):
        pass


def refuse(status, reason):
    return status, {"error": True, "reason": reason}


@pytest.fixture
def fake(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    base = f"http://127.0.0.1:{server.server_port}"
    server.fake = fake = SimpleNamespace(
        requests=[],
        waits=[],
        faults={path: [] for path in RANGES},
        archive_end=NOW.normalize() - 5 * DAY,
        closing=threading.Event(),
        settings=ServiceSettings(
            latitude=40.7, longitude=-74, weather_archive_url=f"{base}/archive", weather_forecast_url=f"{base}/forecast"
        ),
    )
    fake.settings = fake.settings.model_copy(update={"weather_previous_runs_url": f"{base}/previous"})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(openmeteo._ask.retry, "sleep", fake.waits.append)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield fake
    fake.closing.set()
    server.shutdown()
    server.server_close()


def fetch(fake, start="2024-11-20", end="2024-11-27", zone="America/New_York", daily=False, known=None, **changes):
    fake.requests.clear()
    span = pd.Timestamp(start, tz=zone), pd.Timestamp(end, tz=zone)
    fetched = openmeteo.fetch_weather(fake.settings.model_copy(update=changes), *span, daily, known, now=NOW)
    for table in (fetched.weather, fetched.settled):
        Weather.validate(table)
    return fetched


def list_spans(fake):
    return [(path, query["start_date"], query["end_date"]) for path, query in fake.requests]


def test_past_and_coming_hours_join_across_a_clock_change(fake):
    fetched = fetch(fake, "2024-11-01")
    weather = fetched.weather
    utc = weather["datetime"].dt.tz_convert("UTC")
    assert fetched.complete
    assert str(weather["datetime"].dt.tz) == "America/New_York"
    assert len(weather) == 26 * 24 + 1
    assert weather.notna().all(axis=None)
    assert (weather["temp"] == utc.dt.hour).all()
    assert list_spans(fake) == [("/archive", "2024-11-01", "2024-11-13"), ("/forecast", "2024-11-14", "2024-11-27")]
    assert fetched.settled["datetime"].max() == pd.Timestamp("2024-11-13 23:00", tz="UTC")
    assert "Open-Meteo.com" in fetched.notes[0]


def test_the_days_of_the_forecast_service_are_told_from_the_archives(fake):
    assert fetch(fake, "2024-11-01").forecast_start == pd.Timestamp("2024-11-14", tz="UTC")
    assert fetch(fake, "2024-11-01", "2024-11-05").forecast_start is None


def test_rain_belongs_to_the_hour_in_which_it_fell(fake):
    weather = fetch(fake, zone="UTC").weather
    assert weather["precipitation"].tolist() == [2.0 * (hour == 14) for hour in range(24)] * 7


@pytest.mark.parametrize(
    ("zone", "rain", "noon"), [("Asia/Kolkata", {19: 1, 20: 1}, 6.5), ("Asia/Kathmandu", {19: 0.5, 20: 1.5}, 6.25)]
)
def test_an_offset_of_part_of_an_hour_shares_out_the_rain(fake, zone, rain, noon):
    weather = fetch(fake, end="2024-11-21", zone=zone).weather
    assert weather["precipitation"].tolist() == [rain.get(hour, 0) for hour in range(24)]
    assert weather["temp"][12] == noon


def test_days_are_local_with_totals_and_means(fake):
    weather = fetch(fake, "2024-11-02", "2024-11-05", daily=True).weather
    assert list(weather["datetime"]) == list(pd.date_range("2024-11-02", periods=3, tz="America/New_York"))
    assert weather["precipitation"].tolist() == [2, 2, 2]
    assert weather["snowfall"].tolist() == [24, 25, 24]
    assert weather["temp"][0] == 11.5


def test_only_what_is_not_settled_is_asked_for_again(fake, tmp_path):
    first = fetch(fake, "2022-06-01")
    assert len(fake.requests) == 4
    first.settled.to_parquet(tmp_path / "cache.parquet")
    known = pd.read_parquet(tmp_path / "cache.parquet")
    again = fetch(fake, "2022-06-01", known=known)
    assert list_spans(fake) == [("/forecast", "2024-11-14", "2024-11-27")]
    pd.testing.assert_frame_equal(again.weather, first.weather)
    earlier = fetch(fake, "2022-05-30", "2022-07-01", zone="UTC", daily=True, known=known)
    assert list_spans(fake) == [("/archive", "2022-05-30", "2022-05-31")]
    assert len(earlier.settled) == len(known) + 48


def test_nulls_of_a_late_archive_come_from_the_forecast_and_are_not_kept(fake):
    fake.archive_end = pd.Timestamp("2024-11-10 12:00", tz="UTC")
    fetched = fetch(fake, "2024-11-08", "2024-11-12", zone="UTC")
    assert fetched.weather["windspeed"].tolist() == [10] * 60 + [20] * 36
    assert fetched.settled["datetime"].max() == pd.Timestamp("2024-11-09 23:00", tz="UTC")


@pytest.mark.parametrize("daily", [False, True])
def test_steps_beyond_the_range_are_left_out_with_a_note(fake, daily):
    fetched = fetch(fake, end="2025-01-01", daily=daily)
    assert fetched.complete
    assert str(fetched.weather["datetime"].max().date()) == ("2024-12-03" if daily else "2024-12-04")
    assert "no weather for" in fetched.notes[-1]
    for start, end in [("2030-01-01", "2030-01-05"), ("1930-01-01", "1930-01-05"), ("2024-01-01", "2024-01-01")]:
        assert fetch(fake, start, end, daily=daily).weather.empty
        assert not fake.requests


@pytest.mark.parametrize(
    "fault",
    [
        (502, "<html>Bad gateway</html>"),
        refuse(429, "Too many concurrent requests"),
        (200, '{"hourly": {"time": [17'),
        (200, {"hourly": {"time": [0]}}),
        (200, []),
        CUT,
    ],
)
def test_a_passing_fault_is_tried_again_with_back_off(fake, fault):
    fake.faults["/forecast"] = [fault, fault]
    fetched = fetch(fake)
    assert (fetched.complete, len(fetched.weather), fake.waits) == (True, 168, [1, 4])


def test_the_limit_of_a_minute_is_waited_for(fake):
    fake.faults["/forecast"] = [refuse(429, "Minutely API request limit exceeded. Please try again in one minute.")]
    assert fetch(fake).complete
    assert fake.waits == [61]


@pytest.mark.parametrize(
    "fault", [refuse(400, "Cannot initialize variable"), refuse(429, "Daily API request limit exceeded.")]
)
def test_a_refusal_is_not_tried_again(fake, fault):
    fake.faults["/forecast"] = [fault]
    fetched = fetch(fake)
    assert (fetched.complete, len(fetched.weather), len(fake.requests)) == (False, 0, 1)
    assert fault[1]["reason"] in fetched.notes[1]


def test_a_service_that_hangs_leaves_the_cached_past(fake, monkeypatch):
    known = fetch(fake, "2024-11-01").settled
    monkeypatch.setattr(openmeteo, "TIMEOUT", httpx.Timeout(10, read=0.02))
    fake.faults["/forecast"] = [HANG] * 4
    fetched = fetch(fake, "2024-11-01", known=known)
    assert not fetched.complete
    assert "ReadTimeout" in fetched.notes[1]
    assert fetched.weather["datetime"].max() == known["datetime"].max()
    pd.testing.assert_frame_equal(fetched.settled, known)


def test_an_archive_that_fails_midway_keeps_the_newest_year(fake):
    fake.faults["/archive"] = [None, *[(503, "")] * 4]
    fetched = fetch(fake, "2020-01-01")
    assert not fetched.complete
    assert len(fetched.settled) == 366 * 24
    assert len(fake.requests) == 6
    assert np.isfinite(fetched.weather["temp"].tail(168)).all()


def test_the_key_is_sent_and_never_shown(fake, caplog):
    fake.faults["/forecast"] = [refuse(400, f"The key {KEY} is invalid")]
    with caplog.at_level(logging.DEBUG):
        fetched = fetch(fake, "2024-11-01", weather_api_key=SecretStr(KEY))
    assert {query["apikey"] for _, query in fake.requests} == {KEY}
    assert "apikey=***" in caplog.text
    assert "s3cret" not in caplog.text + repr(fetched)


def fetch_previous(fake, start="2024-06-03", daily=False, known=None):
    fake.requests.clear()
    origin = pd.Timestamp(start, tz="America/New_York")
    return origin, openmeteo.fetch_previous_runs(fake.settings, origin, origin + 8 * DAY, daily, known)


@pytest.mark.parametrize("daily", [False, True])
def test_each_day_after_an_origin_takes_the_newest_previous_run_before_it(fake, daily):
    origin, fetched = fetch_previous(fake, daily=daily)
    week = pick_forecasts(fetched.weather, origin)
    assert week["windspeed"].tolist() == np.arange(1, 8).repeat(1 if daily else 24).tolist()
    assert (week["datetime"] - pd.to_timedelta(week["weather_lead"], "D")).dt.round("s").max() == origin
    assert week.loc[week["precipitation"] > 0, "datetime"].dt.hour.tolist() == [0 if daily else 10] * 7


def test_previous_runs_are_asked_for_once_and_not_before_they_begin(fake):
    _, first = fetch_previous(fake)
    assert list_spans(fake) == [("/previous", "2024-06-03", "2024-06-11")]
    _, again = fetch_previous(fake, known=Weather.validate(first.settled))
    pd.testing.assert_frame_equal(again.weather, first.weather)
    assert not fake.requests
    _, early = fetch_previous(fake, "2023-06-05")
    assert (early.complete, len(early.weather), fake.requests) == (True, 0, [])
    assert "begin in 2024" in early.notes[-1]


def test_a_backtest_takes_previous_runs_only_when_asked_and_their_failure_is_a_finding(fake, api):
    path, settings = write_days(make_city(42, start="2024-05-06"), 42), fake.settings.model_dump(exclude_none=True)
    settings |= {"timezone": "America/New_York", "origins": 2, **QUICK}
    plain = backtest(path, **settings)
    assert {path for path, _ in fake.requests} == {"/archive"}
    assert "weather_forecasts" not in plain.outputs

    fake.faults["/previous"] = [refuse(400, "Cannot initialize variable")]
    [finding] = backtest(path, previous_runs=True, **settings).findings
    assert (finding.kind, "past forecasts" in finding.seen) == ("weather_service", True)

    record = backtest(path, previous_runs=True, **settings)
    assert not record.findings
    assert pd.read_parquet(record.outputs["weather_forecasts"])["windspeed"].max() == 7
    fake.requests.clear()
    assert backtest(path, previous_runs=True, **settings).metrics == record.metrics
    assert not fake.requests
    in_memory = Forecaster(**settings).backtest(path, previous_runs=True)
    assert in_memory["count"].tolist() == pd.read_parquet(record.outputs["backtest"])["count"].tolist()


def test_a_key_chooses_the_paid_hosts():
    paid = ServiceSettings(weather_api_key=SecretStr(KEY))
    assert openmeteo.locate_service(paid, "weather_archive_url").host == "customer-archive-api.open-meteo.com"
    previous_runs = openmeteo.locate_service(paid, "weather_previous_runs_url")
    assert previous_runs.host == "customer-previous-runs-api.open-meteo.com"
    assert openmeteo.locate_service(ServiceSettings(), "weather_forecast_url").host == "api.open-meteo.com"


@pytest.mark.parametrize(
    ("host", "asked"),
    [
        ("api.open-meteo.com", "customer-api.open-meteo.com"),
        ("historical-forecast-api.open-meteo.com", "customer-historical-forecast-api.open-meteo.com"),
        ("previous-runs-api.open-meteo.com", "customer-previous-runs-api.open-meteo.com"),
        ("customer-api.open-meteo.com", "customer-api.open-meteo.com"),
        ("api.open-meteo.com.example.org", "api.open-meteo.com.example.org"),
    ],
)
def test_each_free_host_has_its_paid_twin(host, asked):
    paid = ServiceSettings(weather_api_key=SecretStr(KEY), weather_archive_url=f"https://{host}/v1/forecast")
    assert openmeteo.locate_service(paid, "weather_archive_url") == f"https://{asked}/v1/forecast"


@pytest.mark.parametrize(
    ("changes", "named"),
    [({"zone": None}, "--timezone"), ({"longitude": None}, "longitude"), ({"weather_archive_url": "x"}, "archive_url")],
)
def test_bad_settings_are_named(fake, changes, named):
    with pytest.raises(InputError, match=named):
        fetch(fake, **changes)
    assert not fake.requests
