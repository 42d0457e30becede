"""Explain the system's forecast as the rides of a usual hour, times a factor for each thing that is not usual."""

from dataclasses import replace

import numpy as np

from ...features.day_kinds import DayKind
from ...features.target import from_log
from .conditions import SATURDAY, Conditions
from .scenarios import WARMTH, trust_reading
from .spread import USUAL_SMALL_COUNT_GAP

# The drivers beside the weather's columns and the user's inputs.
HOLIDAYS, SCHOOL_HOLIDAYS, WEATHER_RISK, CLOSURES = "holidays", "school_holidays", "weather_risk", "closures"


def find_usual_days_off(conditions: Conditions) -> np.ndarray:
    """For each weekday, 1 if it is mostly a day off when it is no holiday. Where unknown, the weekend is."""
    ordinary = conditions.kind == DayKind.ORDINARY
    off, days = (np.bincount(conditions.weekday, each, 7) for each in (ordinary * conditions.off, ordinary))
    return np.where(days > 0, off > days / 2, np.arange(7) >= SATURDAY).astype(float)


def strip_holidays(conditions: Conditions, usually_off: np.ndarray) -> Conditions:
    """The same days as ordinary ones. `usually_off` says for each weekday whether it is a day off."""
    zeros = np.zeros(conditions.grid.days)
    return replace(conditions, kind=zeros.astype(int), usual_change=zeros, off=usually_off[conditions.weekday])


def compare_weather(
    names: list[str], effects: np.ndarray, ordinary: np.ndarray, lead: np.ndarray
) -> dict[str, np.ndarray]:
    """Each reading's effect beyond the ordinary one, as far as it is known and trusted. All of WARMTH count as `temp`.

    Those readings move together, so the fit shares their effect out among them in no meaningful way.
    """
    drivers: dict[str, np.ndarray] = {}
    for name, departure in zip(names, np.nan_to_num(effects - ordinary), strict=True):
        driver = "temp" if name in WARMTH else name
        drivers[driver] = drivers.get(driver, 0) + trust_reading(name, lead) * departure
    return drivers


def find_factors(centre: np.ndarray, effects: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The ratio that each effect makes to the count, when it is taken out of `centre`, the log prediction, in turn."""

    def count(log: np.ndarray) -> np.ndarray:
        return from_log(log) + USUAL_SMALL_COUNT_GAP

    factors = {}
    for name, effect in effects.items():
        factors[name], centre = count(centre) / count(centre - effect), centre - effect
    return factors
