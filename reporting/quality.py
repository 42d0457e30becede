"""The data quality charts and tables: missing steps, repaired cells and quarantined rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schemas.times import midnight, steps, wall_clock
from .blocks import Block, Cell, Chart, TableBlock, make_table
from .canvas import finish_chart, start_chart
from .content import Data
from .history import SystemCounts
from .marks import ORANGE, PALE_BLUE, PURPLE
from .wording import say_code, say_count, say_date, say_shown, say_span, say_time, shorten

MAX_GAPS = 5
MAX_REPAIR_KINDS = 20
MAX_QUARANTINED = 20
MAX_LINE_LENGTH = 200
DATE_TICKS = (0.1, 0.5, 0.9)  # Tick positions, as fractions of the history's length.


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
    edges = np.arange(len(days) + 1)
    whole = f"{history.step}s" + (f" at {say_count(int(fullest), 'station')}" if history.is_panel else "")
    axes = start_chart("Day", f"Share of {whole} (%)")
    usable = days["rows"] - days["flagged"]
    for label, low, high, colour in (
        ("Counted", 0 * usable, usable, PALE_BLUE),
        ("Flagged, and not learnt from", usable, days["rows"], PURPLE),
        ("Missing", days["rows"], 0 * usable + 100, ORANGE),
    ):
        if not np.allclose(low, high):
            axes.stairs(high, edges, baseline=low, fill=True, color=colour, linewidth=0, label=label)
    places = sorted({int(share * len(days)) for share in DATE_TICKS})
    axes.set_xticks(np.add(places, 0.5), [say_date(midnight(grid[0], place)) for place in places])
    axes.set(xlim=(0, len(days)), ylim=(0, 100))
    title = f"Every {history.step} of the history has a count"
    if len(missing):
        title = f"The history has no count for {len(missing):,} of its {say_count(len(grid), history.step)}"
    note = f"A missing {history.step} is treated as unknown, not as zero."
    if history.is_panel:
        title += " at one station or more" if missing.empty else ", at any station"
        note += " A station that had not opened yet shows as missing too."
    return finish_chart(axes, title, note)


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
    reasons, spans = map(say_code, largest["reason"]), map(say_span, largest["min"], largest["max"])
    texts = {"Column": largest["column"], "Reason": reasons, "When": spans}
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
