"""Past and coming weather from Open-Meteo. docs/weather-service.md has the service's rules that this follows.

Whole days are asked for in UTC. Given a zone, the service applies one offset to the whole range, clock changes or not,
and relabels its hours for +05:30 without moving them.
"""

import logging
import re
from dataclasses import dataclass

import httpx
import numpy as np
import pandas as pd
from tenacity import RetryCallState, retry, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from ...schemas.errors import InputError, ServiceError
from ...schemas.findings import Finding
from ...schemas.settings import ServiceSettings
from ...schemas.times import DAY, HOUR, localize, midnight, steps

VARIABLES = {
    "temp": "temperature_2m",
    "atemp": "apparent_temperature",
    "dewpoint": "dew_point_2m",
    "humidity": "relative_humidity_2m",
    "cloudcover": "cloud_cover",
    "windspeed": "wind_speed_10m",
    "precipitation": "precipitation",
    "snowfall": "snowfall",
}
# `_previous_dayN` is from the newest run of the weather model that started at least N days before the hour.
PREVIOUS_DAYS = range(1, 8)
PREVIOUS_VARIABLES = {f"{own}_{n}": f"{name}_previous_day{n}" for n in PREVIOUS_DAYS for own, name in VARIABLES.items()}
TOTALS = ("precipitation", "snowfall")  # The service stamps these with the end of their hour; the rest are instants.
ESSENTIAL = ["temp", "precipitation"]  # A day that lacks an hour of either is asked for again.
UNITS = {"temperature_unit": "celsius", "wind_speed_unit": "kmh", "precipitation_unit": "mm"}  # Snow is then in cm.
# Such as `api`, `archive-api` and `historical-forecast-api`. Each has a twin for paid plans, with `customer-` in front.
FREE_HOST = re.compile(r"(?!customer-)([a-z-]+-)?api\.open-meteo\.com")
CREDIT = "Weather data by Open-Meteo.com (https://open-meteo.com/), CC BY 4.0"

ARCHIVE_START = pd.Timestamp("1940-01-01", tz="UTC")
PREVIOUS_RUNS_START = pd.Timestamp("2024-01-01", tz="UTC")  # Before, only a few models and readings were kept.
SETTLED_AFTER_DAYS = 7  # The reanalysis is added daily, five days late.
FORECAST_PAST_DAYS = 90  # The forecast service refuses dates over three months back.
FORECAST_DAYS_AHEAD = 14  # It allows 15, by its own clock, and refuses the whole request for one day more.
DAYS_A_REQUEST = 366  # About 26 of the 600 calls a minute that are free, and little to lose if it fails.

TIMEOUT = httpx.Timeout(30, connect=10)  # Seconds.
BACK_OFF_SECONDS = (1, 4, 15)  # Before each further try.
MINUTE_LIMIT_SECONDS = 61  # The limit of a minute is worth waiting for; those of an hour and a day are not.
MAX_REASON_CHARACTERS = 200


@dataclass(frozen=True)
class Fetched:
    weather: pd.DataFrame  # Weather, with a row for each step that has a reading.
    settled: pd.DataFrame  # Weather that will not change, in UTC hours as the service stamps them: the next `known`.
    notes: tuple[str, ...]
    complete: bool  # Whether every request was answered. Steps beyond the service's range do not count against it.
    forecast_start: pd.Timestamp | None = None  # Of the first day that came from the forecast service.

    @property
    def findings(self) -> tuple[Finding, ...]:
        failure = Finding(
            id="weather_service",
            kind="weather_service",
            seen="The weather service did not give all the weather that was asked for.",
            done="The history's own weather is used where it has some, and typical weather elsewhere.",
            mend="`bikecast logs --task weather` has the service's reason. The next run asks again.",
        )
        if "issued" in self.weather:
            done = "The backtest has no weather for the hours that lack a forecast, so its error is too high."
            mend = "`bikecast logs --task past-forecasts` has the service's reason. Run the backtest again."
            seen = "The weather service did not give all the past forecasts that were asked for."
            failure = Finding(id="previous_runs", kind=failure.kind, seen=seen, done=done, mend=mend)
        return () if self.complete else (failure,)


