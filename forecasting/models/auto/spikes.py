"""Find days with far more rides than a station or the system has ever had, as from a stuck counter.

Robust weights limit what a large miss does to a fit, but a count that is a hundred times too high still carries the
total that it is part of. So such days are left out before anything is summed. A rise that lasts is let through.
"""

import numpy as np

from ...grid import find_nth_largest, mark_any

LASTING_DAYS = 5  # A level that was reached on this many days is no spike. The level's jumps take as long.
STATION_FACTOR = 3  # Times a station's share on its fifth-best day. Fairs and fine Sundays stay below it.
SYSTEM_FACTOR = 4  # Times the system's fifth-busiest day, or its fifth-highest daily peak.
# A station with more rides than all others together, and this many times its own share, must keep it up for longer.
TAKEOVER_FACTOR, TAKEOVER_DAYS = 20, 28
PSEUDO_RIDES = 10  # Added to both sides of a ratio, so that a group at a quiet station is no spike.


def find_spikes(counts: np.ndarray) -> np.ndarray:
    """Which days of which stations to leave out, as days by 1 by stations. `counts` is NaN where unknown."""
    seen = np.isfinite(counts)
    spikes = np.zeros((len(counts), 1, counts.shape[2]), bool)
    if counts.shape[2] > 1:
        spikes[:, 0] = _find_station_spikes(counts, seen)
    kept = seen & ~spikes
    steps = counts.sum(axis=2, where=kept)
    stations = np.maximum(mark_any(kept, 1).sum(axis=1), 1)
    for rides in (steps.sum(axis=1), steps.max(axis=1)):
        # Also for each station, so that stations which open together are no spike.
        spikes[_exceeds_record(rides) & _exceeds_record(rides / stations, 0)] = True
    return spikes


def _exceeds_record(rides: np.ndarray, pseudo_rides: float = PSEUDO_RIDES) -> np.ndarray:
    return rides > SYSTEM_FACTOR * (find_nth_largest(rides[:, None], LASTING_DAYS) + pseudo_rides)


def _find_station_spikes(counts: np.ndarray, seen: np.ndarray) -> np.ndarray:
    rides = counts.sum(axis=1, where=seen)
    profile = np.median(counts.sum(axis=2, where=seen), axis=0) + 1
    covered = np.einsum("dhs,h->ds", seen, profile / profile.sum())  # The part of the day's rides that is reported.
    usual = find_nth_largest(rides, len(rides))
    ratios = np.where(rides > 0, (rides + PSEUDO_RIDES) / (covered * usual + PSEUDO_RIDES), 0)
    # The middle station says how busy the day was. The floor keeps the others' outage from making a spike.
    middle = np.sort(ratios, axis=1)[np.arange(len(rides)), -((rides > 0).sum(axis=1) // 2 + 1)]
    shares = ratios / np.maximum(middle, 1 / STATION_FACTOR)[:, None]
    takeover = (2 * rides > rides.sum(axis=1, keepdims=True)) & (
        shares > TAKEOVER_FACTOR * find_nth_largest(shares, TAKEOVER_DAYS)
    )
    return takeover | (shares > STATION_FACTOR * find_nth_largest(shares, LASTING_DAYS))
