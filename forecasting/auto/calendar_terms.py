"""The terms of the system's model that depend on the date alone. Their sizes are in `priors.py`."""

import numpy as np

from ..daykinds import DayKind
from .bases import correlate_around, correlate_roughly, correlate_smoothly, cross, mark_classes, spread_over_knots
from .conditions import Conditions
from .knobs import K
from .priors import SIZES
from .ridge import Hours, Term

WEEKS_A_YEAR = 52


def split_by_day_type(conditions: Conditions) -> np.ndarray:
    """Two inputs: how far each day is a working day, and how far a day off."""
    return np.array([1 - conditions.off, conditions.off], np.float32)


def build_calendar_terms(conditions: Conditions, history: tuple[int, int], agility: float) -> list[Term]:
    """`history` holds the first and last day with counts, which fix the knots."""
    terms = []

    def add(name, driver, inputs, hours=Hours.SAME, correlation=None, scale=1.0, guess=None):
        if SIZES[name]:
            terms.append(
                Term(
                    name,
                    driver,
                    np.asarray(inputs, np.float32)[:, :, None],
                    SIZES[name] * scale,
                    hours,
                    correlation,
                    guess,
                )
            )

    c = conditions
    day_type = split_by_day_type(c)
    off = c.off
    eve = np.r_[off[1:], c.weekday[-1] in (4, 5)]
    after = np.r_[c.weekday[0] in (6, 0), off[:-1]]
    W = "hour and weekday"
    add("profile", W, day_type, Hours.EACH)
    add("weekday", W, mark_classes(c.weekday, 7), Hours.EACH)
    add("eve", W, cross(np.array([eve, after]), day_type), Hours.EACH)
    kinds = mark_classes(c.kind, len(DayKind))
    holiday = kinds[DayKind.HOLIDAY] + kinds[DayKind.MINOR_HOLIDAY]
    H = "holidays"
    add("holiday", H, kinds[[1, 2]], Hours.EACH)
    add("near_holiday", H, kinds[3:7], Hours.SMOOTH)
    add("feast", H, kinds[7:], Hours.SMOOTH)
    add("slump", H, [c.usual_change], guess=np.ones(1))
    add("slump_hours", H, cross(c.usual_change[None], day_type), Hours.SMOOTH)
    add("new_years_night", H, kinds[[DayKind.NEW_YEAR]], Hours.EACH)
    add("holiday_month", H, mark_classes((c.season * 12).astype(int), 12) * holiday, Hours.SMOOTH)
    add("school", "school holidays", day_type * c.school_holiday, Hours.EACH)
    angle = 2 * np.pi * (c.season + 10 / 365)
    S = "season"
    add("sun", S, day_type * np.cos(angle), Hours.EACH)
    add("sun2", S, cross(np.array([np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)]), day_type), Hours.SMOOTH)
    weeks = spread_over_knots(c.season * WEEKS_A_YEAR, np.arange(WEEKS_A_YEAR + 1))
    weeks[0] += weeks[-1]
    add("annual", S, weeks[:-1], correlation=correlate_around(WEEKS_A_YEAR, K("annual_reach", 2)))
    add("annual_smooth", S, [np.cos(angle), np.sin(angle)])

    first, last = history
    age = last - c.grid.day_numbers
    L = "level"
    weekly = np.arange(-35, last - first + 7, 7)
    level = spread_over_knots(age, weekly)
    add("base", L, np.ones((1, len(age))))
    add("level", L, level, correlation=correlate_roughly(weekly, 700), scale=agility)
    add("momentum", L, level, correlation=correlate_smoothly(weekly, K("mom_reach", 60)), scale=agility)
    daily = np.arange(-15, 43)
    days = spread_over_knots(age, daily)[1:-1]
    add("recent", L, days, correlation=correlate_roughly(daily[1:-1], K("recent_reach", 5)), scale=agility)
    add("recent_noise", L, days)
    step = K("drift_step", 90)
    knots = np.arange(0, last - first + step, step)
    knots = np.arange(2) * step if len(knots) < 2 else knots
    D = "drifting profile"
    add(
        "drift",
        D,
        cross(spread_over_knots(age, knots), day_type),
        Hours.EACH,
        np.kron(correlate_roughly(knots, 730), np.eye(2)),
    )
    knots = np.array([-28, -7, 0, 7, 14, 28, 49, 77])
    add(
        "recent_profile",
        D,
        cross(spread_over_knots(age, knots)[1:-1], day_type),
        Hours.SMOOTH,
        np.kron(correlate_roughly(knots[1:-1], K("rp_reach", 20)), np.array([[1, 0.5], [0.5, 1]])),
    )
    return terms
