"""Every table that enters or leaves the store. Each docstring gives the grain.

`station` is there for a panel and absent for one system. Nothing is coerced: parse first, then validate.
"""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.typing import Series

from .columns import CountFlag


class Schema(pa.DataFrameModel):
    _key: ClassVar[tuple[str, ...]] = ()

    class Config:  # pyright: ignore[reportIncompatibleVariableOverride]
        strict = True

    @pa.dataframe_check(error="has two rows with the same key")
    @classmethod
    def unique_key(cls, table: pd.DataFrame) -> bool:
        key = [name for name in cls._key if name in table]
        return not key or _is_in_order(table, key) or not table.duplicated(key).any()

    @pa.dataframe_check(error="has an infinite number")
    @classmethod
    def finite(cls, table: pd.DataFrame) -> bool:
        return not any(np.isinf(column).any() for _, column in table.items() if column.dtype.kind == "f")


def _is_in_order(table: pd.DataFrame, key: list[str]) -> bool:
    """Whether the rows rise by time and then by category, which proves them unique in a tenth of the time."""
    if [table[name].dtype.kind for name in key] != ["M", "O"] or not isinstance(
        table[key[1]].dtype, pd.CategoricalDtype
    ):
        return False
    later = np.diff(table[key[0]].array.view("i8"))
    codes = table[key[1]].cat.codes.to_numpy()
    return bool(((later > 0) | ((later == 0) & (codes[1:] > codes[:-1]))).all())


class Open(Schema):
    """A table whose columns depend on the user's data."""

    class Config:  # pyright: ignore[reportIncompatibleVariableOverride]
        strict = False


class Timed(Schema):
    datetime: Series[Any]

    @pa.check("datetime", error="is not a time column")
    @classmethod
    def is_time(cls, times: pd.Series) -> bool:
        return times.dtype.kind == "M"


class Counts(Timed):
    """One row for each step and station that reported, sorted by time. A step with no row is unknown, not zero."""

    _key = ("datetime", "station")
    station: Series[pa.Category] | None
    count: Series[int] = pa.Field(ge=0)
    flag: Series[pa.Category] = pa.Field(isin=[flag.value for flag in CountFlag])
    implied: Series[bool] | None  # A zero that the input gave by leaving the row out.
    arrivals: Series[np.float32] | None = pa.Field(ge=0, nullable=True)  # NaN where the input does not tell.
    with_bike: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)  # As in Availability. NaN: unknown.
    with_dock: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)
    casual: Series[float] | None = pa.Field(nullable=True)
    registered: Series[float] | None = pa.Field(nullable=True)


class Target(Timed):
    """The rows of Counts, without `casual` and `registered`. `forest-log` learns `log_count`, the others `count`."""

    _key = ("datetime", "station")
    station: Series[pa.Category] | None
    count: Series[int] = pa.Field(ge=0)
    log_count: Series[float] = pa.Field(ge=0)
    flag: Series[pa.Category] = pa.Field(isin=[flag.value for flag in CountFlag])
    arrivals: Series[np.float32] | None = pa.Field(ge=0, nullable=True)
    with_bike: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)
    with_dock: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)


class Weather(Timed, Open):
    """One row for each step and site: any of the weather and calendar columns, and the user's own inputs, as floats.

    `site` is there only where stations differ in their weather. It then holds a station's id, or AREA for a reading
    that belongs to all stations. `weather_lead` is there only where some of the weather is a forecast.
    """

    _key = ("datetime", "site")
    site: Series[pa.Category] | None

    @pa.dataframe_check(error="has a reading that is not a float")
    @classmethod
    def readings_are_floats(cls, table: pd.DataFrame) -> bool:
        return all(dtype.kind == "f" for name, dtype in table.dtypes.items() if name not in cls._key)


class OriginWeather(Weather):
    """One row for each origin of a backtest, step and site: the Weather as it was forecast at that origin."""

    _key = ("origin", "datetime", "site")
    origin: Series[Any]


class Features(Timed, Open):
    """One row for each step of whole local days, and site: the calendar, then the columns of Weather.

    With `site`, the rows of AREA hold the system's mean weather. A reading that is not known is NaN.
    """

    _key = ("datetime", "site")
    site: Series[pa.Category] | None
    year: Series[int]
    month: Series[int] = pa.Field(ge=1, le=12)
    day: Series[int] = pa.Field(ge=1, le=31)
    hour: Series[int] = pa.Field(ge=0, le=23)
    dayofweek: Series[int] = pa.Field(ge=0, le=6)
    year_month_code: Series[int]
    season: Series[int]
    holiday: Series[int] = pa.Field(isin=[0, 1])
    workingday: Series[int] = pa.Field(isin=[0, 1])
    day_kind: Series[int] = pa.Field(ge=0)  # A `DayKind`, such as a bridge day.
    school_holiday: Series[float] = pa.Field(isin=[0, 1], nullable=True)
    # The days from a weather forecast's issue to the step. NaN or absent where the weather was observed.
    weather_lead: Series[float] | None = pa.Field(ge=0, nullable=True)


