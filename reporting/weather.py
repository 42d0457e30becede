"""Charts of the historical weather: its distributions, its repairs, and demand against each reading."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.columns import CALENDAR, WEATHER, WEATHER_LEAD
from .blocks import Block, Cell, Chart, Json, TableBlock
from .charts import INK, MID_BLUE, ORANGE, PURPLE, draw_bars, draw_dots, draw_line, make_chart, make_ranking
from .distributions import chart_distribution
from .history import SystemCounts
from .wording import say_change, say_count, say_number

CLASS_NAMES = {1: "Clear", 2: "Cloud or mist", 3: "Rain or snow", 4: "Severe"}
# The readings drawn against demand, with the words for their highest and lowest values.
EXTREMES = {"temp": ("warmest", "coldest"), "humidity": ("most humid", "driest"), "windspeed": ("windiest", "calmest")}
TREND_BINS = 8
MAX_MARKED = 400  # Repaired points in one chart. More would hide the others.
OUTLIER_MARGIN = 1.0  # Times the readings' range. An old value further outside it, like 999, would flatten the chart.


def average_sites(weather: pd.DataFrame, history: SystemCounts) -> pd.DataFrame:
    """Weather readings averaged over sites, indexed by the steps of `history.usable`. Empty columns are dropped."""
    readings = weather.drop(columns=["datetime", "site", *CALENDAR, WEATHER_LEAD], errors="ignore")
    if readings.empty:
        return pd.DataFrame()
    return readings.groupby(weather["datetime"]).mean().reindex(history.usable["datetime"]).dropna(axis=1, how="all")


def chart_weather(readings: pd.DataFrame, ledger: pd.DataFrame, history: SystemCounts) -> Iterator[Block]:
    rides = history.usable.set_index("datetime")["count"]
    if "weather" in readings and rides.any():
        yield _rank_classes(readings["weather"].round(), rides, history)
    for name in EXTREMES:
        if name in readings and readings[name].nunique() > 1 and rides.any():
            yield _chart_rides_against(name, readings[name].dropna(), rides, ledger, history)
    pairs = readings.filter(["temp", "atemp"]).dropna()
    if pairs.shape[1] == 2 and len(pairs):
        yield _chart_feels_like(pairs, ledger, history)


def chart_weather_distributions(readings: pd.DataFrame, history: SystemCounts) -> Iterator[Chart]:
    for name in readings.columns.drop("weather", errors="ignore"):
        quantity = WEATHER.get(name)
        label, unit = (quantity.label, _label_axis(name)) if quantity else (name, f"{name} (as given)")
        yield chart_distribution(readings[name], label, unit, history.step)


def _label_axis(name: str) -> str:
    return f"{WEATHER[name].label} ({WEATHER[name].unit})"


def _rank_classes(classes: pd.Series, rides: pd.Series, history: SystemCounts) -> TableBlock:
    groups = rides.groupby(classes.map(CLASS_NAMES))
    means = groups.mean().reindex(list(CLASS_NAMES.values())).dropna()
    sizes = groups.size()
    names = [Cell(name, say_count(int(sizes[name]), history.step)) for name in means.index]
    # The title compares with rain if it can: the mean of the severe class may rest on a single hour.
    fairest, *others = means.index
    title, note = f"Every {history.step} has the weather class “{fairest.lower()}”", ""
    if others:
        other = CLASS_NAMES[3] if CLASS_NAMES[3] in others else others[0]
        title = f"Demand in “{other.lower()}” is {say_change(means[other], means[fairest])} in “{fairest.lower()}”"
        note = "With no allowance for season or time of day."
    return make_ranking(title, "Weather class", names, f"Mean {history.unit}", draw_bars(means), note)


def _chart_rides_against(
    name: str, values: pd.Series, rides: pd.Series, ledger: pd.DataFrame, history: SystemCounts
) -> Chart:
    rides = rides[values.index]
    trend = pd.DataFrame({"x": values, "y": rides}).groupby(pd.qcut(values, TREND_BINS, duplicates="drop")).mean()
    marks, repaired = _mark_repairs(name, values, rides, ledger, history)
    traces = [draw_dots(values, rides, MID_BLUE), *marks, draw_line(trend["x"], trend["y"], INK, "Mean")]
    low, high = values.quantile([0.25, 0.75])
    change = say_change(rides[values >= high].mean(), rides[values <= low].mean())
    most, least = EXTREMES[name]
    compared = f"From {say_number(high)} {WEATHER[name].unit} up, against {say_number(low)} and below"
    note = f"{compared}, with no allowance for season or time of day. {repaired}"
    title = f"Demand in the {most} {history.step}s is {change} in the {least}"
    return make_chart(title, traces, _label_axis(name), history.unit.capitalize(), note)


def _chart_feels_like(pairs: pd.DataFrame, ledger: pd.DataFrame, history: SystemCounts) -> Chart:
    marks, note = _mark_repairs("atemp", pairs["atemp"], pairs["temp"], ledger, history)
    apart = say_number((pairs["atemp"] - pairs["temp"]).abs().mean())
    title = f"The feels-like and the measured temperature are {apart} °C apart on average"
    traces = [draw_dots(pairs["atemp"], pairs["temp"], MID_BLUE), *marks]
    return make_chart(title, traces, _label_axis("atemp"), _label_axis("temp"), note, yaxis={})


def _mark_repairs(
    name: str, x: pd.Series, y: pd.Series, ledger: pd.DataFrame, history: SystemCounts
) -> tuple[list[Json], str]:
    """Dots for the repaired values of `x` and their original values, and a note that counts them.

    One station's repair does not show in the mean of all, so only those of shared readings are marked.
    """
    repairs = ledger[(ledger["column"] == name) & (ledger["station"] == "")].drop_duplicates("datetime")
    old = pd.to_numeric(repairs.set_index("datetime")["old"], errors="coerce")
    old = old[old.index.isin(x.index)]
    if old.empty:
        return [], ""
    marked = old.iloc[:: int(np.ceil(len(old) / MAX_MARKED))]
    margin = OUTLIER_MARGIN * (x.max() - x.min())
    before = marked[marked.between(x.min() - margin, x.max() + margin)]
    marks = [draw_dots(before, y[before.index], PURPLE, "As reported", 0.7)]
    marks.append(draw_dots(x[marked.index], y[marked.index], ORANGE, "Repaired", 0.8))
    sample = f", of which {len(marked)} are marked" if len(marked) < len(old) else ""
    return marks, f"Repaired in {say_count(len(old), history.step)}{sample}."