class _TransientError(ServiceError):
    def __init__(self, reason: str, wait_seconds: float = 0) -> None:
        super().__init__(reason)
        self.wait_seconds = wait_seconds


def fetch_weather(
    service: ServiceSettings,
    start: pd.Timestamp,
    end: pd.Timestamp,
    daily: bool,
    known: pd.DataFrame | None,
    *,
    now: pd.Timestamp | None = None,
) -> Fetched:
    """The weather of the steps from `start` up to `end`, in the zone of `start`. A failing service raises nothing.

    `known` is `settled` of an earlier call for the same coordinates. Its days are not asked for again.
    """
    times, hours = _list_steps(service, start, end, daily)
    days = _list_days(hours)
    today = (now or pd.Timestamp.now("UTC")).tz_convert("UTC").normalize()
    cached = _restore(known)
    missing = days.difference(_find_whole_days(cached))
    with httpx.Client(timeout=TIMEOUT) as client:
        old = missing[(missing >= ARCHIVE_START) & (missing <= today - SETTLED_AFTER_DAYS * DAY)]
        archive, archive_fault = _fetch_days(client, service, "weather_archive_url", old)
        whole = _find_whole_days(archive)
        # The forecast service also stands in for an archive that is late or down.
        rest = missing.difference(whole)
        rest = rest[(rest >= today - FORECAST_PAST_DAYS * DAY) & (rest <= today + FORECAST_DAYS_AHEAD * DAY)]
        forecast, forecast_fault = _fetch_days(client, service, "weather_forecast_url", rest)
    settled = archive[pd.DatetimeIndex(archive.index).normalize().isin(whole)].combine_first(cached)
    weather = _align_hours(settled.combine_first(archive).combine_first(forecast), hours)
    weather = (_sum_up_days(weather) if daily else weather).dropna(how="all")

    notes = [f"{CREDIT}: {len(days) - len(missing):,} days from the cache, {len(old.union(rest)):,} asked for"]
    faults = {"archive": archive_fault, "forecast service": forecast_fault}
    notes += [f"Open-Meteo's {name} failed: {fault}" for name, fault in faults.items() if fault]
    if len(lacking := times.difference(pd.DatetimeIndex(weather.index))):
        notes.append(
            f"Open-Meteo gave no weather for {len(lacking):,} of {len(times):,} {'days' if daily else 'hours'}, "
            f"between {lacking[0]:%Y-%m-%d} and {lacking[-1]:%Y-%m-%d}"
        )
    forecast_start = forecast.index.min() if len(forecast) else None
    return Fetched(weather.reset_index(), settled.reset_index(), tuple(notes), not any(faults.values()), forecast_start)


def fetch_previous_runs(
    service: ServiceSettings, start: pd.Timestamp, end: pd.Timestamp, daily: bool, known: pd.DataFrame | None
) -> Fetched:
    """As `fetch_weather`, but each step has a row for what was forecast 1 to 7 days before, with `issued`."""
    _, hours = _list_steps(service, start, end, daily)
    days, cached = _list_days(hours), _restore(known, PREVIOUS_VARIABLES)
    missing = days.difference(pd.DatetimeIndex(cached.index))
    asked = missing[(missing >= PREVIOUS_RUNS_START) & (missing <= pd.Timestamp.now("UTC") + DAY)]
    with httpx.Client(timeout=TIMEOUT) as client:
        answer, fault = _fetch_days(client, service, "weather_previous_runs_url", asked, PREVIOUS_VARIABLES)
    whole = _find_whole_days(_select_run(answer, PREVIOUS_DAYS[0]))  # The last to be filled in.
    settled = answer[pd.DatetimeIndex(answer.index).normalize().isin(whole)].combine_first(cached)
    readings, runs = settled.combine_first(answer), []
    for days_before in PREVIOUS_DAYS:
        run = _align_hours(_select_run(readings, days_before), hours)
        run = (_sum_up_days(run) if daily else run).dropna(how="all")
        # A step's rain is stamped with its end, so that is the latest stamp that it draws on.
        starts = pd.DatetimeIndex(run.index)
        ends = localize(starts.tz_localize(None).normalize() + DAY, start.tz) if daily else starts + HOUR
        runs.append(run.assign(issued=(ends.tz_convert("UTC").ceil("h") - days_before * DAY).tz_convert(start.tz)))
    notes = [f"{CREDIT}: previous runs of {len(days) - len(missing):,} days from the cache, {len(asked):,} asked for"]
    notes += [f"Open-Meteo's previous runs failed: {fault}"] * bool(fault)
    notes += [f"Open-Meteo's previous runs begin in {PREVIOUS_RUNS_START:%Y}"] * (start < PREVIOUS_RUNS_START)
    return Fetched(pd.concat(runs).reset_index(), settled.reset_index(), tuple(notes), complete=not fault)


