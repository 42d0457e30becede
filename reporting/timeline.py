"""The report's opening time series chart, of recent counts followed by the forecast, and its daily totals."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from ..schemas.times import DAY, midnight, steps, wall_clock
from .blocks import Chart, TableBlock, make_table
from .canvas import finish_chart, start_at_zero, start_chart
from .content import Coming
from .history import SystemCounts
from .marks import BLUE, INK, PALE_GREY, draw_band, draw_line
from .wording import say_change, say_count, say_date, say_day, say_number, say_short_date, say_span

LEAD_IN_DAYS = 14
WEEK_DAYS = 7
MAX_WHOLE_DAYS = 15  # Only one week of a longer forecast is shown, since its hours would blur together.
BREAK_DAYS = 3  # A longer gap between the last count and the forecast is drawn as an axis break this wide.
LABEL_SHARE = 0.2  # The share of the time axis that a date label takes up on a phone.
MAX_NAMED_DAYS = 22.5  # A longer axis has no room for the names of weekdays.
INTERVAL = "80% interval"


@dataclass(frozen=True)
class Window:
    """The part of a forecast that the first screen shows."""

    rows: pd.DataFrame  # By step, sorted.
    is_whole: bool

    @property
    def first(self) -> pd.Timestamp:
        return self.rows["datetime"].iloc[0]

    @property
    def last(self) -> pd.Timestamp:
        return self.rows["datetime"].iloc[-1]


def choose_window(system: pd.DataFrame, history: SystemCounts) -> Window:
    """All of a short forecast. Of a long one, the first week after the last count, or else of its last segment."""
    system = system.sort_values("datetime", ignore_index=True)
    times = system["datetime"]
    if times.iloc[-1] - times.iloc[0] < MAX_WHOLE_DAYS * DAY:
        return Window(system, is_whole=True)
    later = times[times > history.totals["datetime"].max()]
    segment = (times.diff() > BREAK_DAYS * DAY).cumsum()
    start = (later if len(later) else times[segment == segment.max()]).iloc[0]
    return Window(system[times.between(start, midnight(start, WEEK_DAYS), inclusive="left")], is_whole=False)


def chart_coming(coming: Coming, window: Window, history: SystemCounts) -> Chart:
    rows, times = window.rows, coming.system["datetime"]
    lead_in = _select_lead_in(history.usable, window)
    title = f"Expect {say_number(rows['count'].mean())} {history.unit} on average"
    if len(lead_in):
        change = say_change(rows["count"].mean(), lead_in["count"].mean())
        title += f", {change} in the last {say_count(_count_days(lead_in['datetime']), 'day')} with counts"
    note = ""
    if not window.is_whole:
        whole = f"{say_count(len(times), history.step)}, {say_span(times.min(), times.max())}"
        note = f"The whole forecast has {whole}. This page shows one week of it."
    return finish_chart(_draw_timeline(window, history), title, note, "wide", "tall")


def chart_latest_fold(backtest: pd.DataFrame, history: SystemCounts) -> Chart:
    """Chart the latest forecast of a validation or backtest against the actual counts."""
    fold = backtest[backtest["origin"] == backtest["origin"].max()]
    # The stations' quantiles do not add up to the system's.
    columns = ["count", "actual"] if history.is_panel else ["count", "actual", "p10", "p90"]
    window = choose_window(fold.groupby("datetime")[columns].sum().reset_index(), history)
    expected, counted = (say_number(window.rows[name].sum()) for name in ("count", "actual"))
    span = say_span(window.first, window.last)
    title = f"For {span}, the model expected {expected} rides and {counted} were counted"
    note = "The latest forecast that was replayed. The model had not seen these counts."
    if not window.is_whole:
        note += " One week of it is shown."
    return finish_chart(_draw_timeline(window, history), title, note, "wide", "tall")


def chart_latest_counts(history: SystemCounts) -> Chart:
    """Chart the most recent counts, for a run that has neither a forecast nor a backtest."""
    counts = _select_last_days(history.totals)
    start = midnight(counts["datetime"].iloc[0])
    axes = _start_timeline(history)
    _draw_counts(axes, counts, start, history)
    _label_days(axes, [(start, counts["datetime"].iloc[-1], start)])
    start_at_zero(axes)
    days = say_count(_count_days(counts["datetime"]), "day")
    title = f"{say_number(counts['count'].sum())} rides were counted in the last {days}"
    return finish_chart(axes, title, size="wide", height="tall")


def tabulate_days(coming: Coming, window: Window, history: SystemCounts) -> TableBlock:
    days = coming.daily[coming.daily["datetime"].between(midnight(window.first), window.last)].sort_values("datetime")
    covered = wall_clock(window.rows["datetime"]).dt.date.value_counts()
    names = []
    for day in days["datetime"]:
        hours = covered.get(day.date(), 0)
        is_part = history.step == "hour" and hours < len(steps(day, midnight(day, 1), daily=False))
        names.append(f"{say_day(day)} ({say_count(int(hours), 'hour')})" if is_part else say_day(day))
    intervals = [f"{low:,.0f} – {high:,.0f}" for low, high in zip(days["p10"], days["p90"], strict=True)]
    numbers = {"Rides": [f"{count:,.0f}" for count in days["count"]], INTERVAL: intervals}
    return make_table("Daily totals", {"Day": names}, numbers, size="small")


def _select_last_days(totals: pd.DataFrame) -> pd.DataFrame:
    if totals.empty:
        return totals
    return totals[totals["datetime"] >= midnight(totals["datetime"].iloc[-1], 1 - LEAD_IN_DAYS)]


def _select_lead_in(totals: pd.DataFrame, window: Window) -> pd.DataFrame:
    return _select_last_days(totals[totals["datetime"] < window.first])


def _count_days(times: pd.Series) -> int:
    return wall_clock(times).dt.date.nunique()


def _start_timeline(history: SystemCounts) -> Axes:
    zone = history.totals["datetime"].dt.tz
    y_label = history.unit.capitalize() + (", all stations" if history.is_panel else "")
    return start_chart(f"Local time ({zone})" if zone else "Local time", y_label)


def _place_steps(times: pd.Series, zero: pd.Timestamp, history: SystemCounts) -> pd.Series:
    """The x position of each step's midpoint, in days since `zero`."""
    return (times - zero + history.step_length / 2) / DAY


