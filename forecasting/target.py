"""The log scale on which models learn, and the way back."""

from typing import Any

import numpy as np
import pandas as pd


def to_log(values: Any) -> Any:
    """Counts on the scale where level, weekly pattern and weather add up. Zero stays zero."""
    return np.log1p(values)


def from_log(values: Any) -> Any:
    """The inverse of `to_log`, never below zero. Of a mean on the log scale it gives less than the mean count.

    >>> from_log(to_log(np.array([0, 9]))).round(9).tolist()
    [0.0, 9.0]
    """
    return np.maximum(np.expm1(values), 0)


def build_target(counts: pd.DataFrame) -> pd.DataFrame:
    """The Target table of a Counts table. The parts of the count are left behind, so no model can read them."""
    keys = [name for name in ("datetime", "station") if name in counts]
    return counts[[*keys, "count"]].assign(log_count=to_log(counts["count"].astype(np.float32)), flag=counts["flag"])
