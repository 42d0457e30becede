"""The opening of a page: a chart of recent counts followed by the forecast, and its daily totals and reasons."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from ..schemas.columns import RIDE_DECIMALS
from ..schemas.times import DAY, HOUR, end_of, midnight, steps, wall_clock
from .blocks import Block, Chart, Json, TableBlock, make_table
from .charts import BLUE, FROM_ZERO, INK, PALE_BLUE, draw_line, list_values, make_chart, make_time_axis
from .content import Coming
from .history import SystemCounts
from .wording import UNDEFINED, say_change, say_count, say_date, say_day, say_number, say_span, say_unit

LEAD_IN_DAYS = 14
WEEK_DAYS = 7
MAX_WHOLE_DAYS = 15  # Only one week of a longer forecast is shown, since its hours would blur together.
BREAK_DAYS = 3  # A longer gap between rows starts another stretch of the forecast.
INTERVAL = "80% interval"


@dataclass(frozen=True)
class Window:
    """The part of a forecast that the first screen shows."""

    rows: pd.DataFrame  # By step, sorted.
    step: str  # hour or day
    note: str = ""  # Empty if it is the whole forecast.

    @property
    def first(self) -> pd.Timestamp:
        return self.rows["datetime"].iloc[0]

    @property
    def last(self) -> pd.Timestamp:
        return self.rows["datetime"].iloc[-1]

    @property
    def span(self) -> str:
        return say_span(self.first, self.last)


def choose_window(system: pd.DataFrame, step: str, counts_end: datetime) -> Window:
    """All of a short forecast. Of a long one, the first week after the counts, or else of its last stretch."""
    system = system.drop_duplicates("datetime").sort_values("datetime", ignore_index=True)
    times = system["datetime"]
    if times.iloc[-1] - times.iloc[0] < MAX_WHOLE_DAYS * DAY:
        return Window(system, step)
    later, stretch = times[times >= counts_end], (times.diff() > BREAK_DAYS * DAY).cumsum()
    start = (later if len(later) else times[stretch == stretch.max()]).iloc[0]
    whole = f"{say_count(len(times), step)}, {say_span(times.iloc[0], times.iloc[-1])}"
    note = f"The whole forecast has {whole}. This is one week of it."
    return Window(system[times.between(start, midnight(start, WEEK_DAYS), inclusive="left")], step, note)


def show_coming(coming: Coming, window: Window, history: SystemCounts | None = None) -> Iterator[Block]:
    mean, note = window.rows["count"].mean(), window.note
    title, counts = f"Expect {say_number(mean)} {say_unit(window.step)} on average", window.rows.head(0)
    if history:
        counts, before = _select_counts(history, window), history.usable[history.usable["datetime"] < window.first]
        if len(before := _select_last_days(before)):
            days = say_count(_count_days(before["datetime"]), "day")
            title += f", {say_change(mean, before['count'].mean())} in the last {days} with counts"
            if counts.empty:
                note += f" Those end on {say_date(before['datetime'].iloc[-1])}, too long before it to be drawn."
    yield _chart_timeline(title, note.strip(), window, counts, "station" in coming.rows)
    yield _tabulate_days(coming, window)
    if coming.reasons:
        yield make_table(
            "Unusual days, and why", {"": coming.reasons}, note=window.note and "Of the whole forecast.", size="wide"
        )
    if coming.events is not None and len(coming.events):
        yield _tabulate_events(coming.events, window.step)


def sum_stations(fold: pd.DataFrame) -> pd.DataFrame:
    """The system's rows of one origin of a Backtest. The stations' quantiles do not add up to the system's."""
    if "station" not in fold:
        return fold
    added = fold.filter(["count", "actual", "arrivals", "net"]).groupby(fold["datetime"]).sum()
    return added.reset_index().assign(flag="")


def chart_latest_fold(window: Window, history: SystemCounts) -> Chart:
    """Chart the latest forecast of a validation or backtest against the actual counts."""
    expected, counted = (say_number(window.rows[name].sum()) for name in ("count", "actual"))
    title = f"For {window.span}, the model expected {expected} rides and {counted} were counted"
    note = f"The latest forecast that was replayed. The model had not seen these counts. {window.note}"
    return _chart_timeline(title, note, window, _select_counts(history, window), history.is_panel)


def chart_latest_counts(history: SystemCounts) -> Chart:
    """Chart the most recent counts, for a run that has neither a forecast nor a backtest."""
    counts = _select_last_days(history.totals)
    days = say_count(_count_days(counts["datetime"]), "day")
    title = f"{say_number(counts['count'].sum())} rides were counted in the last {days}"
    return _chart_timeline(title, "", Window(counts.head(0), history.step), counts, history.is_panel)


