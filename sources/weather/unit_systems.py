"""The units of a sheet's weather columns that state none: known from its layout and its values, or asked for."""

from typing import Any

import numpy as np

from ...schemas.columns import WEATHER
from ...schemas.errors import UnclearInputError
from ..layouts.catalogue import PLAIN_UNIT_SYSTEMS
from ..parsing.rows import Rows
from ..parsing.units import CELSIUS, FAHRENHEIT, FRACTION, TEMPERATURES, UNITS, Unit, find_unit

LIKELY = {"temp": (-60, 50), "atemp": (-75, 60), "dewpoint": (-65, 35), "precipitation": (0, 500), "humidity": (0, 105)}
UNLIKELY_SHARE = 0.05  # Of a column, in more than one value. A single value marks missing readings.
IMPOSSIBLE_SHARE = 0.2
WARM_CELSIUS = 33  # Where a tenth of the readings are higher, they may be °F as well.
MILD_CELSIUS = 12  # Of two possible units, the one that puts the median nearer to this is proposed.
MOST_INCHES = 5  # Rain that stays below this, in hundredths, may be in inches.
FEWEST_VALUES = 10  # Distinct ones, which then show all the decimals that a column has.
Samples = dict[str, np.ndarray]  # By role.
Units = dict[str, Unit]


def choose_units(rows: Rows, samples: Samples, stated: Units) -> Units:
    """A unit for each of the sampled roles. `stated` has those of the headers, the cells and the settings."""
    layout = rows.roles.layout
    known, systems = _expand(layout.units, samples) | stated, layout.unit_systems or PLAIN_UNIT_SYSTEMS
    if temperature := next((known[role] for role in TEMPERATURES if role in known), None):
        known = dict.fromkeys(TEMPERATURES, temperature) | known
        systems = [system for system in systems if find_unit("temp", system["temp"]) == temperature] or [{}]
    usual = {role: FRACTION if _is_fraction(role, sample) else UNITS[role][0] for role, sample in samples.items()}
    choices = [(usual | _expand(system, samples) | known, system.get("decimals", {})) for system in systems]
    fitting = [units for units, decimals in choices if _fits(samples, units, decimals)] or [choices[0][0]]
    if temp := next((role for role in TEMPERATURES if role in samples), None):
        if not layout.unit_systems or np.quantile(samples[temp], 0.9) <= WARM_CELSIUS:
            fitting = [units for units in fitting if units[temp] != FAHRENHEIT] or fitting
        fitting.sort(key=lambda units: abs(np.median(units[temp].convert(samples[temp])) - MILD_CELSIUS))
    elif not layout.unit_systems:
        rain = samples.get("precipitation", np.zeros(1))
        inches = rain.max() < MOST_INCHES and (rain.round(1) != rain).any() and len(np.unique(rain)) >= FEWEST_VALUES
        fitting = [usual | _expand({"precipitation": "inch"}, samples) | known] * int(inches) + [choices[0][0]]
    best = fitting[0]
    unclear = {role for units in fitting for role in samples if units[role] != best[role]}
    if FAHRENHEIT in best.values() and not layout.unit_systems:  # Then its rain and wind may be in any unit.
        unclear |= {*TEMPERATURES, *PLAIN_UNIT_SYSTEMS[-1]}
    if doubts := {role: best[role] for role in samples if role in unclear and role not in known}:
        listed = ", ".join(f"`{rows.roles[role]}` in {unit.name}" for role, unit in doubts.items())
        raise _ask(rows, f"it does not state all its units. It seems to have {listed}.", doubts)
    for role in (role for role in samples if role in WEATHER and role != "weather"):
        _check_possible(rows, role, samples[role], best[role])
    return best


def _expand(system: dict[str, Any], samples: Samples) -> Units:
    names = {role: system.get(role, system.get("temp") if role in TEMPERATURES else None) for role in samples}
    return {role: unit for role, name in names.items() if name and (unit := find_unit(role, name))}


def _is_fraction(role: str, values: np.ndarray) -> bool:
    return bool(FRACTION in UNITS[role] and (values % 1).any() and np.quantile(np.abs(values), 0.98) <= 1)


def _is_outside(values: np.ndarray, low: float, high: float, share: float) -> bool:
    outside = values[(values < low) | (values > high)]
    return len(outside) > share * len(values) and len(np.unique(outside)) > min(1, len(np.unique(values)) - 1)


def _fits(samples: Samples, units: Units, decimals: dict[str, list[int]]) -> bool:
    for role, sample in samples.items():
        kind, values = "temp" if role.startswith("temp") else role, units[role].convert(sample)
        if kind in decimals and not _has_decimals(sample, *decimals[kind]):
            return False
        unscaled = role == "humidity" and values.max() <= 1
        if unscaled or (kind in LIKELY and _is_outside(values, *LIKELY[kind], UNLIKELY_SHARE)):
            return False
    if "temp" not in samples or len({len(samples.get(role, ())) for role in ("temp", "dewpoint", "humidity")}) > 1:
        return True
    misses = {}  # Temperature and dew point give the humidity by Magnus's formula, but only in their right unit.
    for unit in (CELSIUS, FAHRENHEIT):
        temp, dew = (unit.convert(samples[role]) for role in ("temp", "dewpoint"))
        humidity = 100 * np.exp(17.62 * (dew / (243.12 + dew) - temp / (243.12 + temp)))
        misses[unit] = np.median(np.abs(humidity - samples["humidity"]))
    return min(misses.values()) >= 1.5 or misses.get(units["temp"], 0) <= 4


def _has_decimals(sample: np.ndarray, fewest: int, most: int) -> bool:
    digits = sum(np.abs(sample - sample.round(places)).max() > 1e-6 for places in range(9))
    return digits <= most and (digits >= fewest or len(np.unique(sample)) < FEWEST_VALUES)


def _check_possible(rows: Rows, role: str, sample: np.ndarray, unit: Unit) -> None:
    bounds, name = (WEATHER[role].lowest - (role == "humidity"), WEATHER[role].highest), rows.roles[role]
    bone_dry = role == "humidity" and np.median(sample) == 0 < sample.max()
    if bone_dry or _is_outside(unit.convert(sample), *bounds, IMPOSSIBLE_SHARE):
        doubt = f"much of `{name}`, up to {sample.max():g}, is impossible as {role} in {unit.name}."
        tenths = find_unit(role, f"0.1 {unit.name}")
        if tenths and role in TEMPERATURES and not _is_outside(tenths.convert(sample), *bounds, 0):
            raise _ask(
                rows, f"{doubt} It seems to be in tenths, and then its rain and wind may be too.", {role: tenths}
            )
        raise UnclearInputError(f"{rows.sheet.name}: {doubt} It can be left out.", {"columns": {"ignore": name}})


def _ask(rows: Rows, doubt: str, units: Units) -> UnclearInputError:
    scope = "" if rows.kind == "history" else f"{rows.kind}:"
    keys = {role: scope + (role if "=" in rows.roles[role] else rows.roles[role]) for role in units}
    settings = {"units": {keys[role]: unit.name.replace("°", "") for role, unit in units.items()}}
    return UnclearInputError(f"{rows.sheet.name}: {doubt}", settings)
