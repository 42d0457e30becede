"""From matplotlib axes to a Chart.

matplotlib scales the data, chooses the ticks and draws the marks; the browser sets all text. The marks can then
stretch to any width while the text keeps its size, a name in any script finds a font, and `$x$` is not read as a
formula. It also needs none of matplotlib's global settings, which all threads share.
"""

import io
import re
from typing import Literal
from xml.etree import ElementTree

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .blocks import Chart, Key, Scale, Shape, Size, Tick

SIDE = 4000  # Of the square that marks are drawn on, in points. Whole points are then finer than any screen's pixels.
SIDE_INCHES = SIDE / 72
TICK_STEPS = (1, 2, 5, 10)
TICK_GAPS = 6  # At most, so that a phone has room for the labels.
DECIMAL = re.compile(r"-?\d+\.\d+")


def start_chart(x: str, y: str) -> Axes:
    """Empty axes with these labels."""
    figure = Figure(figsize=(SIDE_INCHES, SIDE_INCHES), frameon=False)
    axes = figure.add_axes((0, 0, 1, 1), xlabel=x, ylabel=y)
    axes.set_axis_off()
    axes.margins(0.02, 0.06)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(TICK_GAPS, steps=TICK_STEPS))
        axis.set_major_formatter(FuncFormatter(_label_number))
    return axes


def start_at_zero(axes: Axes) -> None:
    """Let the vertical axis rise from zero, even where all values are zero. Call it after drawing."""
    axes.set_ylim(0, 1.06 * axes.dataLim.y1 if axes.dataLim.y1 > 0 else 1)


def finish_chart(
    axes: Axes,
    title: str,
    note: str = "",
    size: Size = "half",
    height: Literal["usual", "tall", "rows", "square"] = "usual",
) -> Chart:
    handles, labels = axes.get_legend_handles_labels()
    legend = {label: _read_key(label, handle) for handle, label in zip(handles, labels, strict=True)}
    x = _read_scale(axes.xaxis, *axes.get_xlim())
    y = _read_scale(axes.yaxis, *axes.get_ylim())
    return Chart(title, note, size, height, _read_shapes(axes), x, y, tuple(legend.values()))


def _label_number(value: float, _: int | None) -> str:
    for scale, suffix, smallest in ((1e6, "M", 1e6), (1e3, "k", 1e4)):
        if abs(value) >= smallest:
            return f"{value / scale:,.6g}{suffix}"
    return f"{round(value, 10):z,.6g}"


def _read_scale(axis: Axis, start: float, end: float) -> Scale:
    ticks = []
    for minor, places, formatter in (
        (False, axis.get_majorticklocs(), axis.get_major_formatter()),
        (True, axis.get_minorticklocs(), axis.get_minor_formatter()),
    ):
        for place, label in zip(places, formatter.format_ticks(list(places)), strict=True):
            percent = round(100 * float(place - start) / float(end - start), 2)
            if 0 <= percent <= 100 and label:
                ticks.append(Tick(percent, label, minor))
    return Scale(axis.get_label_text(), tuple(ticks))


def _read_key(label: str, handle: Artist) -> Key:
    if isinstance(handle, Line2D):
        return Key(label, "line", to_hex(handle.get_color()))
    assert isinstance(handle, Patch)
    if handle.get_fill():
        return Key(label, "area", to_hex(handle.get_facecolor(), keep_alpha=True))
    return Key(label, "dot", to_hex(handle.get_edgecolor()))


def _read_shapes(axes: Axes) -> tuple[Shape, ...]:
    """The paths alone: the rest of matplotlib's SVG is a date and random ids, which would differ from run to run."""
    svg = io.StringIO()
    FigureCanvasSVG(axes.get_figure(root=True)).print_svg(svg)
    return tuple(
        Shape(" ".join(DECIMAL.sub(_round_match, path.get("d", "")).split()), path.get("style", ""))
        for path in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}path")
    )


def _round_match(match: re.Match[str]) -> str:
    return str(round(float(match[0])))
