"""Histograms, used by both the forecast report and the study report."""

import numpy as np
import pandas as pd

from .blocks import Chart
from .charts import draw_histogram, make_chart
from .wording import UNDEFINED, say_count, say_number, say_share

BINS = 30
MIN_RESOLUTION = 1e-9  # As a share of the largest value. Smaller differences are rounding, and give zero-width bins.
CENTRAL_80 = (0.1, 0.9)
DOMINANT_SHARE = 0.5  # If one value has this share of a column, the title names it instead of a range.


def choose_edges(values: np.ndarray) -> np.ndarray:
    """Bin edges whose width is a multiple of the data's resolution, such as 1 for counts.

    Otherwise some bins would span more possible values than others, and show spikes that are not in the data.

    >>> choose_edges(np.array([0.0, 1.0, 3.0])).tolist()
    [-0.5, 0.5, 1.5, 2.5, 3.5]
    """
    distinct = np.unique(values)
    span = distinct[-1] - distinct[0]
    usual_gap = np.quantile(np.diff(distinct), 0.5, method="lower") if span else 1.0
    resolution = max(usual_gap, MIN_RESOLUTION * np.abs(distinct).max())
    width = resolution * max(1, np.ceil(span / BINS / resolution))
    return distinct[0] - resolution / 2 + width * np.arange(int((span + resolution / 2) / width) + 2)


def chart_distribution(values: pd.Series, name: str, unit: str, row: str) -> Chart:
    """A histogram of a column with at least one number. `row` is the noun for one value, such as "hour"."""
    known = values.dropna().astype(float)
    bars = draw_histogram(known.to_numpy(), choose_edges(known.to_numpy()))
    note = f"Skew {_say_moment(known.skew())}, excess kurtosis {_say_moment(known.kurt())}."
    if len(known) < len(values):
        note += f" Missing in {say_count(len(values) - len(known), row)}."
    return make_chart(f"{name} is {_say_usual(known, row)}", [bars], unit, f"{row.capitalize()}s", note, "small")


def _say_usual(values: pd.Series, row: str) -> str:
    median = values.median()
    share = (values == median).mean()
    if share == 1:
        return f"always {say_number(median)}"
    if share >= DOMINANT_SHARE:
        return f"{say_number(median)} in {say_share(np.floor(100 * share) / 100)} of {row}s"
    low, high = values.quantile(list(CENTRAL_80))
    return f"mostly {say_number(low)} to {say_number(high)}"


def _say_moment(value: object) -> str:
    return f"{value:z.2f}" if isinstance(value, float) and np.isfinite(value) else UNDEFINED
