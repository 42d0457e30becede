"""The counts summed over stations, which is all that most charts need of a table with millions of rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..schemas.columns import PARTS, CountFlag
from ..schemas.times import DAY, HOUR, end_of, find_step_starts, is_daily
from .wording import say_unit

STEP_SLACK = 1.5  # A local day may last 25 hours, so only an interval of more than this many steps is a gap.


@dataclass(frozen=True)
class SystemCounts:
    # A row for each reported step: datetime, count, any parts, the number of `rows` summed, and of those `flagged`.
    totals: pd.DataFrame
    step: str  # hour or day
    is_panel: bool
    implied: int  # The zeros that the input gave by leaving their rows out.

    @property
    def usable(self) -> pd.DataFrame:
        """The totals of the steps with at least one unflagged count, so that a closure is not shown as low demand."""
        return self.totals[self.totals["flagged"] < self.totals["rows"]]

    @property
    def unit(self) -> str:
        return say_unit(self.step)

    @property
    def end(self) -> pd.Timestamp:
        return end_of(self.totals["datetime"], daily=self.step == "day")

    @property
    def step_length(self) -> pd.Timedelta:
        return DAY if self.step == "day" else HOUR

    def number_segments(self, times: pd.Series) -> pd.Series:
        """Number the runs of consecutive steps in sorted times: the number goes up after each gap."""
        return (times.diff() > STEP_SLACK * self.step_length).cumsum()


def sum_counts(counts: pd.DataFrame) -> SystemCounts:
    starts, flagged = find_step_starts(counts["datetime"]), (counts["flag"] != CountFlag.NONE).to_numpy()
    totals = counts[["datetime"]].iloc[starts].reset_index(drop=True)
    totals["count"] = np.add.reduceat(counts["count"].to_numpy(), starts)
    for name in counts.columns.intersection(list(PARTS)):
        totals[name] = counts[name].groupby(counts["datetime"]).sum(min_count=1).to_numpy()
    totals["flagged"], totals["rows"] = np.add.reduceat(flagged, starts), np.diff(starts, append=len(counts))
    implied = int(counts["implied"].sum()) if "implied" in counts else 0
    return SystemCounts(totals, "day" if is_daily(totals["datetime"]) else "hour", "station" in counts, implied)
