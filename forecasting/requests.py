"""Which rows a forecast has, and which counts it may use."""

from datetime import datetime, timedelta

import pandas as pd

from ..schemas.errors import InputError
from ..schemas.records import Span
from ..schemas.settings import PeriodSettings
from ..schemas.times import HOUR, MAX_SPAN_YEARS, align, measure_span, midnight, steps
from .cleaning.periods import close_periods, mark_reopened
from .evaluation.folds import cut_before, split_at
from .first_day import PLAN_HOURS
from .grid import repeat_rows

MAX_FORECAST_ROWS = 4_000_000  # Steps times stations. A week of the most stations that are read has fewer.


def find_origin(as_of: datetime | None, history: Span) -> datetime | None:
    """The start of the history's hour or day that holds `as_of`."""
    if as_of is None:
        return None
    time, end = align(as_of, history.zone), align(history.end, history.zone)
    return (midnight(time) if history.daily else time - (time - end) % HOUR).to_pydatetime()


def find_horizon_end(history: Span, as_of: datetime | None, horizon: int) -> datetime:
    """Up to when a forecast needs weather."""
    start = max(align(time, history.zone) for time in (history.end, as_of or history.end))
    return start.to_pydatetime() + timedelta(hours=max(horizon, PLAN_HOURS))


def cut_counts(counts: pd.DataFrame, history: Span, origin: datetime) -> pd.DataFrame:
    """The counts that a forecast made at `origin` could have had."""
    before = cut_before(counts, align(origin, history.zone))
    if before["datetime"].nunique() < 2:
        raise InputError(
            f"--as-of {origin:%Y-%m-%d %H:%M} leaves nothing to learn from: the history starts on "
            f"{history.start:%Y-%m-%d %H:%M}."
        )
    return before


def build_request(
    history: Span,
    stations: pd.DataFrame,
    future: pd.DataFrame | None,
    origin: datetime | None,
    horizon: int,
    periods: PeriodSettings,
    future_only: bool = False,
) -> pd.DataFrame:
    """The Request: the rows of a `future` file, or else the horizon from `origin` or the history's end.

    A file that stops short of the horizon gets the missing steps too, unless `future_only` asks for its rows alone.
    The horizon follows the local clock, so a week across a clock change has 167 or 169 hours.
    """
    start, counts_end = align(origin or history.end, history.zone), align(history.end, history.zone)
    request = pd.DataFrame({"datetime": steps(start, split_at(start, horizon).end, history.daily), "closed": False})
    if future is not None:
        completed = not future_only and (origin or future["datetime"].min() == start)
        request = _complete_horizon(future, request) if completed else future
    limit_forecast_rows(len(request) * (1 if "station" in request else max(len(stations), 1)))
    request = _add_stations(request, pd.Index(stations["station"]).rename(None))
    return mark_reopened(close_periods(request, periods), periods, counts_end)


def is_over(future: pd.DataFrame, counts: pd.DataFrame, origin: datetime | None) -> bool:
    """Whether a future file has been left behind: its steps lie before the origin, or have their counts.

    Gaps in the history are not over: Kaggle's test file asks for them.
    """
    times, span = future["datetime"].drop_duplicates(), measure_span(counts["datetime"])
    if origin:
        return times.max() < align(origin, span.zone)
    return times.max() < span.end and times.isin(counts["datetime"].unique()).mean() > 0.5


def limit_forecast_rows(rows: int) -> None:
    if rows > MAX_FORECAST_ROWS:
        raise InputError(
            f"The forecast would have {rows:,} rows, and the limit is {MAX_FORECAST_ROWS:,}. Use a shorter --horizon."
        )


def find_plan_start(history: Span, request: pd.DataFrame, origin: datetime | None) -> datetime:
    """The forecast's start, or the first row of a future file that begins later."""
    return max(align(origin or history.end, history.zone), request["datetime"].min()).to_pydatetime()


def extend_span(history: Span, request: pd.DataFrame, plan_start: datetime) -> Span:
    """The span of the history, the request and its plan together, which the features must cover."""
    rows = measure_span(request["datetime"], history.daily)
    start, end = (align(time, history.zone).to_pydatetime() for time in (history.start, history.end))
    planned = split_at(pd.Timestamp(plan_start), PLAN_HOURS).end.to_pydatetime() if "station" in request else end
    span = Span(min(start, rows.start), max(end, rows.end, planned), history.zone, history.daily)
    if span.end.year - span.start.year > MAX_SPAN_YEARS:
        raise InputError(
            f"The rows to forecast, from {rows.start:%Y-%m-%d} to {rows.end:%Y-%m-%d}, and the history span more than "
            f"{MAX_SPAN_YEARS} years. Look at the dates in --as-of or the future file."
        )
    return span


def _complete_horizon(request: pd.DataFrame, horizon: pd.DataFrame) -> pd.DataFrame:
    """A future file's rows, then the steps of the horizon that lie past its end."""
    tail = horizon[horizon["datetime"] > request["datetime"].max()]
    if "station" in request:
        tail = _add_stations(tail, pd.Index(request["station"].unique()).astype(str)).astype(request.dtypes.to_dict())
    return pd.concat([request, tail], ignore_index=True)


def _add_stations(request: pd.DataFrame, stations: pd.Index) -> pd.DataFrame:
    """The request with a row for each station, unless it names its own. No station means one system."""
    if "station" in request:
        if stations.empty:
            raise InputError("The future file has a `station` column, but the history counts one system.")
        return request
    return request if stations.empty else repeat_rows(request, "station", stations)
