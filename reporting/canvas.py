"""Convert matplotlib axes to a Chart: SVG paths, ticks and a legend.

matplotlib scales the data, chooses the ticks and draws the marks; the browser sets all text. The marks can then
stretch to any width while the text keeps its size, a name in any script finds a font, and `$x$` is not read as a
formula. It also needs none of matplotlib's global settings, which all threads share.
"""

import io
import re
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

from .blocks import Chart, Height, LegendEntry, Scale, Size, SvgPath, Tick

SIDE = 4000  # The drawing area's width and height, in points. Rounding to whole points is then finer than a pixel.
SIDE_INCHES = SIDE / 72
TICK_STEPS = (1, 2, 5, 10)
TICK_GAPS = 6  # The most intervals between ticks, so that a phone has room for the labels.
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
    """Start the y axis at zero, also when all values are zero. Call it after drawing."""
    axes.set_ylim(0, 1.06 * axes.dataLim.y1 if axes.dataLim.y1 > 0 else 1)


def finish_chart(axes: Axes, title: str, note: str = "", size: Size = "half", height: Height = "usual") -> Chart:
    handles, labels = axes.get_legend_handles_labels()
    legend = {label: _read_legend_entry(label, handle) for handle, label in zip(handles, labels, strict=True)}
    x = _read_scale(axes.xaxis, *axes.get_xlim())
    y = _read_scale(axes.yaxis, *axes.get_ylim())
    return Chart(title, note, size, height, _read_paths(axes), x, y, tuple(legend.values()))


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


def _read_legend_entry(label: str, handle: Artist) -> LegendEntry:
    if isinstance(handle, Line2D):
        return LegendEntry(label, "line", to_hex(handle.get_color()))
    assert isinstance(handle, Patch)
    if handle.get_fill():
        return LegendEntry(label, "area", to_hex(handle.get_facecolor(), keep_alpha=True))
    return LegendEntry(label, "dot", to_hex(handle.get_edgecolor()))


def _read_paths(axes: Axes) -> tuple[SvgPath, ...]:
    """Extract the SVG paths. The rest of matplotlib's SVG holds a date and random ids, which differ between runs."""
    svg = io.StringIO()
    FigureCanvasSVG(axes.get_figure(root=True)).print_svg(svg)
    paths = ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}path")
    return tuple(SvgPath(_shorten_outline(path.get("d", "")), path.get("style", "")) for path in paths)


def _shorten_outline(text: str) -> str:
    return " ".join(DECIMAL.sub(lambda match: str(round(float(match[0]))), text).split())
