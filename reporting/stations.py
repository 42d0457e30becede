"""The report's station section: every station with its error, a map, and the stations that need a look."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.columns import CountFlag, ForecastFlag
from ..schemas.times import midnight
from .accuracy import split_scores
from .blocks import Block, HoursBlock, TableBlock, make_table
from .charts import BLUE, ORANGE
from .content import ForecastReport
from .headline import select_flagged
from .history import SystemCounts
from .places import Mark, chart_map, link_stations, make_finder, name_stations, sum_rides
from .timeline import LEAD_IN_DAYS, WEEK_DAYS
from .wording import say_code, say_count, say_number, say_share, say_shown

MAX_RANKED = 10
STATION_FLAGS = (ForecastFlag.NEW_STATION, ForecastFlag.CLOSED, ForecastFlag.DEAD_FEED)
LARGE_BIAS = 0.5  # A forecast that is 50% too high or too low is off by more than weather explains.
MIN_JUDGED_RIDES = 100  # With fewer scored rides, chance alone gives such a bias, or the worst rank.
MARKS = {"Station": Mark(BLUE), "Needs a look": Mark(ORANGE, "diamond")}


def name_all_stations(content: ForecastReport) -> pd.Series:
    """Those of the history and those of the forecast."""
    ids = content.counts["station"].cat.categories
    return name_stations(ids.union(sum_rides(content.coming.rows).index) if content.coming else ids, content.stations)


def show_stations(
    content: ForecastReport, history: SystemCounts, names: pd.Series, hours: HoursBlock | None
) -> Iterator[Block]:
    if content.coming:
        rows, period = content.coming.rows, "in the forecast"
    else:
        rows, period = _select_recent(content.counts, history, LEAD_IN_DAYS), f"in the last {LEAD_IN_DAYS} days"
    rides = sum_rides(rows).reindex(names.index, fill_value=0).sort_values(ascending=False, kind="stable")
    scores, baseline = split_scores(content.scores, "station")
    judged = scores[(scores["rows"] * scores["mean_actual"] >= MIN_JUDGED_RIDES) & scores.index.isin(names.index)]
    concerns = _find_concerns(content, history, judged["bias"]).reindex(rides.index).dropna()

    plain, needs_look = MARKS
    texts = concerns.reindex(rides.index).fillna(rides.map("{:,.0f} rides".format))
    kinds = np.where(rides.index.isin(concerns.index), needs_look, plain)
    shown = pd.DataFrame({"weight": rides, "text": texts, "kind": kinds}).assign(name=names)
    places = tuple(
        chart_map("Where the stations are", f"A larger mark has more rides {period}.", content.stations, shown, MARKS)
    )
    numbers = {"Rides": [f"{count:,.0f}" for count in rides]}
    note = f"The busiest come first, by their rides {period}."
    if len(scores):
        errors = scores.reindex(rides.index)
        numbers |= {"Error": [*map(say_number, errors["mae"])], "Bias": [*map(say_share, errors["bias"])]}
        note += f" The error is in {history.unit}. A bias above zero means that the forecasts were too high."
    yield from places
    yield make_finder(names[rides.index], {}, numbers, note, "half" if places else "wide")
    if hours:
        yield hours
    if len(ratios := (judged["mae"] / baseline["mae"][baseline["mae"] > 0]).dropna()):
        yield _tabulate_weakest(ratios, judged, names, history)
    if len(concerns):
        texts = {"Station": link_stations(names[concerns.index]), "Why": concerns}
        numbers = {f"Rides {period}": [f"{count:,.0f}" for count in rides[concerns.index]]}
        yield make_table(f"{say_count(len(concerns), 'station')} could do with a look", texts, numbers)


def _select_recent(counts: pd.DataFrame, history: SystemCounts, days: int) -> pd.DataFrame:
    """The rows of the last `days` days. Counts are sorted by time, so a binary search skips the older rows."""
    start = midnight(history.totals["datetime"].iloc[-1], 1 - days)
    return counts.iloc[int(counts["datetime"].searchsorted(start)) :]


def _find_concerns(content: ForecastReport, history: SystemCounts, bias: pd.Series) -> pd.Series:
    """The problems that each station has now, by id. Stations without any are left out."""
    week = _select_recent(content.counts, history, WEEK_DAYS)
    totals, newest = sum_rides(week), week.drop_duplicates("station", keep="last")
    found = {
        "no counts in the last week": set(content.counts["station"].cat.categories) - set(totals.index),
        "no rides in the last week": set(totals.index[totals == 0]),
        "counter looks dead": set(newest.loc[newest["flag"] == CountFlag.DEAD, "station"]),
        f"forecasts over {say_share(LARGE_BIAS)} too high": set(bias.index[bias > LARGE_BIAS]),
        f"forecasts over {say_share(LARGE_BIAS)} too low": set(bias.index[bias < -LARGE_BIAS]),
    }
    for flag, rows in select_flagged(content.coming.rows) if content.coming else ():
        # A flag on every station concerns the whole system, and is listed at the top of the page.
        if flag in STATION_FLAGS and rows["station"].nunique() < len(totals):
            found[f"forecast flagged “{say_code(flag)}”"] = set(rows["station"].unique())
    concerns: dict[str, list[str]] = {}
    for reason, stations in found.items():
        for station in stations:
            concerns.setdefault(station, []).append(reason)
    return pd.Series({station: "; ".join(reasons).capitalize() for station, reasons in concerns.items()}, dtype=object)


def _tabulate_weakest(ratios: pd.Series, scores: pd.DataFrame, names: pd.Series, history: SystemCounts) -> TableBlock:
    """Ranked by the error in rides, the worst would be the busiest; by its share of the rides, the quietest."""
    worst = ratios.nlargest(MAX_RANKED)
    numbers = {
        "Mean count": map(say_number, scores["mean_actual"][worst.index]),
        "Error": map(say_number, scores["mae"][worst.index]),
        "Against last week": [f"{ratio - 1:+z.0%}" for ratio in worst],
    }
    note = f"Errors in {history.unit}, and against those of repeating last week: above zero, the model did worse. "
    note += say_shown(len(worst), len(ratios), "weakest")
    texts = {"Station": link_stations(names[worst.index])}
    return make_table("Where the model gains least on repeating last week", texts, numbers, note)