def locate_service(service: ServiceSettings, setting: str) -> httpx.URL:
    """The address that a setting names, or its paid twin if there is a key."""
    try:
        url = httpx.URL(getattr(service, setting))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"`{setting}` is not a web address. It must start with https:// or http://.")
    has_twin = service.weather_api_key and FREE_HOST.fullmatch(url.host)
    return url.copy_with(host=f"customer-{url.host}") if has_twin else url


def _list_steps(
    service: ServiceSettings, start: pd.Timestamp, end: pd.Timestamp, daily: bool
) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """The steps to ask for and their hours, once it is clear that the service can be asked."""
    if service.latitude is None or service.longitude is None:
        raise InputError("Weather from Open-Meteo needs both `latitude` and `longitude` in the settings.")
    if start.tz is None:
        raise InputError(
            "Weather from Open-Meteo needs the time zone of the counts. Add --timezone, such as --timezone "
            "Europe/Berlin, or `timezone` in the settings."
        )
    times = steps(start, end.tz_convert(start.tz), daily)
    return times, steps(times[0], midnight(times[-1], 1), daily=False) if daily and len(times) else times


def _select_run(readings: pd.DataFrame, days_before: int) -> pd.DataFrame:
    return pd.DataFrame({name: readings[f"{name}_{days_before}"] for name in VARIABLES})


