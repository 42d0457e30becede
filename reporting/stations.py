"""The report's station section: the busiest stations, a map, the largest errors, and stations with problems."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.columns import CountFlag, ForecastFlag
from ..schemas.times import midnight
from .accuracy import split_scores
from .blocks import Block, Cell, Chart, TableBlock, make_table
from .canvas import finish_chart, start_chart
from .content import ForecastReport
from .headline import select_flagged
from .history import SystemCounts
from .marks import BLUE, ORANGE, draw_dots, draw_ranking
from .timeline import LEAD_IN_DAYS, WEEK_DAYS
from .wording import say_code, say_count, say_number, say_share, say_shown

MAX_RANKED = 10
MAX_CONCERNS = 20
STATION_FLAGS = (ForecastFlag.NEW_STATION, ForecastFlag.CLOSED, ForecastFlag.DEAD_FEED)
LARGE_BIAS = 0.5  # A forecast that is 50% too high or too low is off by more than weather explains.
MIN_BIAS_RIDES = 100  # With fewer scored rides, chance alone gives such a bias.
DOT_SIZES = (4, 6, 9, 13)  # Pixels, for each quartile of stations from quietest to busiest.
CROWDED = 300  # With more stations than this on the map, the dots shrink so as not to merge.
MAP_ASPECT = 4 / 3  # Width to height, as the style sheet has it.
MIN_MAP_DEGREES = 0.01  # So that one station alone has a map around it.
KM_A_DEGREE = 111


def show_stations(content: ForecastReport, history: SystemCounts) -> Iterator[Block]:
    names = content.stations.set_index("station")["name"].dropna()
    rides, period = _sum_rides(content, history)
    scores = split_scores(content.validation.scores, "station")[0] if content.validation else None
    concerns = _find_concerns(content, history, scores)
    if rides.any():
        yield _chart_busiest(rides, names, period)
    places = content.stations.set_index("station")[["longitude", "latitude"]].dropna()
    # Exports give a station with unknown coordinates the position 0, 0.
    places = places[places.any(axis=1)]
    if len(places):
        yield _chart_map(places, rides, list(concerns), period)
    if scores is not None and len(scores):
        yield _tabulate_worst(scores, names, history)
    if concerns:
        yield _tabulate_concerns(concerns, rides, names, period)


def _select_recent(counts: pd.DataFrame, history: SystemCounts, days: int) -> pd.DataFrame:
    """The rows of the last `days` days. Counts are sorted by time, so a binary search skips the older rows."""
    start = midnight(history.totals["datetime"].iloc[-1], 1 - days)
    return counts.iloc[int(counts["datetime"].searchsorted(start)) :]


def _sum_rides(content: ForecastReport, history: SystemCounts) -> tuple[pd.Series, str]:
    """Each station's total rides, in descending order, and a phrase for the period that they cover."""
    if content.coming:
        rows, period = content.coming.rows, "in the forecast"
    else:
        rows, period = _select_recent(content.counts, history, LEAD_IN_DAYS), f"in the last {LEAD_IN_DAYS} days"
    rides = rows.groupby("station")["count"].sum()
    return rides.set_axis(rides.index.astype(str)).sort_values(ascending=False, kind="stable"), period


def _find_concerns(content: ForecastReport, history: SystemCounts, scores: pd.DataFrame | None) -> dict[str, list[str]]:
    """The problems found at each station. Stations without any are left out."""
    week = _select_recent(content.counts, history, WEEK_DAYS)
    totals = week.groupby("station")["count"].sum()
    found = {
        "no counts in the last week": set(content.counts["station"].cat.categories) - set(totals.index),
        "no rides in the last week": set(totals.index[totals == 0]),
        "counter looks dead": set(week.loc[week["flag"] == CountFlag.DEAD, "station"].unique()),
    }
    for flag, rows in select_flagged(content.coming.rows) if content.coming else ():
        # A flag on every station concerns the whole system, and is listed at the top of the page.
        if flag in STATION_FLAGS and rows["station"].nunique() < len(totals):
            found[f"forecast flagged “{say_code(flag)}”"] = set(rows["station"].unique())
    if scores is not None:
        bias = scores.loc[scores["rows"] * scores["mean_actual"] >= MIN_BIAS_RIDES, "bias"]
        found[f"forecasts over {say_share(LARGE_BIAS)} too high"] = set(bias.index[bias > LARGE_BIAS])
        found[f"forecasts over {say_share(LARGE_BIAS)} too low"] = set(bias.index[bias < -LARGE_BIAS])
    concerns: dict[str, list[str]] = {}
    for reason, stations in found.items():
        for station in sorted(stations):
            concerns.setdefault(station, []).append(reason)
    return concerns