def _tabulate_days(coming: Coming, window: Window) -> TableBlock:
    days = coming.daily[coming.daily["datetime"].between(midnight(window.first), window.last)].sort_values("datetime")
    covered = wall_clock(window.rows["datetime"]).dt.date.value_counts()
    names = []
    for day in days["datetime"]:
        hours = covered.get(day.date(), 0)
        is_part = window.step == "hour" and hours < len(steps(day, midnight(day, 1), daily=False))
        names.append(f"{say_day(day)} ({say_count(int(hours), 'hour')})" if is_part else say_day(day))
    intervals = [f"{low:,.0f} – {high:,.0f}" for low, high in zip(days["p10"], days["p90"], strict=True)]
    numbers = {"Rides": [f"{count:,.0f}" for count in days["count"]], INTERVAL: intervals}
    return make_table("Daily totals", {"Day": names}, numbers, size="small")


def _tabulate_events(events: pd.DataFrame, step: str) -> TableBlock:
    """An event shows only where it changes the forecast, so one without an effect has no times."""
    names, spans, effects = events["driver"].unique(), [], []
    for name in names:
        on = events[(events["driver"] == name) & (events["factor"] != 1)]
        if on.empty:
            spans.append(UNDEFINED)
            effects.append("No change")
            continue
        first, last = on["datetime"].min(), on["datetime"].max()
        hours = f"{say_day(first)} {first:%H:%M} to {say_day(last + HOUR)} {last + HOUR:%H:%M}"
        spans.append(hours if step == "hour" else say_span(first, last))
        change = max(on["factor"] - 1, key=abs)
        effects.append(f"{say_number(100 * abs(change))}% {'more' if change > 0 else 'fewer'}")
    note = f"The effect is on all the system's rides, in the {step} in which it is largest."
    return make_table("Events in the forecast", {"Event": names, "When": spans}, {"Rides": effects}, note, "wide")


def _select_last_days(totals: pd.DataFrame) -> pd.DataFrame:
    if totals.empty:
        return totals
    return totals[totals["datetime"] >= midnight(totals["datetime"].iloc[-1], 1 - LEAD_IN_DAYS)]


def _select_counts(history: SystemCounts, window: Window) -> pd.DataFrame:
    return history.totals[history.totals["datetime"].between(midnight(window.first, -LEAD_IN_DAYS), window.last)]


def _count_days(times: pd.Series) -> int:
    return wall_clock(times).dt.date.nunique()


def _chart_timeline(title: str, note: str, window: Window, counts: pd.DataFrame, is_panel: bool) -> Chart:
    traces = [*_draw_forecast(window)] if len(window.rows) else []
    if len(counts):
        counts = _mark_gaps(counts, window.step)
        traces.append(draw_line(counts["datetime"], counts["count"], INK, "Counted", width=1.1))
    zone = window.rows["datetime"].dt.tz
    x = f"Local time ({zone})" if zone else "Local time"
    y = say_unit(window.step).capitalize() + (", all stations" if is_panel else "")
    axes = {"xaxis": make_time_axis(window.step, len(counts) + len(window.rows))}
    axes["yaxis"] = FROM_ZERO | {"hoverformat": f".{RIDE_DECIMALS}~f"}
    return make_chart(title, traces, x, y, note, "wide", hovermode="x unified", **axes)


def _draw_forecast(window: Window) -> Iterator[Json]:
    rows = _mark_gaps(window.rows, window.step)
    rows = rows.filter(["count", "p10", "p90"]).round(RIDE_DECIMALS).assign(datetime=rows["datetime"])
    line = draw_line(rows["datetime"], rows["count"], BLUE, "Forecast")
    if "p10" in rows:
        for number, (_, part) in enumerate(rows.dropna().groupby(rows["count"].isna().cumsum())):
            x, y = pd.concat([part["datetime"], part["datetime"][::-1]]), pd.concat([part["p10"], part["p90"][::-1]])
            fill = {"fill": "toself", "fillcolor": PALE_BLUE, "mode": "lines", "hoverinfo": "skip"}
            yield draw_line(x, y, PALE_BLUE, "" if number else INTERVAL, width=1, **fill)
        line["customdata"] = [*zip(list_values(rows["p10"]), list_values(rows["p90"]), strict=True)]
        line["hovertemplate"] = "%{y} (%{customdata[0]} – %{customdata[1]})"
    yield line


def _mark_gaps(rows: pd.DataFrame, step: str) -> pd.DataFrame:
    """Add an empty row for each missing step, so that a line breaks there."""
    times, daily = rows["datetime"], step == "day"
    return rows.set_index("datetime").reindex(steps(times.iloc[0], end_of(times, daily), daily)).reset_index()
