"""The colours and marks of the charts, as Plotly's JSON. `templates/page.js` has the look that all charts share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..schemas.times import DAY, wall_clock
from .blocks import Cell, Chart, Json, Size, TableBlock, make_table
from .wording import say_number

# Blue against orange stays distinct in every common kind of colour blindness.
INK = "#39434f"  # Observed counts.
BLUE = "#1f6fb2"  # Predictions.
PALE_BLUE = "#c5dcf0"
MID_BLUE = "#6ea4d2"
GREY = "#a3acb7"  # Baselines and other references.
ORANGE = "#d9730d"  # Arrivals, repaired values and warnings.
PURPLE = "#8a4f9e"

MAX_DOTS = 1000  # More would slow a phone and show nothing new.
MAX_DOTTED = 31  # A line with more points is clearer without dots.
DATE_TICKS = 8  # What a phone has room for.
FROM_ZERO: Json = {"rangemode": "tozero"}
HOURS_OF_DAY: Json = {"dtick": 6, "ticksuffix": ":00"}


def make_chart(
    title: str, traces: Iterable[Json], x: str, y: str, note: str = "", size: Size = "half", **layout: Any
) -> Chart:
    """`x` and `y` are the axes' labels. Only named traces are in the legend."""
    data = [{"showlegend": bool(trace.get("name")), **trace} for trace in traces]
    return Chart(title, note, size, x, y, {"data": data, "layout": {"yaxis": FROM_ZERO} | layout})


def list_values(values: ArrayLike) -> list[Any]:
    """Values for JSON. Times are the local clock's, which Plotly shows unchanged in any browser's zone."""
    series = pd.Series(values)  # pyright: ignore[reportArgumentType, reportCallIssue]
    if series.dtype.kind == "M":
        return wall_clock(series).dt.strftime("%Y-%m-%d %H:%M").tolist()
    if series.dtype.kind == "f":
        return [float(f"{value:.10g}") if np.isfinite(value) else None for value in series]
    return series.tolist()


def make_time_axis(step: str, steps: int) -> Json:
    day = DAY.total_seconds() * 1000
    forms = {(None, day - 1): "%H:%M", (day, day): "%a<br>%-d", (day + 1, None): "%-d<br>%b"}  # By the ticks' distance.
    stops = [{"dtickrange": between, "value": form} for between, form in forms.items()]
    axis = {"type": "date", "nticks": DATE_TICKS, "tickformatstops": stops, "hoverformat": "%a %-d %b %Y"}
    if step == "hour":
        labels = "period" if steps <= 24 * DATE_TICKS else "instant"  # A tick for each day: its name stands under it.
        return axis | {"hoverformat": "%a %-d %b, %H:%M", "showgrid": True, "ticklabelmode": labels}
    return axis | ({"dtick": day} if steps <= DATE_TICKS else {})


def draw_line(x: ArrayLike, y: ArrayLike, colour: str, name: str = "", width: float = 2, **more: Any) -> Json:
    mode = "lines+markers" if np.size(x) <= MAX_DOTTED else "lines"
    style = {"color": colour, "width": width}
    return {"x": list_values(x), "y": list_values(y), "name": name, "mode": mode, "line": style} | more


def draw_guide(x: ArrayLike, y: ArrayLike, name: str = "") -> Json:
    """A dashed line that shows where a perfect result would lie."""
    return draw_line(x, y, INK, name, mode="lines", line={"color": INK, "width": 1, "dash": "dash"}, hoverinfo="skip")


def draw_dots(x: ArrayLike, y: ArrayLike, colour: str = BLUE, name: str = "", opacity: float = 0.4) -> Json:
    """At most MAX_DOTS points, sampled with a fixed seed."""
    points = np.column_stack([x, y]).astype(float)
    points = points[np.random.default_rng(0).choice(len(points), min(len(points), MAX_DOTS), replace=False)]
    marker = {"color": colour, "size": 5, "opacity": opacity}
    return draw_line(points[:, 0], points[:, 1], colour, name, mode="markers", marker=marker)


def draw_columns(x: ArrayLike, heights: ArrayLike, colour: str = MID_BLUE, name: str = "", **more: Any) -> Json:
    marker = {"color": colour, "line": {"width": 0}}
    return {"type": "bar", "x": list_values(x), "y": list_values(heights), "name": name, "marker": marker} | more


def draw_histogram(values: np.ndarray, edges: np.ndarray, colour: str = MID_BLUE, name: str = "", **more: Any) -> Json:
    middles, width = (edges[:-1] + edges[1:]) / 2, float(edges[1] - edges[0])
    return draw_columns(middles, np.histogram(values, edges)[0], colour, name, width=width, **more)


def draw_bars(values: pd.Series, say: Callable[[float], str] = say_number, full: float | None = None) -> list[Cell]:
    """A table's cells, each with a bar."""
    return [Cell(say(value), bar=value / (full or values.max() or 1)) for value in values]


def make_ranking(
    title: str, what: str, names: Iterable[str | Cell], unit: str, bars: list[Cell], note: str = "", size: Size = "half"
) -> TableBlock:
    """Named bars are a table, since a chart's axis would cut long names off."""
    return make_table(title, {what: names, unit: bars}, note=note, size=size, role="ranking")
