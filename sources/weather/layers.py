"""Laying a history's sources of weather over each other. This is the one place that decides which of them wins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ...schemas.columns import WEATHER, WEATHER_LEAD
from ...schemas.errors import InputError
from ...schemas.records import Span
from ...schemas.settings import InputSettings
from ...schemas.times import align, convert_times, find_today, steps
from ..files.frames import InputFile
from .files import Readings, read_future, read_weather
from .forecasts import blank_readings, drop_issued_after, has_readings, mark_as_forecast, pick_forecasts, read_lead
from .openmeteo import Fetched
from .resample import KEY
from .sites import join_ledgers, stack_weather, without_needless_site
from .unit_check import check_same_units, check_steady_unit

UNIT_CHECK_WEEKS = 8  # The newest readings show a change of unit as well as years of them do.
OBSERVED = -1.0  # As a lead while layers are stacked, where NaN would let the lead beneath show through.


@dataclass(frozen=True)
class GatheredWeather:
    history: Readings
    with_future: Readings  # The same object, if there is no future file.
    future_rows: pd.DataFrame | None  # Request


def gather_weather(
    own: Readings,
    span: Span,
    settings: InputSettings,
    day_first: bool | None,
    stations: pd.DataFrame,
    *,
    kept: pd.DataFrame | None = None,
    files: Sequence[InputFile] = (),
    fetched: Fetched | None = None,
    future: InputFile | None = None,
    origin: datetime | None = None,
    today: datetime | None = None,
) -> GatheredWeather:
    """From the bottom up: what a workspace has `kept`, the history's `own`, the weather `files`, the `future` file.

    Weather that was `fetched` from the service replaces all that lies beneath it, unless the service failed in part.
    The history's zone and its `day_first` hold for these files too. The forecast starts at `origin`, or else at the
    history's end. Weather from `today` on that has neither counts nor `issued` is a forecast that was issued `today`.
    """
    settings = follow_history(settings, span, day_first)
    start, end, today = (align(at, span.zone) for at in (origin or span.end, span.end, today or find_today(span.zone)))
    coming = max(today, end)

    def lay_over(base: Readings, newer: Readings, name: str) -> Readings:
        newer = replace(newer, weather=mark_as_forecast(newer.weather, coming, today))
        return _lay_over(base, _apply_forecasts(newer, start, name), name, start)

    if kept is not None:
        newest = own.weather["datetime"] > own.weather["datetime"].max() - pd.Timedelta(weeks=UNIT_CHECK_WEEKS)
        check_same_units(kept, own.weather[newest], "the new history")
        kept = kept.assign(datetime=convert_times(kept["datetime"], span.zone))
        kept = kept.drop_duplicates(kept.columns.intersection(["datetime", "site"]))
        own = replace(own, weather=overlay_weather(kept, own.weather))
    check_steady_unit(own.weather, "the history")
    if start != end:  # What was stored may have been issued after an --as-of.
        own = _apply_forecasts(replace(own, weather=drop_issued_after(own.weather, start)), start, "the weather")
    own = replace(own, weather=mark_as_forecast(own.weather, coming, today))
    if files:
        given = _average_other_sites(read_weather(files, settings, span.daily, span.end), stations)
        own = lay_over(own, given, ", ".join(file.name for file in files))
    if fetched and not fetched.weather.empty:
        if fetched.complete:
            bare = own.weather.drop(columns=[*WEATHER, WEATHER_LEAD], errors="ignore")
            own = replace(own, weather=bare, ledger=own.ledger[:0])
        served = mark_as_forecast(fetched.weather, max(fetched.forecast_start or coming, end), today)
        own = replace(own, weather=overlay_weather(own.weather, served, start))
    own = replace(own, weather=_fill_listed_inputs(own.weather, span, settings.inputs))
    if future is None:
        return GatheredWeather(own, own, None)
    given = read_future(future, settings, span.daily)
    return GatheredWeather(own, lay_over(own, given, future.name), given.request)


def read_forecasts(
    files: Sequence[InputFile],
    observed: pd.DataFrame,
    span: Span,
    settings: InputSettings,
    day_first: bool | None,
    stations: pd.DataFrame,
) -> tuple[pd.DataFrame, Readings]:
    """A backtest's forecasts, and the notes on them. They are read as the weather files of the history."""
    given = _average_other_sites(read_weather(files, follow_history(settings, span, day_first), span.daily), stations)
    name = ", ".join(file.name for file in files)
    if given.forecasts is None or not given.weather.empty:
        raise InputError(
            f"{name}: each file of weather forecasts needs a column `issued`, the time at which the row was forecast.\n"
            "Name it, as in --column issued=NAME. Observed weather goes with --weather."
        )
    check_same_units(observed, given.forecasts, name)
    return given.forecasts, given


