"""The pipeline in memory. It calls the same plain functions as the tasks, and so gives the command's numbers."""

import copy
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, Self

import pandas as pd
from threadpoolctl import threadpool_limits

from ..forecasting.evaluation.as_forecast import WeatherAsForecast, describe_coverage
from ..forecasting.evaluation.folds import Split
from ..forecasting.evaluation.tuning import tune
from ..forecasting.evaluation.validation import list_backtest_splits, validate
from ..forecasting.models.recipes import build_model
from ..forecasting.monitoring.findings import (
    describe_doubts,
    describe_past_future,
    describe_unknown_stations,
    list_findings,
)
from ..forecasting.outputs import make_forecast
from ..forecasting.parallel import map_on_cores
from ..forecasting.preparation import prepare_tables
from ..forecasting.requests import (
    build_request,
    cut_counts,
    extend_span,
    find_horizon_end,
    find_origin,
    find_plan_start,
    is_over,
)
from ..forecasting.screening.holds import flag_held
from ..forecasting.screening.screen import screen_counts
from ..planning.plan import Plans
from ..schemas.config import check_coordinates, check_settings, wrap_lists
from ..schemas.errors import InputError
from ..schemas.findings import Export, Finding, Screening, ScreenMemory
from ..schemas.records import Span
from ..schemas.settings import ForecasterSettings
from ..schemas.times import align, measure_span, parse_as_of
from ..sources.counts.history import History, read_history
from ..sources.counts.per_file import read_file
from ..sources.files.find import pick_only_file, require_history
from ..sources.files.frames import InputFile
from ..sources.status.find import find_status_files
from ..sources.weather import openmeteo
from ..sources.weather.files import Readings
from ..sources.weather.forecasts import pick_for_origins
from ..sources.weather.layers import GatheredWeather, gather_weather, read_forecasts
from .inputs import Inputs, OneInput, list_files, log, log_notes, warn_of
from .status import StatusInputs, WithStatus


@dataclass(frozen=True)
class _ReadHistory:
    tables: History  # Without the status.
    span: Span
    status: StatusInputs
    weather: Readings  # The history's own, with that of the weather files or the service.
    from_service: bool


