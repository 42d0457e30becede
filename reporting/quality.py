"""The data quality charts and tables: missing steps, repaired cells and quarantined rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.times import DAY, steps, wall_clock
from .blocks import Block, Cell, Chart, TableBlock, make_table
from .charts import ORANGE, PALE_BLUE, PURPLE, draw_line, make_chart, make_time_axis
from .content import Data
from .history import SystemCounts
from .wording import say_code, say_column, say_count, say_shown, say_span, say_time, shorten

MAX_GAPS = 5
MAX_REPAIR_KINDS = 20
MAX_QUARANTINED = 20
MAX_LINE_LENGTH = 200
REPAIR_MEANINGS = {
    "impossible": "Outside the possible range",
    "sentinel": "A placeholder for no reading, such as 999",
    "wind_zero": "Zero wind that stands for too low to read",
    "stuck": "The sensor was stuck at one value",
    "spike": "One reading leapt away from its neighbours",
    "disagrees": "Far from what the temperature implies",
    "rare_class": "A class too rare to learn, joined to the nearest",
    "unreadable": "The cell held text instead of a number",
    "missing": "An empty cell in a short gap",
}


def describe_input(data: Data, history: SystemCounts) -> str:
    times = history.totals["datetime"]
    rides, length = say_count(int(history.totals["count"].sum()), "ride"), say_count(len(times), history.step)
    changes = f"Cells repaired: {len(data.ledger):,}. Rows set aside: {len(data.quarantine):,}."
    return f"{rides} in {length}, {say_span(times.min(), times.max())}. {changes}"


def show_quality(data: Data, history: SystemCounts) -> Iterator[Block]:
    times = history.totals["datetime"]
    grid = steps(times.iloc[0], times.iloc[-1] + history.step_length / 2, daily=history.step == "day")
    missing = pd.Series(grid.difference(pd.DatetimeIndex(times)))
    yield _chart_gaps(grid, missing, history)
    if len(missing):
        yield _tabulate_gaps(missing, history)
    if len(data.ledger):
        yield _tabulate_repairs(data.ledger)
    if len(data.quarantine):
        yield _tabulate_quarantine(data.quarantine)


def _chart_gaps(grid: pd.DatetimeIndex, missing: pd.Series, history: SystemCounts) -> Chart:
    totals = history.totals.set_index("datetime")
    fullest = totals["rows"].max()
    shares = (totals[["rows", "flagged"]] / fullest).reindex(grid, fill_value=0)
    days = 100 * shares.groupby(wall_clock(grid.to_series()).dt.normalize()).mean()
    whole = f"{history.step}s" + (f" at {say_count(int(fullest), 'station')}" if history.is_panel else "")
    layers = (
        ("Counted", days["rows"] - days["flagged"], PALE_BLUE),
        ("Flagged, and not learnt from", days["flagged"], PURPLE),
        ("Missing", 100 - days["rows"], ORANGE),
    )
    stack = {"stackgroup": "days", "mode": "lines", "line": {"width": 0, "shape": "hvh"}, "x": None}
    stack |= {"x0": f"{days.index[0]:%Y-%m-%d}", "dx": DAY.total_seconds() * 1000}  # Years of dates would be long.
    traces = [
        draw_line([], share.round(1), colour, name, fillcolor=colour) | stack
        for name, share, colour in layers
        if not np.allclose(share, 0)
    ]
    title = f"Every {history.step} of the history has a count"
    if len(missing):
        title = f"The history has no count for {len(missing):,} of its {say_count(len(grid), history.step)}"
    note = f"A missing {history.step} is treated as unknown, not as zero."
    if history.implied:
        zeros = say_count(history.implied, "absent row")
        note = f"The counts include {zeros} taken for zero. Only what shows as missing is treated as unknown."
    if history.is_panel:
        title += " at one station or more" if missing.empty else ", at any station"
        note += " A station that had not opened yet shows as missing too."
    axis = make_time_axis("day", len(days)) | {"tickformatstops": [], "tickformat": "%-d %b<br>%Y", "nticks": 6}
    return make_chart(title, traces, "Day", f"Share of {whole} (%)", note, xaxis=axis, hovermode="x unified")


def _tabulate_gaps(missing: pd.Series, history: SystemCounts) -> TableBlock:
    gaps = missing.groupby(history.number_segments(missing)).agg(["first", "last", "size"])
    longest = gaps.nlargest(MAX_GAPS, "size")
    title = f"The longest hole lasts {say_count(longest['size'].iloc[0], history.step)}"
    starts, ends = ([say_time(time, history.step) for time in longest[edge]] for edge in ("first", "last"))
    numbers = {f"{history.step.capitalize()}s": [f"{size:,}" for size in longest["size"]]}
    return make_table(title, {"From": starts, "To": ends}, numbers, say_shown(len(longest), len(gaps), "longest"))


def _tabulate_repairs(ledger: pd.DataFrame) -> TableBlock:
    kinds = ledger.groupby(["column", "reason"])["datetime"].agg(["min", "max", "size"]).reset_index()
    largest = kinds.sort_values("size", ascending=False, kind="stable").head(MAX_REPAIR_KINDS)
    reasons = [REPAIR_MEANINGS.get(reason, say_code(reason)) for reason in largest["reason"]]
    spans = map(say_span, largest["min"], largest["max"], strict=True)
    texts = {"Reading": map(say_column, largest["column"]), "What was wrong": reasons, "When": spans}
    numbers = {"Cells": [f"{size:,}" for size in largest["size"]]}
    note = say_shown(len(largest), len(kinds), "commonest")
    return make_table(f"Repair changed {say_count(len(ledger), 'cell')}", texts, numbers, note)


def _tabulate_quarantine(quarantine: pd.DataFrame) -> TableBlock:
    first = quarantine.head(MAX_QUARANTINED)
    texts = {
        "Where": [Cell(f"Line {line}", file) for file, line in zip(first["file"], first["line"], strict=True)],
        "Reason": [shorten(reason, MAX_LINE_LENGTH) for reason in first["reason"]],
        "The row as it came": [shorten(text, MAX_LINE_LENGTH) for text in first["text"]],
    }
    note = say_shown(len(first), len(quarantine), "first")
    return make_table(f"{say_count(len(quarantine), 'row')} could not be used", texts, note=note, size="wide")
