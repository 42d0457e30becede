"""The total of a panel, as if the same stations had always reported."""

import numpy as np

ROUNDS = 4  # The alternating estimates of shares and totals converge within a few iterations.
MIN_COVERAGE = 0.02  # As a share of the usual rides. A few quiet stations say too little about the total.
MIN_STOCKED_SHARE = 0.25  # Of the usual share of the demand that finds a bike. With less, a few rides set the total.


def estimate_total(counts: np.ndarray, exposure: np.ndarray | None = None) -> np.ndarray:
    """Rank-one fit of count = total x station's share, so that no opening or outage moves the total.

    `counts` is days by slots by stations. The total is scaled to the last week's stations, and NaN where none reported.
    With each count's `exposure`, it is the total as if they had always had bikes.
    """
    days, slots, stations = counts.shape
    counts = counts.reshape(-1, stations)
    seen = np.isfinite(counts)
    by_station, by_step = (counts.sum(axis=axis, where=seen, dtype=float) for axis in (0, 1))
    seen, total = seen.astype(np.float32), np.ones(len(counts), np.float32)
    reported, seen = seen, seen if exposure is None else seen * exposure.reshape(seen.shape)
    coverage = shares = total
    for _ in range(ROUNDS):
        shares = (by_station + 1e-6) / (total @ seen + 1e-9)
        shares = (shares * (total @ seen > 0)).astype(np.float32)
        coverage = seen @ shares
        total = ((by_step + 1e-6) / (coverage + 1e-12) * (coverage > 0)).astype(np.float32)
    if_stocked = coverage if exposure is None else reported @ shares
    enough = coverage > MIN_COVERAGE * np.median(coverage[coverage > 0])
    enough &= coverage >= MIN_STOCKED_SHARE * min(np.median(coverage[enough] / if_stocked[enough]), 1) * if_stocked
    scale = if_stocked[enough][-7 * slots :].mean()
    return np.where(enough, by_step * scale / (coverage + 1e-12), np.nan).reshape(days, slots)