def _list_days(hours: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The UTC days with a stamp that these hours need, which includes the end of the last."""
    utc = hours.tz_convert("UTC")
    return utc.floor("D").union((utc + HOUR).ceil("h").floor("D")).unique()


def _restore(known: pd.DataFrame | None, variables: dict[str, str] = VARIABLES) -> pd.DataFrame:
    """A cache that another release wrote, with other columns, is fetched anew."""
    if known is None or known.empty or not {"datetime", *variables} <= set(known.columns):
        return _tabulate([], {name: [] for name in variables})
    return known.set_index("datetime").loc[:, list(variables)].tz_convert("UTC")


def _find_whole_days(readings: pd.DataFrame) -> pd.DatetimeIndex:
    hours = pd.DatetimeIndex(readings.dropna(subset=ESSENTIAL).index).normalize().value_counts()
    return pd.DatetimeIndex(hours.index[hours == DAY // HOUR])


def _fetch_days(
    client: httpx.Client,
    service: ServiceSettings,
    setting: str,
    days: pd.DatetimeIndex,
    variables: dict[str, str] = VARIABLES,
) -> tuple[pd.DataFrame, str | None]:
    """The hours of these days, and the fault that cut them short. The newest come first, as they matter most."""
    logging.getLogger("httpx").addFilter(_hide_key_in_log)
    url, readings = locate_service(service, setting), _restore(None, variables)
    key = service.weather_api_key.get_secret_value() if service.weather_api_key else ""
    query = {"latitude": service.latitude, "longitude": service.longitude, "hourly": ",".join(variables.values())}
    query |= UNITS | {"timezone": "GMT", "timeformat": "unixtime"} | ({"apikey": key} if key else {})
    while len(days):
        batch = days[days > days[-1] - DAYS_A_REQUEST * DAY]
        dates = {"start_date": f"{batch[0]:%Y-%m-%d}", "end_date": f"{batch[-1]:%Y-%m-%d}"}
        try:
            answer = _ask(client, url.copy_merge_params(query | dates), variables)
        except ServiceError as error:
            reason = _hide_key(str(error).replace(key, "***") if key else str(error))
            return readings, reason[:MAX_REASON_CHARACTERS]
        readings = readings.combine_first(answer[pd.DatetimeIndex(answer.index).normalize().isin(batch)])
        days = days[: -len(batch)]
    return readings, None


def _choose_wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait_seconds", 0)
    return max(asked, wait_chain(*map(wait_fixed, BACK_OFF_SECONDS))(state))


@retry(
    retry=retry_if_exception_type(_TransientError),
    wait=_choose_wait,
    stop=stop_after_attempt(len(BACK_OFF_SECONDS) + 1),
    reraise=True,
)
def _ask(client: httpx.Client, url: httpx.URL, variables: dict[str, str]) -> pd.DataFrame:
    try:
        response = client.get(url)
    except httpx.RequestError as error:
        raise _TransientError(f"no answer from {url.host} ({type(error).__name__}: {error})") from None
    try:
        body = response.json()
    except ValueError:
        body = None
    reason = body.get("reason") if isinstance(body, dict) else None
    if response.is_success and not reason:
        return _parse(body, variables)
    fault = " ".join(f"HTTP {response.status_code}, {reason or response.reason_phrase}".split())
    if "minutely" in fault.lower():
        raise _TransientError(fault, MINUTE_LIMIT_SECONDS)
    busy = response.status_code == httpx.codes.TOO_MANY_REQUESTS and "limit exceeded" not in fault.lower()
    transient = busy or response.is_server_error or response.status_code == httpx.codes.REQUEST_TIMEOUT
    raise _TransientError(fault) if transient else ServiceError(fault)


def _parse(body: object, variables: dict[str, str]) -> pd.DataFrame:
    try:
        hourly = body["hourly"]  # type: ignore
        return _tabulate(hourly["time"], {name: hourly[variable] for name, variable in variables.items()})
    except KeyError, TypeError, ValueError, OverflowError:
        # The service streams its answer, so a fault on its side can come after the status 200.
        raise _TransientError("the answer is not a table of hourly weather") from None


def _tabulate(seconds: list[int], columns: dict[str, list[float | None]]) -> pd.DataFrame:
    index = pd.to_datetime(np.array(seconds, np.int64), unit="s", utc=True).as_unit("us").rename("datetime")
    table = pd.DataFrame({name: np.array(values, float) for name, values in columns.items()}, index)
    return table.where(np.isfinite(table.to_numpy()))[~index.duplicated()]


def _align_hours(readings: pd.DataFrame, hours: pd.DatetimeIndex) -> pd.DataFrame:
    """Instants at each hour's start, and the totals that fall within it. An hour of India takes half of two."""
    utc = hours.tz_convert("UTC")
    share = ((utc - utc.floor("h")) / HOUR).to_numpy()
    columns = {}
    for name in VARIABLES:
        stamps = utc + HOUR if name in TOTALS else utc
        before, after = (readings[name].reindex(edge).to_numpy() for edge in (stamps.floor("h"), stamps.ceil("h")))
        columns[name] = before + share * (after - before)
    return pd.DataFrame(columns, hours)


def _sum_up_days(hourly: pd.DataFrame) -> pd.DataFrame:
    """Totals and means of local days. A day that lacks an hour is unknown, not dry."""
    hours = pd.DatetimeIndex(hourly.index)
    days = hourly.groupby(localize(hours.tz_localize(None).normalize(), hours.tz))
    return days.mean(skipna=False).assign(**{name: days[name].sum(skipna=False) for name in TOTALS})


def _hide_key(text: str) -> str:
    return re.sub(r"apikey=[^&\s\"']+", "apikey=***", text)


def _hide_key_in_log(record: logging.LogRecord) -> bool:
    """httpx logs the whole address of each request."""
    record.msg, record.args = _hide_key(record.getMessage()), None
    return True