def _name_cells(stations: pd.Index, names: pd.Series) -> list[Cell]:
    named = ((names.get(station, station), station) for station in stations)
    return [Cell(name, station if name != station else "") for name, station in named]


def _chart_busiest(rides: pd.Series, names: pd.Series, period: str) -> Chart:
    busiest = rides.head(MAX_RANKED)
    labels = [cell.text for cell in _name_cells(busiest.index, names)]
    axes = start_chart(f"Rides {period}", "Station")
    draw_ranking(axes, labels, busiest)
    title = f"{labels[0]} is the busiest station, with {say_share(busiest.iloc[0] / rides.sum(), 1)} of the rides"
    return finish_chart(axes, title, say_shown(len(busiest), len(rides), "busiest"), height="rows")


def _chart_map(places: pd.DataFrame, rides: pd.Series, concerned: list[str], period: str) -> Chart:
    axes = start_chart("Longitude (°)", "Latitude (°)")
    quartiles = np.ceil(rides.reindex(places.index, fill_value=0).rank(pct=True) * len(DOT_SIZES))
    shrink = 0.55 if len(places) > CROWDED else 1
    needs_look = places.index.isin(concerned)
    for label, colour, chosen in (("Station", BLUE, ~needs_look), ("Needs a look", ORANGE, needs_look)):
        for quartile, size in enumerate(DOT_SIZES, start=1):
            dots = places[chosen & (quartiles == quartile)]
            draw_dots(axes, dots["longitude"], dots["latitude"], colour, label, size * shrink, alpha=0.6)
    # A degree of longitude shrinks towards the poles. The limits give both axes the same scale in kilometres.
    middle, extent = (places.max() + places.min()) / 2, places.max() - places.min()
    narrowing = np.cos(np.radians(middle["latitude"]))
    height, width = extent["latitude"], extent["longitude"] * narrowing
    half_height = 0.55 * max(height, width / MAP_ASPECT, MIN_MAP_DEGREES)
    widening = MAP_ASPECT / narrowing
    axes.set_xlim(middle["longitude"] - half_height * widening, middle["longitude"] + half_height * widening)
    axes.set_ylim(middle["latitude"] - half_height, middle["latitude"] + half_height)
    across = say_number(round(KM_A_DEGREE * max(height, width), 1))
    title = f"The map has {say_count(len(places), 'station')}, spread over {across} km"
    return finish_chart(axes, title, f"A larger dot has more rides {period}.", height="square")


def _tabulate_worst(scores: pd.DataFrame, names: pd.Series, history: SystemCounts) -> TableBlock:
    worst = scores.nlargest(MAX_RANKED, "mae")
    title = f"The worst-forecast station is missed by {say_number(worst['mae'].iloc[0])} {history.unit}"
    errors, counts = map(say_number, worst["mae"]), map(say_number, worst["mean_actual"])
    numbers = {"Mean error": errors, "Mean count": counts, "Bias": map(say_share, worst["bias"])}
    note = f"A bias above zero means that the forecasts were too high. {say_shown(len(worst), len(scores), 'worst')}"
    return make_table(title, {"Station": _name_cells(worst.index, names)}, numbers, note)


def _tabulate_concerns(concerns: dict[str, list[str]], rides: pd.Series, names: pd.Series, period: str) -> TableBlock:
    shown = rides.reindex(list(concerns), fill_value=0).nlargest(MAX_CONCERNS)
    reasons = ["; ".join(concerns[station]).capitalize() for station in shown.index]
    texts = {"Station": _name_cells(shown.index, names), "Why": reasons}
    numbers = {f"Rides {period}": [f"{count:,.0f}" for count in shown]}
    note = say_shown(len(shown), len(concerns), "busiest")
    return make_table(f"{say_count(len(concerns), 'station')} could do with a look", texts, numbers, note)
