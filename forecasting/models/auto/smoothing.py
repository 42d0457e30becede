"""Means of a reading over nearby hours. Readings are days by slots, and NaN where unknown."""

import numpy as np

DAYTIME = slice(6, 21)  # Nine rides in ten fall in these hours.
OTHER_HOURS_WEIGHT = 1e-4  # The other hours matter only on a day with no reading in the hours asked for.
MEMORY_HALF_LIVES = 4  # Older readings would weigh under a sixteenth.


def average_day(values: np.ndarray, hours: slice = DAYTIME) -> np.ndarray:
    """Each day's mean over some of its hours, as days by 1."""
    weights = np.full(values.shape[1], OTHER_HOURS_WEIGHT, np.float32)
    weights[hours] = 1
    known = np.isfinite(values)
    weight = known @ weights
    return (np.where(known, values, 0) @ weights / np.where(weight > 0, weight, np.nan))[:, None]


def average_past(values: np.ndarray, half_life_steps: float, lag_steps: int = 0) -> np.ndarray:
    """Exponentially weighted mean of the past, from `lag_steps` back. A step with no known past keeps its own value.

    >>> average_past(np.array([[4.0, 0.0, np.nan, 1.0]]), half_life_steps=0.1, lag_steps=1).tolist()
    [[4.0, 4.0, nan, 1.0]]
    """
    series = values.ravel()
    fading = 0.5 ** (np.arange(int(MEMORY_HALF_LIVES * half_life_steps) + 1) / half_life_steps)
    kernel, known = np.r_[np.zeros(lag_steps), fading], np.isfinite(series)
    total, weight = (np.convolve(each, kernel)[: len(series)] for each in (np.where(known, series, 0), known))
    mean = np.where(weight > 0, total / np.maximum(weight, 1e-9), series)
    return np.where(known, mean, np.nan).reshape(values.shape).astype(np.float32)


def average_coming(values: np.ndarray, half_life_steps: float) -> np.ndarray:
    """Exponentially weighted mean of the steps after each step."""
    return np.flip(average_past(np.flip(values), half_life_steps, lag_steps=1))
