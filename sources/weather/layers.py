"""Laying a history's sources of weather over each other. This is the one place that decides which of them wins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ...schemas.columns import WEATHER
from ...schemas.errors import InputError
from ...schemas.records import Span
from ...schemas.settings import InputSettings
from ...schemas.times import align, convert_times, steps
from ..files.frames import InputFile
from .files import Readings, read_future, read_weather
from .openmeteo import Fetched
from .sites import join_ledgers, stack_weather, without_needless_site
from .unit_check import check_same_units, check_steady_unit

UNIT_CHECK_WEEKS = 8  # The newest readings show a change of unit as well as years of them do.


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
) -> GatheredWeather:
    """From the bottom up: what a workspace has `kept`, the history's `own`, the weather `files`, the `future` file.

    Weather that was `fetched` from the service replaces all that lies beneath it, unless the service failed in part.
    The history's zone and its `day_first` hold for these files too.
    """
    day_first = day_first if settings.day_first is None else settings.day_first
    settings = settings.model_copy(update={"timezone": span.zone, "day_first": day_first})
    if kept is not None:
        newest = own.weather["datetime"] > own.weather["datetime"].max() - pd.Timedelta(weeks=UNIT_CHECK_WEEKS)
        check_same_units(kept, own.weather[newest], "the new history")
        kept = kept.assign(datetime=convert_times(kept["datetime"], span.zone))
        kept = kept.drop_duplicates(kept.columns.intersection(["datetime", "site"]))
        own = replace(own, weather=overlay_weather(kept, own.weather))
    check_steady_unit(own.weather, "the history")
    if files:
        given = _average_other_sites(read_weather(files, settings, span.daily, span.end), stations)
        own = _lay_over(own, given, ", ".join(file.name for file in files))
    if fetched and not fetched.weather.empty:
        if fetched.complete:
            own = replace(own, weather=own.weather.drop(columns=list(WEATHER), errors="ignore"), ledger=own.ledger[:0])
        own = replace(own, weather=overlay_weather(own.weather, fetched.weather))
    own = replace(own, weather=_fill_listed_inputs(own.weather, span, settings.inputs))
    if future is None:
        return GatheredWeather(own, own, None)
    given = read_future(future, settings, span.daily)
    return GatheredWeather(own, _lay_over(own, given, future.name), given.request)


def overlay_weather(base: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """A Weather table with the times, sites and columns of both, in which the known cells of `newer` win."""
    if base.empty or newer.empty:
        full, other = (newer, base) if base.empty and not newer.empty else (base, newer)
        return full.assign(**dict.fromkeys(other.columns.difference([*full.columns, "site"]), float("nan")))
    zone = base["datetime"].dt.tz
    if (zone is None) != (newer["datetime"].dt.tz is None):
        mend = "Name the system's zone, as in --timezone Europe/Berlin."
        raise InputError(f"One table of weather has a time zone and the other has none. {mend}")
    if zone is not None:
        newer = newer.assign(datetime=newer["datetime"].dt.tz_convert(zone))
    return without_needless_site(stack_weather([base, newer]))


def _average_other_sites(readings: Readings, stations: pd.DataFrame) -> Readings:
    """Weather stations that are none of the history's stations stand for the whole system, by their mean."""
    weather = readings.weather
    if "site" not in weather or weather["site"].cat.categories.isin(stations["station"]).any():
        return readings
    mean = weather.drop(columns="site").groupby("datetime", as_index=False).mean()
    rounded = mean.assign(weather=mean["weather"].round()) if "weather" in mean else mean
    return replace(readings, weather=rounded, ledger=readings.ledger[:0])


def _fill_listed_inputs(weather: pd.DataFrame, span: Span, inputs: Sequence[str]) -> pd.DataFrame:
    """An input that is never 0 and known on few steps lists its days, as one of festivals does. It is 0 elsewhere."""
    times = steps(align(span.start, span.zone), align(span.end, span.zone), span.daily)
    known = {name: weather.dropna(subset=name) for name in inputs if name in weather and name not in WEATHER}
    listed = [name for name, rows in known.items() if rows[name].all() and times.isin(rows["datetime"]).mean() < 0.5]
    zeros = pd.DataFrame({"datetime": times} | dict.fromkeys(listed, 0.0))
    return overlay_weather(zeros, weather) if listed else weather


def _lay_over(base: Readings, newer: Readings, name: str) -> Readings:
    check_same_units(base.weather, newer.weather, name)
    weather = overlay_weather(base.weather, newer.weather)
    check_steady_unit(weather, name)
    ledger = join_ledgers([base.ledger, newer.ledger]) if len(newer.ledger) else base.ledger
    aside = base.quarantine
    aside = pd.concat([aside, newer.quarantine], ignore_index=True) if len(newer.quarantine) else aside
    return Readings(weather, ledger, aside, base.notes + newer.notes, base.cautions + newer.cautions)
