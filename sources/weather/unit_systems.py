"""The units of a sheet's weather columns that state none: known from its layout and its values, or asked for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...schemas.columns import WEATHER
from ...schemas.errors import UnclearInputError
from ..layouts.catalogue import PLAIN_UNIT_SYSTEMS
from ..parsing.rows import Rows
from ..parsing.units import FRACTION, TEMPERATURES, UNITS, Unit, find_unit

LIKELY = {"temp": (-60, 50), "atemp": (-75, 60), "dewpoint": (-65, 35), "precipitation": (0, 500), "humidity": (0, 105)}
UNLIKELY_SHARE = 0.05  # Of a column, in more than one value. A single value marks missing readings.
IMPOSSIBLE_SHARE = 0.2
WARM_CELSIUS = 33  # Where a tenth of the readings are higher, they may be °F as well.
MILD_CELSIUS = 12  # Of two possible units, the one that puts the median nearer to this is proposed.
FEWEST_VALUES = 10  # Distinct ones, which then show all the decimals that a column has.
Samples = Mapping[str, np.ndarray]


def choose_units(rows: Rows, samples: Samples, stated: Mapping[str, Unit]) -> dict[str, Unit]:
    """A unit for each of the sampled roles. `stated` has those of the headers, the cells and the settings."""
    layout = rows.roles.layout
    known = _expand(layout.units, samples) | dict(stated)
    if temperature := next((known[role] for role in TEMPERATURES if role in known), None):
        known = dict.fromkeys(TEMPERATURES, temperature) | known
    systems = layout.unit_systems or PLAIN_UNIT_SYSTEMS
    if temperature and not layout.units.get("temp"):
        systems = [system for system in systems if find_unit("temp", system["temp"]) == temperature] or [{}]
    usual = {
        role: FRACTION if FRACTION in UNITS[role] and _is_fraction(values) else UNITS[role][0]
        for role, values in samples.items()
    }
    choices = [
        ({role: known.get(role) or _expand(system, samples).get(role) or usual[role] for role in samples}, system)
        for system in systems
    ]
    fitting = [units for units, system in choices if _fits(samples, units, system.get("decimals", {}))]
    temps = next((samples[role] for role in TEMPERATURES if role in samples), None)
    if not layout.unit_systems and temps is None:
        fitting = [choices[0][0]]
    elif temps is not None and (not layout.unit_systems or np.quantile(temps, 0.9) <= WARM_CELSIUS):
        fitting = [units for units in fitting if not _is_fahrenheit(units)] or fitting
    fitting = fitting or [choices[0][0]]
    best = min(
        fitting,
        key=lambda units: next(
            (
                abs(np.median(units[role].convert(samples[role])) - MILD_CELSIUS)
                for role in TEMPERATURES
                if role in units
            ),
            0,
        ),
    )
    guessed = _is_fahrenheit(best) and not layout.unit_systems and not layout.units.get("temp")
    doubts = [
        role
        for role in samples
        if role not in known
        and (
            any(units[role] != best[role] for units in fitting)
            or (guessed and role in (*TEMPERATURES, *PLAIN_UNIT_SYSTEMS[-1]))
        )
    ]
    if doubts:
        listed = ", ".join(f"`{rows.roles[role]}` in {best[role].name}" for role in doubts)
        raise UnclearInputError(
            f"{rows.sheet.name}: it does not state all its units. It seems to have {listed}.",
            _suggest(rows, {role: best[role] for role in doubts}),
        )
    for role in samples.keys() & WEATHER.keys() - {"weather"}:
        _check_possible(rows, role, samples[role], best[role])
    return best


def _expand(system: Mapping[str, Any], samples: Samples) -> dict[str, Unit]:
    names = {role: system.get(role, system.get("temp") if role in TEMPERATURES else None) for role in samples}
    return {role: unit for role, name in names.items() if name and (unit := find_unit(role, name))}


def _is_fraction(values: np.ndarray) -> bool:
    return bool(np.quantile(np.abs(values), 0.98) <= 1 and (values % 1).any())


def _is_fahrenheit(units: Mapping[str, Unit]) -> bool:
    return any(unit.name == "°F" for unit in units.values())


def _is_outside(values: np.ndarray, low: float, high: float, share: float) -> bool:
    outside = values[(values < low) | (values > high)]
    return len(outside) > share * len(values) and len(np.unique(outside)) > min(1, len(np.unique(values)) - 1)


def _fits(samples: Samples, units: Mapping[str, Unit], decimals: Mapping[str, list[int]]) -> bool:
    values = {role: units[role].convert(sample) for role, sample in samples.items()}
    for role, sample in samples.items():
        kind = "temp" if role.startswith("temp") else role
        if (kind in LIKELY and _is_outside(values[role], *LIKELY[kind], UNLIKELY_SHARE)) or (
            role == "humidity" and values[role].max() <= 1
        ):
            return False
        fewest, most = decimals.get(kind, (0, 9))
        needed = next(
            digits
            for digits in range(10)
            if digits == 9 or np.allclose(sample, sample.round(digits), rtol=0, atol=1e-6)
        )
        if needed > most or (needed < fewest and len(np.unique(sample)) >= FEWEST_VALUES):
            return False
    return not _is_belied_by_humidity(samples, units)


def _is_belied_by_humidity(samples: Samples, units: Mapping[str, Unit]) -> bool:
    """Temperature and dew point give the humidity by Magnus's formula, but only in their right unit."""
    if len({len(samples.get(role, ())) for role in ("temp", "dewpoint", "humidity")}) > 1 or "temp" not in samples:
        return False
    misses = {}
    for unit in UNITS["temp"][:2]:
        temp, dew = (unit.convert(samples[role]) for role in ("temp", "dewpoint"))
        misses[unit] = np.median(
            np.abs(100 * np.exp(17.62 * (dew / (243.12 + dew) - temp / (243.12 + temp))) - samples["humidity"])
        )
    return min(misses.values()) < 1.5 and misses.get(units["temp"], 0) > 4


def _check_possible(rows: Rows, role: str, sample: np.ndarray, unit: Unit) -> None:
    bounds = WEATHER[role].lowest - (role == "humidity"), WEATHER[role].highest
    if _is_outside(unit.convert(sample), *bounds, IMPOSSIBLE_SHARE):
        doubt = f"{rows.sheet.name}: much of `{rows.roles[role]}`, up to {sample.max():g}, is impossible as {role} in {unit.name}."
        tenths = find_unit(role, f"0.1 {unit.name}")
        if tenths and role in TEMPERATURES and not _is_outside(tenths.convert(sample), *bounds, 0):
            raise UnclearInputError(
                f"{doubt} It seems to be in tenths, and then its rain and wind may be too.",
                _suggest(rows, {role: tenths}),
            )
        raise UnclearInputError(f"{doubt} It can be left out.", {"columns": {"ignore": rows.roles[role]}})


def _suggest(rows: Rows, units: Mapping[str, Unit]) -> dict[str, dict[str, str]]:
    scope = "" if rows.kind == "history" else f"{rows.kind}:"
    return {
        "units": {
            f"{scope}{rows.roles[role] if '=' not in rows.roles[role] else role}": unit.name.replace("°", "")
            for role, unit in units.items()
        }
    }
