"""Charts of historical demand: by month, by hour and weekday, and histograms of the counts."""

import calendar
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from ..schemas.columns import PARTS
from ..schemas.times import wall_clock
from .blocks import Chart
from .canvas import finish_chart, start_chart
from .distributions import chart_distribution
from .history import SystemCounts
from .marks import draw_columns, label_hours, label_positions
from .wording import say_number

SHADES = LinearSegmentedColormap.from_list("rides", ["#f3f7fb", "#8dbbe0", "#1f6fb2", "#0c2f52"])
SHADE_KEYS = (0, 1 / 3, 2 / 3, 1)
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
    axes = start_chart("Month", f"Mean {history.unit}")
    draw_columns(axes, np.arange(len(means)), means.fillna(0))
    label_positions(axes, list(means.index), most=4)
    return finish_chart(axes, f"Demand was highest in {means.idxmax()} and lowest in {means.idxmin()}")


def _chart_weekdays(means: pd.Series, history: SystemCounts) -> Chart:
    axes = start_chart("Day of the week", f"Mean {history.unit}")
    draw_columns(axes, means.index, means)
    label_positions(axes, list(calendar.day_abbr), most=len(WEEKDAYS))
    named = means.rename(dict(enumerate(calendar.day_name)))
    return finish_chart(axes, f"{named.idxmax()} is the busiest day, and {named.idxmin()} the quietest")


def _chart_week(means: pd.DataFrame, history: SystemCounts) -> Chart:
    grid = means.reindex(index=WEEKDAYS, columns=range(24)).to_numpy()
    top = np.nanmax(grid)
    axes = start_chart("Hour of the day", f"Mean {history.unit}, by day")
    axes.pcolormesh(np.arange(25), np.arange(8) - 0.5, grid, cmap=SHADES, vmin=0, vmax=top, edgecolors="white", lw=1)
    for level in SHADE_KEYS:
        axes.fill([], [], color=to_hex(SHADES(float(level))), label=f"{level * top:,.{0 if top >= 10 else 1}f}")
    label_hours(axes)
    axes.set_yticks(WEEKDAYS, list(calendar.day_abbr))
    axes.set(xlim=(0, 24), ylim=(6.5, -0.5))
    day, hour = np.unravel_index(np.nanargmax(grid), grid.shape)
    title = f"The week peaks on {calendar.day_name[int(day)]} at {hour:02}:00, with {say_number(top)} rides"
    return finish_chart(axes, title)