class Stations(Schema):
    """One row for each station of a panel; no rows for one system."""

    _key = ("station",)
    station: Series[str]
    name: Series[str] = pa.Field(nullable=True)
    latitude: Series[float] = pa.Field(nullable=True, ge=-90, le=90)
    longitude: Series[float] = pa.Field(nullable=True, ge=-180, le=180)
    capacity: Series[float] | None = pa.Field(nullable=True, ge=1)  # The most bikes that it holds.
    listed_capacity: Series[float] | None = pa.Field(nullable=True, ge=1)  # Without it, `capacity` follows the status.
    listed_id: Series[str] | None = pa.Field(nullable=True)  # In the feed, or in the table of stations.


class Status(Timed):
    """One row for each report of a station, sorted by time. These are stocks, and are never summed."""

    _key = ("datetime", "station")
    station: Series[pa.Category]
    bikes: Series[np.int16] = pa.Field(ge=0)  # That can be rented.
    docks: Series[np.float32] = pa.Field(ge=0, nullable=True)  # That are free.
    is_renting: Series[bool]
    is_returning: Series[bool]


class Stock(Status):
    """One row for each forecast's start and station: the recent report that the forecast starts from."""

    _key = ("origin", "station")
    origin: Series[Any]


class Availability(Timed):
    """One row for each step and station whose status is known."""

    _key = ("datetime", "station")
    station: Series[pa.Category]
    with_bike: Series[np.float32] = pa.Field(ge=0, le=1)  # The share of the step in which a ride could start,
    with_dock: Series[np.float32] = pa.Field(ge=0, le=1, nullable=True)  # and in which one could end.


class Ledger(Timed):
    """One row for each changed cell. `station` is empty for a reading that all stations share."""

    station: Series[str]
    column: Series[str]
    old: Series[str]  # Text, since a cell may have held a word. Empty if the cell was.
    new: Series[float] = pa.Field(nullable=True)
    reason: Series[str]


class Quarantine(Schema):
    """One row for each input row that was set aside."""

    file: Series[str]
    line: Series[int]
    reason: Series[str]
    text: Series[str]


class Request(Timed):
    """One row for each forecast wanted, in the order wanted. A closed row is forecast as zero.

    A `reopened` row follows a closure that the settings name, so its station is open however long it has been silent.
    """

    station: Series[pa.Category] | None
    closed: Series[bool]
    reopened: Series[bool] | None


class Forecast(Timed):
    """One row for each step and station. `count` is the expected value. Totals have this shape too."""

    station: Series[pa.Category] | None
    station_name: Series[str] | None = pa.Field(nullable=True)
    count: Series[float] = pa.Field(ge=0)
    p10: Series[float] = pa.Field(ge=0)
    p50: Series[float]
    p90: Series[float]
    flag: Series[str]
    count_as_is: Series[float] | None = pa.Field(ge=0)  # In a scenario: the `count` without it.
    arrivals: Series[float] | None = pa.Field(ge=0)
    net: Series[float] | None  # Arrivals less departures.
    net_p10: Series[float] | None
    net_p90: Series[float] | None
    # At the end of the step, if nobody rebalances. NaN past the first day, and without a recent status.
    bikes: Series[float] | None = pa.Field(ge=0, nullable=True)
    p_empty: Series[float] | None = pa.Field(ge=0, le=1, nullable=True)
    p_full: Series[float] | None = pa.Field(ge=0, le=1, nullable=True)

    @pa.dataframe_check(error="has quantiles out of order")
    @classmethod
    def ordered(cls, table: pd.DataFrame) -> pd.Series:
        return (table["p10"] <= table["p50"]) & (table["p50"] <= table["p90"])


class Prediction(Forecast):
    """A Forecast with `geometric`: expm1 of the expected log1p(count), which is the best value for RMSLE."""

    geometric: Series[float] = pa.Field(ge=0)


class Drivers(Timed):
    """One row for each step and driver of the system's forecast. A step's factors multiply to its `count`."""

    _key = ("datetime", "driver")
    driver: Series[str]
    factor: Series[float] = pa.Field(ge=0)


class Submission(Timed):
    """A Prediction in Kaggle's format: `count` is its `geometric`."""

    station: Series[pa.Category] | None
    count: Series[float] = pa.Field(ge=0)


