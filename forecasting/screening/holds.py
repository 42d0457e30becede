"""What a hold does to the counts and to the stations that are forecast."""

from collections.abc import Sequence

import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.findings import Doubt
from ...schemas.settings import Period
from ...schemas.times import localize, wall_clock
from ..cleaning.periods import match_rows

ARRIVALS = "arrivals"  # The kind of doubt that holds that column alone.
ABOUT_ARRIVALS = (ARRIVALS, "no_arrivals")


def count_rides(counts: pd.DataFrame, periods: Sequence[Period], kind: str) -> int:
    """The rides in the periods of a doubt. Arrivals are weighted by departures, so that a mended clock shows too."""
    if not periods:
        return 0
    rows = match_rows(counts, periods, whole=False)
    if kind not in ABOUT_ARRIVALS:
        return int(counts["count"].to_numpy()[rows].sum())
    return int(counts.loc[rows, ARRIVALS].mul(counts.loc[rows, "count"] + 1).sum()) if ARRIVALS in counts else 0


def flag_held(counts: pd.DataFrame, doubts: Sequence[Doubt]) -> pd.DataFrame:
    """Flag the held Counts as SUSPECT. That replaces DEAD, which a fit would ignore, but no other flag.

    Arrivals that are held become unknown.
    """
    periods = [period for doubt in doubts if doubt.held and doubt.kind == ARRIVALS for period in doubt.periods]
    if periods and ARRIVALS in counts:
        counts = counts.assign(arrivals=counts[ARRIVALS].mask(match_rows(counts, periods, whole=False)))
    if not (held := [doubt for doubt in doubts if doubt.held and doubt.kind != ARRIVALS]):
        return counts
    counts = _add_absent_rows(counts, held)
    flag = counts["flag"].cat.set_categories([flag.value for flag in CountFlag])
    suspect = match_rows(counts, [period for doubt in held for period in doubt.periods], whole=False)
    suspect &= flag.isin([CountFlag.NONE.value, CountFlag.DEAD.value]).to_numpy()
    return counts.assign(flag=flag.mask(suspect, CountFlag.SUSPECT.value))


def list_shut_stations(counts: pd.DataFrame, doubts: Sequence[Doubt], accepted: Sequence[Doubt]) -> tuple[str, ...]:
    """Those to forecast as closed, lest rides count twice: new ones that are held, and those accepted as gone."""
    named = [(doubt, doubt.newcomers) for doubt in doubts if doubt.held] + [(each, each.gone) for each in accepted]
    shut = set()
    for doubt, stations in ((doubt, stations) for doubt, stations in named if stations and "station" in counts):
        rows = counts[counts["station"].isin(stations) & (counts["count"] > 0) & (counts["flag"] == CountFlag.NONE)]
        since = rows[wall_clock(rows["datetime"]) >= max(period.start for period in doubt.periods)]
        shut |= set(stations).difference(since["station"].unique())
    return tuple(sorted(shut))


def _add_absent_rows(counts: pd.DataFrame, held: Sequence[Doubt]) -> pd.DataFrame:
    """A station that is missing from a held export gets rows to flag, or it would pass for closed."""
    periods = [period for doubt in held for period in doubt.periods if set(period.stations) & set(doubt.gone)]
    if not periods or "station" not in counts:
        return counts
    times = pd.DatetimeIndex(counts["datetime"].unique())
    parts = []
    for period in periods:
        start, end = localize(pd.DatetimeIndex([period.start, period.end]), times.tz)
        stations = counts["station"].cat.categories.intersection(list(period.stations))
        keys = pd.MultiIndex.from_product(
            [times[(times >= start) & (times < end)], stations], names=["datetime", "station"]
        )
        parts.append(keys.to_frame(index=False).astype({"station": counts["station"].dtype}))
    zeros = pd.concat(parts).assign(count=0, flag=CountFlag.NONE.value, implied=True)
    zeros = zeros.astype({"flag": counts["flag"].dtype})
    both = pd.concat([counts.assign(implied=counts.get("implied", False)), zeros])
    return both.drop_duplicates(["datetime", "station"]).sort_values(["datetime", "station"], ignore_index=True)
