"""Find the time zone of a weather file. If it states none, the warmest hour of the day is the evidence."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..layouts.catalogue import UTC
from ..parsing.cells import read_numbers
from ..parsing.dates import read_clock
from ..parsing.rows import Rows, choose_zone
from ..parsing.zones import MINUTES_A_DAY, Stamps, measure_step, place_clock

STANDARD_TIME = re.compile(r"mean time|standard time|normal ?(tid|zeit)|\blst\b", re.IGNORECASE)  # No summer time.
WARMEST_HOUR = 15.0  # Of the daily wave, in standard time. Coasts peak an hour earlier, a zone's west an hour later.
PLAUSIBLE_HOURS = 2.5
FAR_OFF_HOURS = 4
FEWEST_DAYS = 3
MEND = "the settings `timezone` and `weather_timezone` (--weather-timezone) name the zones"
STEADY_SHARE = 0.6  # Of the days' waves that is left in their sum. Less, and fronts hide the sun, as in a polar night.


def place_weather(rows: Rows, settings: InputSettings) -> Stamps:
    """The times of a weather file, in the system's zone."""
    clock, zone, usual = rows.clock, settings.timezone, rows.roles.layout.zone
    if measure_step(pd.DatetimeIndex(clock.wall)) >= MINUTES_A_DAY:
        return place_clock(replace(clock, offsets=None), zone)
    title = " ".join([rows.roles.time, *map(" ".join, rows.sheet.preamble)])
    standard = usual == "standard" or STANDARD_TIME.search(title)
    given = settings.weather_timezone if rows.kind == "weather" else None
    # A title row with a time of day in it says when the file was made.
    said = any(UTC.search(row) and not re.search(r"\d:\d\d", row) for row in map(" ".join, rows.sheet.preamble))
    written_in = given or ("standard time" if standard else "UTC" if usual == "UTC" or said else None)
    if clock.offsets is not None:
        written_in = "UTC" if choose_zone(clock, settings) == "UTC" else None
    _require_zone(rows, zone, written_in)
    if clock.offsets is not None or (written_in and written_in != "standard time"):
        return place_clock(clock, zone, written_in)

    sample = pd.DatetimeIndex(clock.wall[:: 1 + len(clock.wall) // 200], tz="UTC").dropna().tz_convert(zone or "UTC")
    east, summer = np.array([(t.utcoffset(), t.dst() or 0) for t in sample], "timedelta64[s]").astype(float).T
    if written_in:
        rows.notes.append(f"times are read as the standard time of {zone}, with no summer time")
        return place_clock(replace(clock, offsets=np.full(len(clock.wall), (east - summer)[-1])), zone)
    in_utc, warmest = usual == "usually UTC" and zone is not None, _find_warmest_hour(rows)
    if warmest is not None:
        off = [_apart(warmest + shift, WARMEST_HOUR + summer.mean() / 3600) for shift in (0, east.mean() / 3600)]
        if off[in_utc] > PLAUSIBLE_HOURS >= off[not in_utc] + 0.5 and rows.kind == "weather":
            in_utc = not in_utc
        elif off[in_utc] >= FAR_OFF_HOURS:
            rows.cautions.append(
                f"the warmest hour is {round(warmest) % 24:02}:00, so the times seem hours off; {MEND}"
            )
    if zone and rows.kind == "weather":
        rows.notes.append(f"no zone is stated, so times are read as {'UTC' if in_utc else zone}; {MEND}")
    return place_clock(clock, zone, "UTC" if in_utc else None)


def place_issues(rows: Rows, stamps: Stamps, settings: InputSettings) -> pd.DatetimeIndex:
    """When each row was issued, in the system's zone. A time that states no zone is on the clock of its row's step."""
    name, zone = rows.roles["issued"], settings.timezone
    day_first = settings.day_first if rows.clock.day_first is None else rows.clock.day_first
    clock = read_clock(rows.column("issued"), day_first, f"{rows.sheet.name}, column `{name}`", settings.date_format)
    written_in = "UTC" if UTC.search(name) else settings.weather_timezone if rows.kind == "weather" else None
    if clock.offsets is not None:
        written_in = "UTC" if choose_zone(clock, settings) == "UTC" else None
    _require_zone(rows, zone, written_in)
    usable = stamps.times.notna() & ~stamps.moved
    shown, placed = pd.DatetimeIndex(rows.clock.wall[usable]), stamps.times[usable]
    if zone and clock.offsets is None and not written_in and (shown != placed.tz_localize(None)).any():
        east = np.median((shown - placed.tz_convert(None)).total_seconds())  # UTC, or standard time.
        clock = replace(clock, offsets=np.full(len(clock.wall), east))
    issues = place_clock(clock, zone, written_in)
    return issues.times[issues.codes]


def _require_zone(rows: Rows, zone: str | None, written_in: str | None) -> None:
    if zone is None and written_in:
        mend = "the zone of the counts is not known.\nName it, as in --timezone America/New_York."
        raise InputError(f"{rows.sheet.name}: its times are in {written_in}, and {mend}")


def _find_warmest_hour(rows: Rows) -> float | None:
    """When the daily wave of the temperature peaks on the file's clock, if there is a clear one."""
    if not (roles := [role for role in ("temp", "atemp") if role in rows.roles]):
        return None
    values = read_numbers(rows.column(roles[0]), None).values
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
