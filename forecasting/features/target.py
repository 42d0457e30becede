"""The Target table, and the log transform with its inverse."""

from typing import Any

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError


def to_log(values: Any) -> Any:
    """Counts on the scale where level, weekly pattern and weather add up. Zero stays zero."""
    return np.log1p(values)


def from_log(values: Any) -> Any:
    """The inverse of `to_log`, never below zero. Of a mean on the log scale it gives less than the mean count.

    >>> from_log(to_log(np.array([0, 9]))).round(9).tolist()
    [0.0, 9.0]
    """
    return np.maximum(np.expm1(values), 0)


def require_rides(counts: pd.DataFrame) -> pd.DataFrame:
    if not counts["count"].any():
        raise InputError("Every count is 0, so there is nothing to learn. Name the right one with --column count=NAME.")
    return counts


def build_target(counts: pd.DataFrame, given_only: bool = False) -> pd.DataFrame:
    """The Target table of a Counts table. `casual` and `registered` add up to the count, so no model gets them.

    With `given_only`, the zeros that the input implies by leaving their rows out are dropped again.
    """
    if given_only and "implied" in counts:
        counts = counts[~counts["implied"] | (counts["flag"] == CountFlag.CLOSED)].reset_index(drop=True)
    target = counts.filter(["datetime", "station", "count"])
    target = target.assign(log_count=to_log(counts["count"]), flag=counts["flag"])
    return target.join(counts.filter(["arrivals", "with_bike", "with_dock"]))