def overlay_weather(base: pd.DataFrame, newer: pd.DataFrame, start: datetime | None = None) -> pd.DataFrame:
    """A Weather table with the times, sites and columns of both, in which the known cells of `newer` win.

    But before `start`, what was observed wins over a forecast. A step has the lead of the uppermost of its readings.
    """
    if base.empty or newer.empty:
        full, other = (newer, base) if base.empty and not newer.empty else (base, newer)
        return full.assign(**dict.fromkeys(other.columns.difference([*full.columns, "site"]), float("nan")))
    zone = base["datetime"].dt.tz
    if (zone is None) != (newer["datetime"].dt.tz is None):
        mend = "Name the system's zone, as in --timezone Europe/Berlin."
        raise InputError(f"One table of weather has a time zone and the other has none. {mend}")
    if zone is not None:
        newer = newer.assign(datetime=newer["datetime"].dt.tz_convert(zone))
    if WEATHER_LEAD not in base and WEATHER_LEAD not in newer:
        return without_needless_site(stack_weather([base, newer]))
    base, newer = (
        t.assign(**{WEATHER_LEAD: read_lead(t).fillna(OBSERVED).where(has_readings(t))}) for t in (base, newer)
    )
    foreseen = newer[WEATHER_LEAD] >= 0
    contested = (base[WEATHER_LEAD] == OBSERVED) & base["datetime"].isin(newer["datetime"][foreseen])
    past = base[contested & (start is not None and base["datetime"] < start)].filter([*KEY, *WEATHER, WEATHER_LEAD])
    weather = stack_weather([blank_readings(base, contested), newer[foreseen], past, newer[~foreseen]])
    lead = weather.pop(WEATHER_LEAD).replace(OBSERVED, float("nan"))
    return without_needless_site(weather.assign(**{WEATHER_LEAD: lead}) if lead.notna().any() else weather)


def follow_history(settings: InputSettings, span: Span, day_first: bool | None) -> InputSettings:
    day_first = day_first if settings.day_first is None else settings.day_first
    return settings.model_copy(update={"timezone": span.zone, "day_first": day_first})


def _apply_forecasts(readings: Readings, start: datetime, name: str) -> Readings:
    """Lay the forecasts that were known at `start` over the weather that has no `issued`."""
    if readings.forecasts is None:
        return readings
    picked, cautions = pick_forecasts(readings.forecasts, start), readings.cautions
    if not (picked["datetime"] >= start).any() and (readings.forecasts["issued"] > start).any():
        late = (
            f"the forecasts for the steps from {start:%Y-%m-%d %H:%M} on were issued after that time, and are not used"
        )
        cautions = [*cautions, f"{name}: {late}; --as-of sets the start"]
    weather = overlay_weather(readings.weather, picked, start) if len(picked) else readings.weather
    return replace(readings, weather=weather, cautions=cautions)


def _average_other_sites(readings: Readings, stations: pd.DataFrame) -> Readings:
    """Weather stations that are none of the history's stations stand for the whole system, by their mean."""

    def average(table: pd.DataFrame) -> pd.DataFrame:
        if "site" not in table or table["site"].cat.categories.isin(stations["station"]).any():
            return table
        mean = table.drop(columns="site").groupby(list(table.filter(["datetime", "issued"])), as_index=False).mean()
        return mean.assign(weather=mean["weather"].round()) if "weather" in mean else mean

    weather, forecasts = average(readings.weather), None if readings.forecasts is None else average(readings.forecasts)
    ledger = readings.ledger if weather is readings.weather else readings.ledger[:0]
    return replace(readings, weather=weather, ledger=ledger, forecasts=forecasts)


def _fill_listed_inputs(weather: pd.DataFrame, span: Span, inputs: Sequence[str]) -> pd.DataFrame:
    """An input that is never 0 and known on few steps lists its days, as one of festivals does. It is 0 elsewhere."""
    times = steps(align(span.start, span.zone), align(span.end, span.zone), span.daily)
    known = {name: weather.dropna(subset=name) for name in inputs if name in weather and name not in WEATHER}
    listed = [name for name, rows in known.items() if rows[name].all() and times.isin(rows["datetime"]).mean() < 0.5]
    zeros = pd.DataFrame({"datetime": times} | dict.fromkeys(listed, 0.0))
    return overlay_weather(zeros, weather) if listed else weather


def _lay_over(base: Readings, newer: Readings, name: str, start: datetime) -> Readings:
    check_same_units(base.weather, newer.weather, name)
    weather = overlay_weather(base.weather, newer.weather, start)
    check_steady_unit(weather, name)
    ledger = join_ledgers([base.ledger, newer.ledger]) if len(newer.ledger) else base.ledger
    aside = base.quarantine
    aside = pd.concat([aside, newer.quarantine], ignore_index=True) if len(newer.quarantine) else aside
    notes, cautions = base.notes + newer.notes, base.cautions + newer.cautions
    return Readings(weather, ledger, aside, notes, cautions, forecasts=newer.forecasts)
