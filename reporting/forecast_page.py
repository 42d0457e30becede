"""Lay out the report of `run`, `train`, `predict` and `backtest`: its sections and their order."""

from collections.abc import Iterator

from .accuracy import describe_scores, label_rows, show_scores
from .blocks import Block, Page, Section, make_table
from .content import Data, ForecastReport, Validation
from .demand import chart_count_distributions, chart_demand
from .fit import chart_regression
from .headline import list_facts, list_notes
from .history import SystemCounts, sum_counts
from .quality import describe_input, show_quality
from .stations import show_stations
from .timeline import Window, chart_coming, chart_latest_counts, chart_latest_fold, choose_window, tabulate_days
from .tuning import show_tuning
from .weather import average_sites, chart_weather, chart_weather_distributions
from .wording import say_count, say_params, say_span


def compose_forecast_page(content: ForecastReport) -> Page:
    history = sum_counts(content.counts)
    window = choose_window(content.coming.system, history) if content.coming and len(content.coming.system) else None
    subtitle = [f"bikecast {content.flow}", f"recipe {content.recipe}", content.credit]
    return Page(
        title=_name_page(content, window),
        subtitle=" · ".join(filter(None, subtitle)),
        facts=tuple(list_facts(content, window, history)),
        attention=content.attention,
        notes=list_notes(content, history),
        opening=tuple(_open_page(content, window, history)),
        sections=tuple(section for section in _list_sections(content, history) if section.blocks),
    )


def _name_page(content: ForecastReport, window: Window | None) -> str:
    if window:
        return f"Forecast for {say_span(window.first, window.last)}"
    if content.flow == "backtest" and content.validation:
        return f"Backtest of {say_count(content.validation.backtest['origin'].nunique(), 'past forecast')}"
    return "Training report"


def _open_page(content: ForecastReport, window: Window | None, history: SystemCounts) -> Iterator[Block]:
    if content.coming and window:
        yield chart_coming(content.coming, window, history)
        yield tabulate_days(content.coming, window, history)
        if content.coming.reasons:
            yield make_table("Unusual days", {"Why": content.coming.reasons}, size="wide")
    elif content.validation and len(content.validation.backtest):
        yield chart_latest_fold(content.validation.backtest, history)
    else:
        yield chart_latest_counts(history)


def _list_sections(content: ForecastReport, history: SystemCounts) -> Iterator[Section]:
    if content.live is not None:
        lead = f"Published forecasts, against the counts that came in later. {describe_scores(content.live, history)}"
        yield Section("Live scores", lead, tuple(show_scores(content.live, history)))
    if history.is_panel and (content.data or content.validation):
        lead = f"The history has {say_count(len(content.counts['station'].cat.categories), 'station')}."
        yield Section("Stations", lead, tuple(show_stations(content, history)))
    if content.data:
        yield Section("Data", describe_input(content.data, history), tuple(_show_data(content.data, history)))
    if content.validation:
        settings = f" Settings: {say_params(content.params)}." if content.params else ""
        lead = describe_scores(content.validation.scores, history) or "The model has not been validated."
        yield Section("Model", lead + settings, tuple(_show_model(content.validation, history)))


def _show_data(data: Data, history: SystemCounts) -> Iterator[Block]:
    readings = average_sites(data.weather, history)
    yield from chart_demand(history)
    yield from chart_weather(readings, data.ledger, history)
    yield from show_quality(data, history)
    yield from chart_count_distributions(history)
    yield from chart_weather_distributions(readings, history)


def _show_model(validation: Validation, history: SystemCounts) -> Iterator[Block]:
    backtest = validation.backtest
    row = f"station {history.step}" if history.is_panel else history.step
    yield from show_scores(validation.scores, history)
    yield from chart_regression(backtest["actual"], backtest["count"], label_rows(history), row)
    yield from show_tuning(validation.importance, validation.trials)