@dataclass
class _FirstScreen:
    """The check of a first history. It judges the first counts that it is given, and then keeps to that."""

    exports: tuple[Export, ...]
    accepted: tuple[str, ...]
    result: Screening | None = field(default=None, init=False)

    def __call__(self, counts: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
        if not self.result:
            _, self.result = screen_counts(counts, features, self.exports, ScreenMemory(), None)
            if self.accepted:
                memory = self.result.memory.accept(self.accepted)
                _, self.result = screen_counts(counts, features, self.exports, memory, None)
        return flag_held(counts, self.result.holds)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return describe_doubts(self.result.memory.doubts if self.result else ())

    @property
    def shut(self) -> tuple[str, ...]:
        return self.result.shut if self.result else ()


class Forecaster:
    """Fit on ride counts and weather, and forecast the hours after them.

    It takes bikecast's settings as keywords, such as `country`, `timezone`, `columns` or `recipe`. It reads no settings
    file and no variables, and writes no file. Bad input raises `InputError`. What a run would log goes to the logger
    `bikecast`, and what needs a person is a warning.

    After `fit`, `params_` has the model's settings, `quarantine_` the rows that were set aside, and
    `findings_` what needs a person. After `predict` or `backtest`, `plan_` has the plan of each origin, or None if
    arrivals or capacities are not known.
    """

    def __init__(self, *, stations: OneInput | None = None, **settings: Any) -> None:
        self.settings, self.stations = _check(settings), stations
        self._history: _ReadHistory | None = None
        self._settled: pd.DataFrame | None = None  # Past weather from the service, which is fetched once.
        self._previous_runs: pd.DataFrame | None = None  # Likewise its past forecasts.
        self.plan_: pd.DataFrame | None = None

    def __repr__(self) -> str:
        given = self.settings.model_dump(exclude_unset=True)
        return f"Forecaster({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def fit(
        self,
        history: Inputs,
        weather: Inputs | None = None,
        *,
        status: Inputs | None = None,
        accept: Sequence[str] = (),
    ) -> Self:
        """Tune and fit on counts or trips. `weather` may reach into the hours to forecast, and `status` up to them.

        Counts that look wrong are held back, unless `accept` has the id of their finding.
        """
        read, settings = self._read(history, weather, status), self.settings
        screen = _FirstScreen(read.tables.exports, (accept,) if isinstance(accept, str) else tuple(accept))
        with threadpool_limits(1):
            features, target, _ = _prepare(read, settings, screen=screen)
            tuned = tune(settings, features, target, self._map)
            self._model = build_model(settings.recipe, tuned.params).fit(features, target)
        log_notes(tuned.notes)
        self._history, self.params_, self.quarantine_ = read, tuned.params, read.weather.quarantine
        self._screen, self.findings_ = screen, warn_of(screen.findings)
        return self

    def predict(
        self,
        future: OneInput | None = None,
        horizon: int | None = None,
        *,
        weather: Inputs | None = None,
        status: Inputs | None = None,
        as_of: datetime | str | None = None,
    ) -> pd.DataFrame:
        """The forecast table, for `horizon` hours from the end of the history or for the rows of `future`.

        A `future` that starts where the history ends is completed to the horizon.
        `weather` is laid over that of `fit`, and `status` added to it. With `as_of` the horizon starts then, and later
        counts and status are not used.
        """
        read, settings = self._require_history(), self._override(horizon=horizon)
        span, time = read.span, parse_as_of(as_of)
        inputs = replace(read.status, files=[*read.status.files, *_list_status(status)])
        known = inputs.add_to(read.tables, span, settings, time)
        counts = known.tables.counts
        until = find_horizon_end(span, time, settings.horizon) if read.from_service else None
        origin = find_origin(time, span)
        gathered = self._gather(read.tables, read.weather, weather, until, future, origin)
        readings = gathered.with_future
        if origin and origin < span.end:
            counts = cut_counts(counts, span, origin)
            span = measure_span(counts["datetime"])
        screen, future_rows = self._screen if span == read.span else replace(self._screen), gathered.future_rows
        if future_rows is not None and is_over(future_rows, counts, origin):
            future_rows = None
            warn_of((describe_past_future("`future`"),))
        request = build_request(span, read.tables.stations, future_rows, origin, settings.horizon, settings)
        if not time and request["datetime"].isin(counts["datetime"].unique()).any():
            warnings.warn("The model has learnt from some of these hours. To test it, give `as_of`.", stacklevel=2)
        findings = warn_of(list_findings(span, origin or span.end, settings.expected_delay_days, None))
        warn_of(describe_unknown_stations(settings, set(read.tables.stations["station"]), origin or span.end))
        with threadpool_limits(1):
            covered = extend_span(span, request, start := find_plan_start(span, request, origin))
            features, target = prepare_tables(
                counts, readings.weather, readings.ledger, covered, settings, span.start, screen
            )
            if span == read.span:
                model = copy.deepcopy(self._model)  # A forecast refreshes the model's level in place.
            else:
                model = build_model(settings.recipe, self.params_).fit(features, target)
            rest = read.tables.stations, findings + screen.findings, 1, screen.shut, settings, start
            outlook = make_forecast(model, features, target, request, *rest)
            return self._keep_plan(known.plan(outlook.first_day, target, span), outlook.rows.drop(columns="geometric"))

    def backtest(
        self,
        history: Inputs | None = None,
        weather: Inputs | None = None,
        *,
        status: Inputs | None = None,
        origins: int | None = None,
        step_days: int | None = None,
        gap_days: int | None = None,
        horizon: int | None = None,
        weather_forecasts: Inputs | None = None,
        previous_runs: bool | None = None,
    ) -> pd.DataFrame:
        """Replay past forecasts, each from the counts before it: the forecast table with `origin` and `actual`.

        Without a `history`, that of `fit` is replayed. The fitted model stays as it is. With `weather_forecasts`, or
        Open-Meteo's `previous_runs`, each horizon has the weather that was forecast by its origin.
        """
        given = {"origins": origins, "step_days": step_days, "gap_days": gap_days, "horizon": horizon}
        settings, past = self._override(**given, previous_runs=previous_runs), None
        if history is None and (weather is not None or status is not None):
            raise InputError("`weather` and `status` go with a `history`. Give none of them to replay those of `fit`.")
        read = self._require_history() if history is None else self._read(history, weather, status)
        with threadpool_limits(1):
            features, target, known = _prepare(read, settings)
            if weather_forecasts is not None or settings.previous_runs:
                splits = list_backtest_splits(settings, settings, target)
                past = self._gather_forecasts(read, weather_forecasts, target, splits)
                features = past.build_features(splits[0].origin)
            tuned = tune(settings, features, target, self._map, backtest=settings)
            result = validate(settings, tuned.params, features, target, self._map, settings, past)
        log_notes(tuned.notes + result.notes)
        return self._keep_plan(known.plan(result.first_days, target, read.span, settings.gap_days), result.backtest)

    def _keep_plan(self, plans: Plans | None, rows: pd.DataFrame) -> pd.DataFrame:
        self.plan_ = plans.plan if plans else None
        return plans.add_stock(rows) if plans else rows

    def _read(self, history: Inputs, weather: Inputs | None, status: Inputs | None) -> _ReadHistory:
        files = list_files(history, "history")
        require_history(files)
        listed = None
        if self.stations is not None:
            listed = pick_only_file(list_files(self.stations, "stations", find_status_files), "`stations`")
        tables = read_history(
            files, self.settings, lambda some, how: self._map(partial(read_file, settings=how), some), listed
        )
        if tables.renumbering:
            raise InputError(tables.renumbering)
        log_notes(tables.notes, tables.cautions)
        span = measure_span(tables.counts["datetime"])
        from_service = weather is None and self.settings.latitude is not None
        own = Readings(tables.weather, tables.ledger, tables.quarantine)
        gathered = self._gather(tables, own, weather, span.end if from_service else None, None)
        inputs, readings = StatusInputs(listed, _list_status(status)), replace(gathered.history, notes=[], cautions=[])
        return _ReadHistory(tables, span, inputs, readings, from_service)

    def _gather(
        self,
        history: History,
        own: Readings,
        weather: Inputs | None,
        until: datetime | None,
        future: OneInput | None,
        origin: datetime | None = None,
    ) -> GatheredWeather:
        """With `until`, the service is asked for the hours up to then, unless there is `weather`."""
        span, fetched = measure_span(history.counts["datetime"]), None
        if until and weather is None:
            start, end = align(span.start, span.zone), align(until, span.zone)
            fetched = openmeteo.fetch_weather(self.settings, start, end, span.daily, self._settled)
            self._settled = fetched.settled
            log_notes(fetched.notes)
            warn_of(fetched.findings)
        gathered = gather_weather(
            own,
            span,
            self.settings,
            history.understood.day_first,
            history.stations,
            files=[] if weather is None else list_files(weather, "weather"),
            fetched=fetched,
            future=None if future is None else pick_only_file(list_files(future, "future"), "`future`"),
            origin=origin,
        )
        log_notes(gathered.with_future.notes, gathered.with_future.cautions)
        return gathered

    def _gather_forecasts(
        self, read: _ReadHistory, given: Inputs | None, target: pd.DataFrame, splits: Sequence[Split]
    ) -> WeatherAsForecast:
        settings, span, own = self.settings, read.span, read.weather
        if given is None:
            start, end = splits[0].origin, splits[-1].end
            fetched = openmeteo.fetch_previous_runs(settings, start, end, span.daily, self._previous_runs)
            issued, self._previous_runs = fetched.weather, fetched.settled
            log_notes(fetched.notes)
            warn_of(fetched.findings)
        else:
            files, day_first = list_files(given, "weather_forecasts"), read.tables.understood.day_first
            issued, readings = read_forecasts(files, own.weather, span, settings, day_first, read.tables.stations)
            log_notes(readings.notes, readings.cautions)
        forecasts = pick_for_origins(issued, [split.origin for split in splits])
        note, enough = describe_coverage(forecasts, target, splits)
        log.log(logging.INFO if enough else logging.WARNING, note)
        return WeatherAsForecast(own.weather, own.ledger, forecasts, span, settings)

    def _map(self, function: Any, items: Sequence[Any]) -> list[Any]:
        return map_on_cores(function, items, self.settings.workers)

    def _override(self, **given: Any) -> ForecasterSettings:
        return _check(dict(self.settings) | {name: value for name, value in given.items() if value is not None})

    def _require_history(self) -> _ReadHistory:
        if self._history is None:
            raise InputError("This Forecaster has no history yet. Call `fit` first.")
        return self._history


def _check(settings: dict[str, Any]) -> ForecasterSettings:
    return check_coordinates(check_settings(ForecasterSettings, wrap_lists(settings), "of Forecaster"))


def _list_status(given: Inputs | None) -> list[InputFile]:
    return [] if given is None else list_files(given, "status", find_status_files)


def _prepare(
    read: _ReadHistory, settings: ForecasterSettings, **screen: Any
) -> tuple[pd.DataFrame, pd.DataFrame, WithStatus]:
    """Features and Target."""
    known, readings = read.status.add_to(read.tables, read.span, settings), read.weather
    tables = prepare_tables(known.tables.counts, readings.weather, readings.ledger, read.span, settings, **screen)
    return *tables, known
