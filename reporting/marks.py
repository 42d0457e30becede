"""The colours, and the drawing primitives of the charts: lines, dots, bars and bands.

Each mark is a plain path with a stroke of fixed width, so it keeps its look when the page stretches the chart.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from .canvas import start_at_zero
from .wording import say_short_date, say_span, shorten

INK = "#39434f"  # Observed counts.
BLUE = "#1f6fb2"  # Predictions.
PALE_BLUE = "#c5dcf0"
MID_BLUE = "#6ea4d2"
GREY = "#a3acb7"  # Baselines and other references.
PALE_GREY = "#eceef1"
ORANGE = "#d9730d"  # Repaired values and warnings.
PURPLE = "#8a4f9e"

MAX_DOTS = 2000  # More would enlarge the file and show nothing new.
SCATTER_LAYERS = 8  # A path does not darken where it overlaps itself, so a scatter is several translucent paths.
BAR_WIDTH = 0.72
MAX_NAME_LENGTH = 80
HOUR_TICKS = range(0, 24, 6)


def draw_line(axes: Axes, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", width: float = 2) -> None:
    axes.plot(x, y, color=colour, label=label, linewidth=width, linestyle="-", marker="", solid_capstyle="round")
    if np.size(x) == 1:
        draw_dots(axes, x, y, colour, size=3 * width)


def draw_guide(axes: Axes, x: ArrayLike, y: ArrayLike, label: str = "") -> None:
    """A dashed line that shows where a perfect result would lie."""
    axes.plot(x, y, color=INK, label=label, linewidth=1, linestyle=(0, (4, 4)), marker="")


def draw_band(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str) -> None:
    axes.fill(np.append(x, np.flip(x)), np.append(low, np.flip(high)), color=PALE_BLUE, linewidth=1, label=label)


def draw_dots(
    axes: Axes, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", size: float = 6, alpha: float = 1
) -> None:
    """Each dot is a stroke of no length with round ends: unlike a circle, it stays round when stretched."""
    points = np.column_stack([x, y]).astype(float)
    if not len(points):
        return
    path = Path(points.repeat(2, axis=0), [Path.MOVETO, Path.LINETO] * len(points))
    path.should_simplify = False
    dots = PathPatch(path, fill=False, edgecolor=colour, linewidth=size, capstyle="round", alpha=alpha, label=label)
    axes.add_artist(dots)
    axes.update_datalim(points)
    axes.autoscale_view()


def draw_scatter(axes: Axes, x: ArrayLike, y: ArrayLike, colour: str = BLUE) -> None:
    """A scatter plot of at most MAX_DOTS points, sampled with a fixed seed."""
    points = np.column_stack([x, y]).astype(float)
    points = points[np.random.default_rng(0).choice(len(points), min(len(points), MAX_DOTS), replace=False)]
    sparse = len(points) < MAX_DOTS / 4
    for layer in np.array_split(points, SCATTER_LAYERS):
        draw_dots(axes, layer[:, 0], layer[:, 1], colour, size=5 if sparse else 4, alpha=0.5 if sparse else 0.25)


def draw_histogram(axes: Axes, values: np.ndarray, edges: np.ndarray, colour: str, label: str = "") -> None:
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=colour, linewidth=0, label=label)
    start_at_zero(axes)


def draw_columns(axes: Axes, x: ArrayLike, heights: ArrayLike) -> None:
    """Vertical bars at integer positions, drawn as one path."""
    edges = np.add.outer(np.asarray(x), [-BAR_WIDTH / 2, BAR_WIDTH / 2]).ravel()
    tops = np.column_stack([heights, np.zeros(np.size(heights))]).ravel()[:-1]
    axes.stairs(tops, edges, fill=True, color=MID_BLUE, linewidth=0)
    start_at_zero(axes)


def draw_ranking(axes: Axes, names: Sequence[str], values: ArrayLike) -> None:
    """Named horizontal bars, the first at the top."""
    places = np.arange(len(names))
    axes.barh(places, values, height=BAR_WIDTH, color=MID_BLUE, linewidth=0)
    axes.set_yticks(places, [shorten(name, MAX_NAME_LENGTH) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlim(0, 1.04 * axes.dataLim.x1 or 1)


def label_positions(axes: Axes, labels: Sequence[str], most: int = 5) -> None:
    """Label the x positions 0, 1, 2… with at most `most` evenly spaced ticks."""
    stride = -(-len(labels) // most)
    axes.set_xticks(range(0, len(labels), stride), labels[::stride])
    axes.set_xlim(-0.6, len(labels) - 0.4)


def label_hours(axes: Axes) -> None:
    axes.set_xticks(HOUR_TICKS, [f"{hour:02}:00" for hour in HOUR_TICKS])


def label_folds(axes: Axes, origins: Sequence[pd.Timestamp]) -> None:
    axes.set_xlabel(f"First day of the fold, {say_span(origins[0], origins[-1])}")
    label_positions(axes, [say_short_date(origin) for origin in origins])
