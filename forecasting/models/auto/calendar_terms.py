"""The calendar terms: the weekly pattern, holidays and the season. `priors.py` describes each."""

import numpy as np

from ...features.day_kinds import DayKind
from .bases import cross, hat_basis, one_hot, periodic_kernel
from .conditions import Conditions
from .terms import Hours, Term, make_term

WEEKS_A_YEAR, HALF_MONTHS = 52, 24
ANNUAL_SCALE_WEEKS = 2.0  # School holidays and festivals move by a week or two between years.
SOLSTICE_YEARS = -10 / 365  # 21 December.
FRIDAY, SATURDAY, SUNDAY, MONDAY = 4, 5, 6, 0


def build_calendar_terms(conditions: Conditions) -> list[Term]:
    return [*_build_week(conditions), *_build_holidays(conditions), *_build_season(conditions)]


def _build_week(conditions: Conditions) -> list[Term]:
    driver, off, weekday = "hour and weekday", conditions.off, conditions.weekday
    off_tomorrow = np.r_[off[1:], weekday[-1] in (FRIDAY, SATURDAY)]
    off_yesterday = np.r_[weekday[0] in (SUNDAY, MONDAY), off[:-1]]
    eves = cross(np.array([off_tomorrow, off_yesterday]), conditions.day_types)
    return [
        make_term("profile", driver, conditions.day_types, hours=Hours.EACH),
        make_term("weekday", driver, one_hot(weekday, 7), hours=Hours.EACH),
        make_term("eve", driver, eves, hours=Hours.EACH),
    ]


def _build_holidays(conditions: Conditions) -> list[Term]:
    driver, kinds = "holidays", one_hot(conditions.kind, len(DayKind))
    holidays = kinds[[DayKind.HOLIDAY, DayKind.MINOR_HOLIDAY]]
    months = one_hot((conditions.season * 12).astype(int), 12)
    slump = conditions.usual_change[None]
    return [
        make_term("holiday", driver, holidays, hours=Hours.EACH),
        make_term("holiday_month", driver, months * holidays.sum(axis=0), hours=Hours.SMOOTH),
        make_term("near_holiday", driver, kinds[DayKind.BEFORE_HOLIDAY : DayKind.THANKSGIVING], hours=Hours.SMOOTH),
        make_term("feast", driver, kinds[DayKind.THANKSGIVING :], hours=Hours.SMOOTH),
        make_term("slump", driver, slump, prior_mean=1.0),
        make_term("slump_hours", driver, slump * conditions.day_types, hours=Hours.SMOOTH),
        make_term("new_years_night", driver, kinds[[DayKind.NEW_YEAR]], hours=Hours.EACH),
        make_term("school", "school holidays", conditions.day_types * conditions.school_holiday, hours=Hours.EACH),
    ]


def _build_season(conditions: Conditions) -> list[Term]:
    driver, angle = "season", 2 * np.pi * (conditions.season - SOLSTICE_YEARS)
    waves = np.array([np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)])
    weeks, half_months = (_divide_year(conditions.season, count) for count in (WEEKS_A_YEAR, HALF_MONTHS))
    return [
        make_term("daylight", driver, conditions.day_types * np.cos(angle), hours=Hours.EACH),
        make_term("season_hours", driver, cross(waves, conditions.day_types), hours=Hours.SMOOTH),
        make_term("annual", driver, weeks, periodic_kernel(WEEKS_A_YEAR, ANNUAL_SCALE_WEEKS)),
        make_term(
            "annual_hours", driver, half_months * conditions.day_types[0], periodic_kernel(HALF_MONTHS, 1), Hours.SMOOTH
        ),
        make_term("annual_wave", driver, conditions.seasons),
    ]


def _divide_year(season: np.ndarray, knots: int) -> np.ndarray:
    """A piecewise-linear basis whose end joins its start."""
    inputs = hat_basis(season * knots, np.arange(knots + 1))
    inputs[0] += inputs[-1]
    return inputs[:-1]
