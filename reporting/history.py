"""The counts summed over stations, which is all that most charts need of a table with millions of rows."""

from dataclasses import dataclass

import pandas as pd

from ..schemas.columns import PARTS, CountFlag
from ..schemas.times import DAY, HOUR, is_daily

STEP_SLACK = 1.5  # A local day may last 25 hours, so only a longer wait than this many steps is a hole.


@dataclass(frozen=True)
class History:
    totals: (
        pd.DataFrame
    )  # One row a reported step: datetime, count, any parts, and the `rows` and `flagged` rows in it.
    step: str  # hour or day
    is_panel: bool

    @property
    def sound(self) -> pd.DataFrame:
        """The totals of the steps that have something to learn from. A closure is not low demand."""
        return self.totals[self.totals["flagged"] < self.totals["rows"]]

    @property
    def unit(self) -> str:
        return "rides a day" if self.step == "day" else "rides an hour"

    @property
    def step_length(self) -> pd.Timedelta:
        return DAY if self.step == "day" else HOUR

    def number_runs(self, times: pd.Series) -> pd.Series:
        """For sorted times, a number that goes up after each hole."""
        return (times.diff() > STEP_SLACK * self.step_length).cumsum()


def sum_counts(counts: pd.DataFrame) -> History:
    by_step = counts.filter(["count", *PARTS]).assign(flagged=counts["flag"] != CountFlag.NONE)
    groups = by_step.groupby(counts["datetime"])
    totals = groups.sum(min_count=1).assign(rows=groups.size()).reset_index()
    return History(totals, "day" if is_daily(totals["datetime"]) else "hour", is_panel="station" in counts)
