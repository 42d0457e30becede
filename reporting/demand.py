"""Charts of historical demand: by month, by hour and weekday, and histograms of the counts."""

import calendar
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.columns import PARTS
from ..schemas.times import wall_clock
from .blocks import Chart
from .charts import BLUE, HOURS_OF_DAY, draw_columns, list_values, make_chart
from .distributions import chart_distribution
from .history import SystemCounts
from .wording import say_number

SHADES = [[0, "#f3f7fb"], [1 / 3, "#8dbbe0"], [2 / 3, BLUE], [1, "#0c2f52"]]
MONTH_TICKS = 4
WEEKDAYS = range(7)


def chart_demand(history: SystemCounts) -> Iterator[Chart]:
    usable = history.usable
    if not usable["count"].any():
        return
    clock = wall_clock(usable["datetime"])
    months = usable["count"].groupby(clock.dt.to_period("M")).mean()
    if len(months) > 1:
        yield _chart_months(months, history)
    if history.step == "hour":
        yield _chart_week(usable["count"].groupby([clock.dt.day_of_week, clock.dt.hour]).mean().unstack(), history)
    else:
        yield _chart_weekdays(usable["count"].groupby(clock.dt.day_of_week).mean(), history)


def chart_count_distributions(history: SystemCounts) -> Iterator[Chart]:
    usable, unit = history.usable, history.unit.capitalize()
    if usable.empty:
        return
    yield chart_distribution(usable["count"], "The count", unit, history.step)
    logs = usable["count"].transform(np.log1p)
    yield chart_distribution(logs, "log1p(count)", f"log(1 + {history.unit})", history.step)
    for part in PARTS:
        if part in usable and usable[part].notna().any():
            yield chart_distribution(usable[part], f"The {part} count", unit, history.step)


def _chart_months(means: pd.Series, history: SystemCounts) -> Chart:
    months = pd.period_range(means.index[0], means.index[-1], freq="M")
    means = means.reindex(months).set_axis(months.strftime("%b %Y"))
    title = f"Demand was highest in {means.idxmax()} and lowest in {means.idxmin()}"
    axis = {"type": "category", "dtick": -(-len(means) // MONTH_TICKS)}
    return make_chart(title, [draw_columns(means.index, means)], "Month", f"Mean {history.unit}", xaxis=axis)


def _chart_weekdays(means: pd.Series, history: SystemCounts) -> Chart:
    named = means.rename(dict(enumerate(calendar.day_name)))
    title = f"{named.idxmax()} is the busiest day, and {named.idxmin()} the quietest"
    return make_chart(title, [draw_columns(named.index.str[:3], named)], "Day of the week", f"Mean {history.unit}")


def _chart_week(means: pd.DataFrame, history: SystemCounts) -> Chart:
    grid = means.reindex(index=WEEKDAYS, columns=range(24)).to_numpy()
    cells = {"type": "heatmap", "z": [*map(list_values, grid.round(1))], "y": list(calendar.day_abbr), "zmin": 0}
    cells |= {"colorscale": SHADES, "xgap": 1, "ygap": 1, "colorbar": {"thickness": 10, "outlinewidth": 0}}
    cells |= {"hovertemplate": "%{y} %{x}: %{z}<extra></extra>"}
    day, hour = np.unravel_index(np.nanargmax(grid), grid.shape)
    title = f"The week peaks on {calendar.day_name[int(day)]} at {hour:02}:00, with {say_number(np.nanmax(grid))} rides"
    axes = {"xaxis": HOURS_OF_DAY, "yaxis": {"autorange": "reversed", "showgrid": False, "dtick": 1}}
    return make_chart(title, [cells], "Hour of the day", f"Mean {history.unit}, by day", **axes)