class Backtest(Forecast):
    """One row for each origin, step and station that has a reported count."""

    _key = ("origin", "datetime", "station")
    origin: Series[Any]
    actual: Series[int] = pa.Field(ge=0)
    # NaN at an origin before which too few arrivals were known.
    arrivals: Series[float] | None = pa.Field(ge=0, nullable=True)
    net: Series[float] | None = pa.Field(nullable=True)
    net_p10: Series[float] | None = pa.Field(nullable=True)
    net_p90: Series[float] | None = pa.Field(nullable=True)
    actual_arrivals: Series[float] | None = pa.Field(ge=0, nullable=True)
    with_bike: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)
    with_dock: Series[np.float32] | None = pa.Field(ge=0, le=1, nullable=True)


class FirstDays(Timed):
    """One row for each origin, station and hour, from two before the origin to 24 after: a plan's flows."""

    _key = ("origin", "datetime", "station")
    origin: Series[Any]
    station: Series[pa.Category]
    count: Series[float] = pa.Field(ge=0)
    arrivals: Series[float] = pa.Field(ge=0)
    flag: Series[str]


class Plan(Schema):
    """One row for each origin and station with a capacity. It covers the 24 hours from the origin.

    The columns from `bikes` to `saved` need a recent status, and are empty for a station that has none. Each plan
    is sorted by the rides that a move saves.
    """

    _key = ("origin", "station")
    origin: Series[Any]
    station: Series[str]
    station_name: Series[str] | None = pa.Field(nullable=True)
    capacity: Series[int] = pa.Field(ge=1)
    target: Series[int] = pa.Field(ge=0)
    low: Series[int] = pa.Field(ge=0)
    high: Series[int] = pa.Field(ge=0)
    lost: Series[float] = pa.Field(ge=0)
    bikes: Series[pd.Int64Dtype] | None = pa.Field(ge=0, nullable=True)
    lost_as_is: Series[float] | None = pa.Field(ge=0, nullable=True)
    empty_at: Series[Any] | None = pa.Field(nullable=True)
    full_at: Series[Any] | None = pa.Field(nullable=True)
    move: Series[pd.Int64Dtype] | None = pa.Field(nullable=True)
    saved: Series[float] | None = pa.Field(nullable=True)
    flag: Series[str] | None


class PlanScores(Schema):
    """One row for each plan whose day has its counts. Each loss is in rides, as a mean over the stations."""

    origin: Series[Any]
    stations: Series[int] = pa.Field(ge=1)
    lost: Series[float] = pa.Field(ge=0)  # At the targets.
    expected: Series[float] = pa.Field(ge=0)
    half_full: Series[float] = pa.Field(ge=0)


class Scores(Schema):
    """One row for each model and group of backtest rows.

    `by` is all, fold, lead_day, hour or station, and `group` is that value as text. These rows are of departures. By
    `measure`, the groups are `arrivals` and `net`. `model` is a recipe or `last-week`.
    """

    _key = ("model", "by", "group")
    model: Series[str]
    by: Series[str]
    group: Series[str]
    rows: Series[int] = pa.Field(ge=1)
    mean_actual: Series[float]
    mae: Series[float] = pa.Field(ge=0)
    mse: Series[float] = pa.Field(ge=0)
    rmse: Series[float] = pa.Field(ge=0)
    rmsle: Series[float] = pa.Field(nullable=True)
    mape: Series[float] = pa.Field(nullable=True)
    r2: Series[float] = pa.Field(nullable=True)
    bias: Series[float] = pa.Field(nullable=True)
    pinball: Series[float] = pa.Field(nullable=True)
    below_p10: Series[float] = pa.Field(nullable=True)
    above_p90: Series[float] = pa.Field(nullable=True)


class Trials(Schema):
    """One row for each candidate in each round of a search, best first. `params` is JSON."""

    rank: Series[int] = pa.Field(ge=1)
    round: Series[int] = pa.Field(ge=1)
    params: Series[str]
    folds: Series[int] = pa.Field(ge=1)
    metric: Series[str]
    score: Series[float]
    score_sd: Series[float] = pa.Field(nullable=True)
    chosen: Series[bool]


class Importance(Schema):
    """One row for each input or term, largest first. The shares sum to one, unless all are zero."""

    _key = ("feature",)
    feature: Series[str]
    share: Series[float] = pa.Field(ge=0)


class Plain(Open):
    """A user's table without time, as `study` reads it."""


class Outcomes(Schema):
    """One row for each row of a study that has its target. `fold` is a number, or `holdout`."""

    row: Series[int]
    fold: Series[str]
    actual: Series[Any]
    predicted: Series[Any]


def empty(schema: type[Schema]) -> pd.DataFrame:
    """A table with the required columns and no rows."""
    columns = schema.to_schema().columns
    times = "datetime64[us]"
    return pd.DataFrame(
        {
            name: pd.Series(dtype=str(column.dtype) if column.dtype else times)
            for name, column in columns.items()
            if column.required
        }
    )