def _draw_timeline(window: Window, history: SystemCounts) -> Axes:
    """Draw counts and forecast, with x = 0 at the forecast's first midnight. A long gap becomes a grey axis break."""
    axes, zero = _start_timeline(history), midnight(window.first)
    lead_in, totals = _select_lead_in(history.totals, window), history.totals
    spans = [(zero, window.last, zero)]
    if len(lead_in):
        first, last = lead_in["datetime"].iloc[0], lead_in["datetime"].iloc[-1]
        end = midnight(last, 1)
        if zero - end > BREAK_DAYS * DAY:
            label = f"No counts from {say_date(end)} ({say_count(round((zero - end) / DAY), 'day')}, not to scale)"
            axes.axvspan(-BREAK_DAYS, 0, color=PALE_GREY, linewidth=0, label=label)
            _draw_counts(axes, lead_in, end + BREAK_DAYS * DAY, history)
            spans.append((midnight(first), last, end + BREAK_DAYS * DAY))
        else:
            _draw_counts(axes, lead_in, zero, history)
            spans = [(midnight(first), window.last, zero)]
    _draw_counts(axes, totals[totals["datetime"].between(window.first, window.last)], zero, history)
    for _, segment in window.rows.groupby(history.number_segments(window.rows["datetime"])):
        places = _place_steps(segment["datetime"], zero, history)
        draw_line(axes, places, segment["count"], BLUE, "Forecast", width=1.8)
        if "p10" in segment:
            draw_band(axes, places, segment["p10"], segment["p90"], INTERVAL)
    _label_days(axes, spans)
    start_at_zero(axes)
    return axes


def _draw_counts(axes: Axes, counts: pd.DataFrame, zero: pd.Timestamp, history: SystemCounts) -> None:
    """Draw the counts as a line that breaks at each gap, since a missing step is unknown."""
    for _, segment in counts.groupby(history.number_segments(counts["datetime"])):
        draw_line(axes, _place_steps(segment["datetime"], zero, history), segment["count"], INK, "Counted", width=1.1)


def _label_days(axes: Axes, spans: list[tuple[pd.Timestamp, pd.Timestamp, pd.Timestamp]]) -> None:
    """Label one day a week by date and the rest by weekday. A span is (first midnight, last time, time at x = 0)."""
    days = {
        (day - zero) / DAY: day for first, last, zero in spans for day in steps(first, midnight(last, 1), daily=True)
    }
    start, end = min(days), max(days) + 1
    room = LABEL_SHARE * (end - start)
    weekly = {at: day for at, day in days.items() if round(at) % WEEK_DAYS == 0 and end - at >= room}
    if end - start > MAX_NAMED_DAYS:
        axes.set_xticks(list(weekly), [say_short_date(day) for day in weekly.values()])
    else:
        others = {at: day for at, day in days.items() if not any(0 <= round(at - week) <= 1 for week in weekly)}
        axes.set_xticks(list(weekly), [say_day(day) for day in weekly.values()])
        axes.set_xticks(list(others), [f"{day:%a}" for day in others.values()], minor=True)
    axes.set_xlim(start, end)
