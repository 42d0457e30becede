"""Targets, ranges and moves, from each station's expected loss by starting stock. That loss is convex in the stock."""

import numpy as np

NEARLY_RIDES, NEARLY_SHARE = 0.5, 0.05  # A stock that loses no more than either above the best is nearly as good.
WORTH_MOVING = 0.05  # The least rides that one bike must save, after what it costs where it is taken.
TIE = 1e-6  # Rides. Within this, the stock nearest to half full wins.


def choose_targets(losses: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """
    >>> choose_targets(np.array([[3, 1, 0.5, 2, 4], [0, 0, 0, 0, 0]]), np.array([4, 4])).tolist()
    [2, 2]
    """
    best = losses <= losses.min(axis=1, keepdims=True) + TIE
    return np.where(best, np.abs(np.arange(losses.shape[1]) - capacity[:, None] / 2), np.inf).argmin(axis=1)


def find_ranges(losses: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest stock that are nearly as good as the target, which loses `least`."""
    good = losses <= (least + np.maximum(NEARLY_RIDES, NEARLY_SHARE * least))[:, None]
    return good.argmax(axis=1), losses.shape[1] - 1 - good[:, ::-1].argmax(axis=1)


def choose_moves(losses: np.ndarray, bikes: np.ndarray) -> np.ndarray:
    """The bikes to bring to each station, or to take. They add up to zero, and no other moves save more.

    The places that gain most from one more bike are paired with those that lose least by one fewer, while it pays.

    >>> choose_moves(np.array([[3, 2, 1, 0.99], [0, 0, 0, 0.0]]), np.array([0, 3])).tolist()
    [2, -2]
    """
    stations, stocks = np.nonzero(np.isfinite(losses[:, 1:]))
    worth = losses[stations, stocks] - losses[stations, stocks + 1]  # Of the bike that takes the stock one higher.
    present = stocks < bikes[stations]
    wanted, spare = np.flatnonzero(~present), np.flatnonzero(present)
    wanted, spare = wanted[np.argsort(-worth[wanted], kind="stable")], spare[np.argsort(worth[spare], kind="stable")]
    pairs = min(len(wanted), len(spare))
    moved = np.count_nonzero(worth[wanted[:pairs]] - worth[spare[:pairs]] >= WORTH_MOVING)
    brought, taken = (np.bincount(stations[each[:moved]], minlength=len(bikes)) for each in (wanted, spare))
    return brought - taken
