"""The total of a panel, as if the same stations had always reported."""

import numpy as np

ROUNDS = 4  # The alternating estimates of shares and totals converge within a few iterations.
MIN_COVERAGE = 0.02  # As a share of the usual rides. A few quiet stations say too little about the total.


def estimate_total(counts: np.ndarray) -> np.ndarray:
    """Rank-one fit of count = total x station's share, so that no opening or outage moves the total.

    `counts` is days by slots by stations. The total is scaled to the last week's stations, and NaN where none reported.
    """
    days, slots, stations = counts.shape
    counts = counts.reshape(-1, stations)
    seen = np.isfinite(counts)
    by_station, by_step = (counts.sum(axis=axis, where=seen, dtype=float) for axis in (0, 1))
    seen, total = seen.astype(np.float32), np.ones(len(counts), np.float32)
    coverage = total
    for _ in range(ROUNDS):
        shares = (by_station + 1e-6) / (total @ seen + 1e-9)
        coverage = seen @ (shares * (total @ seen > 0)).astype(np.float32)
        total = ((by_step + 1e-6) / (coverage + 1e-12) * (coverage > 0)).astype(np.float32)
    enough = coverage > MIN_COVERAGE * np.median(coverage[coverage > 0])
    scale = coverage[enough][-7 * slots :].mean()
    return np.where(enough, by_step * scale / (coverage + 1e-12), np.nan).reshape(days, slots)
