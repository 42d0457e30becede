"""How much of each step's demand a count could show: the share of the step in which the station had a bike.

Arrays are days by slots by stations. A count is expected to be the demand times this exposure.
"""

import numpy as np
import pandas as pd

from ....schemas.times import is_daily
from ...grid import EMPTY_SHARE, HOURS_A_DAY, Grid, locate_counts, mark_usable
from .total import estimate_total

RIDES_BY_SHARE = {"with_bike": "count", "with_dock": "arrivals"}
MIN_EXPOSURE = 0.01  # A ride in less than this share of a step is an error of the clocks, and tells no rate.
MIN_USUAL_EXPOSURE = 0.2  # A guess for a step without status may multiply its rides by five at most.
LAG_SHARE = 0.05  # Of a step. Rides in so much of an empty one come from reports that lag, and prove no bike.
PRIOR_DAYS = 1  # Of status: an hour's usual share is drawn toward one, and a weekday's toward that hour's.
PRIOR_RIDES = 10  # By which each ratio of rides is drawn toward one, so that a few hours of status change little.


def weigh_counts(counts: np.ndarray, with_bike: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The counts and their exposure, both zero where a station could show nothing. Without status, it is None."""
    if with_bike is None:
        return counts, None
    exposure = _estimate_exposure(counts, with_bike)
    # Sparse reports leave room for a bike that came and went, but a whole day without a ride had none.
    idle_days = ~((counts > 0) | (np.fmin(with_bike, exposure) >= EMPTY_SHARE)).any(axis=1, keepdims=True)
    shown = (exposure >= MIN_EXPOSURE) & ~idle_days
    return counts * shown, exposure * shown


def fill_usual_rows(target: pd.DataFrame) -> pd.DataFrame:
    """A Target with the exposures that a model would take, so that demand can be scored where the status has a gap."""
    names = [name for name, rides in RIDES_BY_SHARE.items() if name in target and rides in target]
    for name in names:
        usable, shares = mark_usable(target), target[name].to_numpy()
        filled = np.float32(1) if np.isnan(shares).all() else _estimate_rows(target, usable, name)
        target = target.assign(**{name: np.where(usable, filled, shares)})
    return target


def _estimate_rows(target: pd.DataFrame, usable: np.ndarray, name: str) -> np.ndarray:
    slots = 1 if is_daily(target["datetime"]) else HOURS_A_DAY
    cells, places, stations = locate_counts(target, slots)
    grid, rides = Grid.around(cells, slots), target[RIDES_BY_SHARE[name]].to_numpy(np.float32)
    columns = np.where(usable, rides, np.nan), target[name].to_numpy()
    exposure = _estimate_exposure(*(grid.lay_out(cells, places, len(stations), each) for each in columns))
    return exposure.reshape(-1, len(stations))[cells - grid.first_cell, places]


def estimate_rates(counts: np.ndarray, with_bike: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Roughly each step's rides with bikes throughout, going by the `learnt` steps. Zero if it is unknown."""
    known = np.isfinite(counts) & np.isfinite(with_bike)
    rides = np.where(known, counts, 0)
    rates = (rides.sum(axis=2, keepdims=True) - rides + PRIOR_RIDES) * known  # How busy the other stations are.
    rates *= rides.sum(axis=(0, 1)) / (rates.sum(axis=(0, 1)) + 1e-9)
    counted, expected = (each.sum(axis=0, where=known & learnt) for each in (rides, rates * with_bike))
    by_station = (counted.sum(axis=0) + PRIOR_RIDES) / (expected.sum(axis=0) + PRIOR_RIDES)
    return rates * (by_station * (counted + PRIOR_RIDES) / (expected * by_station + PRIOR_RIDES))


def _estimate_exposure(counts: np.ndarray, with_bike: np.ndarray) -> np.ndarray:
    """`with_bike` without gaps, and raised in a station's empty steps as far as its rides show unreported bikes.

    That is judged in the steps that follow an empty one. In an empty step itself, the rides may be why it is empty.
    """
    empty = with_bike < EMPTY_SHARE
    follows = np.roll(empty, counts.shape[2]) & np.isfinite(counts) & np.isfinite(with_bike)
    rates = estimate_rates(counts, with_bike, ~follows)
    excess, possible = (each.sum(axis=(0, 1), where=follows) for each in (counts - rates * with_bike, rates * empty))
    unreported = (excess / (possible + PRIOR_RIDES) - LAG_SHARE).clip(0)
    return _fill_usual(counts, np.minimum(with_bike + unreported * empty, 1))


def _fill_usual(counts: np.ndarray, with_bike: np.ndarray) -> np.ndarray:
    """`with_bike`, with the station's usual share for that hour of the week in each step without status.

    Taking those steps as fully stocked would put a step into the level where the status begins. But a station that had
    more rides in them than in the steps with status was less often empty then, and gets less of its usual emptiness.
    """
    seen = np.isfinite(counts)
    known = seen & np.isfinite(with_bike)
    unknown = seen & ~known
    if not (known.any() and unknown.any() and (counts > 0).any()):
        return np.where(known, with_bike, np.float32(1))
    total = np.nan_to_num(estimate_total(counts)).astype(np.float32)[:, :, None]
    watched, empty = (_sum_weekdays(total * each) for each in (known, np.where(known, 1 - with_bike, 0)))
    prior = PRIOR_DAYS * total.mean(axis=0) + 1e-9
    by_hour = empty.sum(axis=0) / (watched.sum(axis=0) + prior)
    usually_empty = (empty + prior * by_hour) / (watched + prior)

    watched, empty = (each.sum(axis=(0, 1)) for each in (watched, empty))
    rides, other_rides = (counts.sum(axis=(0, 1), where=each) for each in (known, unknown))
    other_share = other_rides / ((total * unknown).sum(axis=(0, 1)) + 1e-9)
    hidden = 1 - (other_share * (watched - empty) + PRIOR_RIDES) / (rides + PRIOR_RIDES)
    borne_out = (hidden * watched / (empty + 1e-9)).clip(0, 1)
    usual = np.maximum(1 - borne_out * usually_empty, MIN_USUAL_EXPOSURE).astype(np.float32)
    return np.where(known, with_bike, usual[np.arange(len(counts)) % 7])


def _sum_weekdays(values: np.ndarray) -> np.ndarray:
    return np.array([values[day::7].sum(axis=0) for day in range(7)])
