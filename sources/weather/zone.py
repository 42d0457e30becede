"""Find the time zone of a weather file. If it states none, the warmest hour of the day is the evidence."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..layouts.names import STANDARD_TIME
from ..parsing.cells import read_numbers
from ..parsing.rows import Rows, choose_zone
from ..parsing.zones import MINUTES_A_DAY, Stamps, measure_step, place_clock

WARMEST_HOUR = 15.0  # Of the daily wave, in standard time. Coasts peak an hour earlier, a zone's west an hour later.
PLAUSIBLE_HOURS = 2.5
FAR_OFF_HOURS = 4
FEWEST_DAYS = 3
STEADY_SHARE = 0.6  # Of the days' waves that is left in their sum. Less, and fronts hide the sun, as in a polar night.


def place_weather(rows: Rows, settings: InputSettings) -> Stamps:
    """The times of a weather file, in the system's zone."""
    clock, zone, notes = rows.clock, settings.timezone, rows.notes
    known = ~np.isnat(clock.wall)
    if measure_step(pd.DatetimeIndex(clock.wall)) >= MINUTES_A_DAY:
        return place_clock(replace(clock, offsets=None), zone)
    stated = clock.offsets is not None
    if zone is None:
        if choose_zone(clock, settings) == "UTC" or (settings.weather_timezone and not stated):
            raise InputError(
                f"{rows.sheet.name}: its times are in {'UTC' if stated else settings.weather_timezone}, and the zone "
                "of the counts is not known.\nName it, as in --timezone America/New_York."
            )
        warn_if_off(rows, "add --timezone and --weather-timezone (the setting `weather_timezone`)")
        return place_clock(clock, None)
    if stated or settings.weather_timezone:
        return place_clock(clock, zone, settings.weather_timezone)

    sample = pd.DatetimeIndex(clock.wall[known][:: max(1, known.sum() // 200)]).tz_localize("UTC").tz_convert(zone)
    east = np.array([(time.utcoffset() or pd.Timedelta(0)).total_seconds() for time in sample])
    summer = np.array([(time.dst() or pd.Timedelta(0)).total_seconds() for time in sample])
    if STANDARD_TIME.search(rows.roles.columns.get("datetime", "")):
        notes.append(f"times are read as the standard time of {zone}, with no summer time, as the header says")
        return place_clock(replace(clock, offsets=np.full(len(known), (east - summer)[-1])), zone)
    warmest, expected = find_warmest_hour(rows), WARMEST_HOUR + summer.mean() / 3600
    if warmest is not None:
        local = warmest + east.mean() / 3600
        if _apart(warmest, expected) > PLAUSIBLE_HOURS >= _apart(local, expected) + 0.5:
            notes.append(
                f"no zone is stated, and the warmest hour is {_show(warmest)}, which is {_show(local)} in {zone} if "
                "the times are UTC; so they are read as UTC. To overrule this, set `weather_timezone` "
                "(--weather-timezone)"
            )
            return place_clock(clock, zone, "UTC")
    mend = "name its zone with --weather-timezone (the setting `weather_timezone`)"
    if not warn_if_off(rows, mend):
        notes.append(f"no zone is stated, so times are read as {zone}; if they are not, {mend}")
    return place_clock(clock, zone)


def warn_if_off(rows: Rows, mend: str) -> bool:
    warmest = None if rows.clock.offsets is not None else find_warmest_hour(rows)
    if warmest is None or _apart(warmest, WARMEST_HOUR) < FAR_OFF_HOURS:
        return False
    rows.notes.append(f"the warmest hour is {_show(warmest)}, so the times seem to be hours off local time: {mend}")
    return True


def find_warmest_hour(rows: Rows) -> float | None:
    """When the daily wave of the temperature peaks on the file's clock, if there is a clear one."""
    role = next((role for role in ("temp", "atemp") if role in rows.roles), None)
    if role is None:
        return None
    values = read_numbers(rows.sheet.column(rows.roles[role]), None).values
    kept = rows.rejects.kept & (np.abs(values) < 350)
    hourly = pd.Series(values[kept]).groupby(rows.clock.wall[rows.clock.codes[kept]].astype("datetime64[h]")).mean()
    if len(hourly) < 4 * FEWEST_DAYS:
        return None
    hourly = hourly.asfreq("h").interpolate(limit=5)
    swing = (hourly - hourly.rolling(24, center=True).mean()).dropna()
    times = pd.DatetimeIndex(swing.index)
    waves = (swing * np.exp(2j * np.pi * times.hour.to_numpy() / 24)).groupby(times.normalize()).sum().to_numpy()
    if len(swing) < 24 * (FEWEST_DAYS - 1) or abs(waves.sum()) <= STEADY_SHARE * np.abs(waves).sum() + 1e-6:
        return None
    return float(np.angle(waves.sum()) * 12 / np.pi % 24)


def _apart(hour: float, other: float) -> float:
    return abs((hour - other + 12) % 24 - 12)


def _show(hour: float) -> str:
    return f"{round(hour) % 24:02}:00"
