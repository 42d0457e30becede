"""Lay out the report of `run`, `train`, `predict` and `backtest`: its sections and their order."""

from collections.abc import Iterator

import pandas as pd

from .accuracy import describe_scores, label_rows, show_accuracy, show_plan_scores, show_scores
from .blocks import Block, HoursBlock, Page, Section
from .content import Data, ForecastReport, Validation
from .demand import chart_count_distributions, chart_demand
from .fit import chart_regression
from .headline import list_details, list_facts, list_notes
from .history import SystemCounts, sum_counts
from .hours import pack_hours
from .quality import describe_input, show_quality
from .stations import name_all_stations, show_stations
from .timeline import Window, chart_latest_counts, chart_latest_fold, choose_window, show_coming, sum_stations
from .tuning import show_tuning
from .weather import average_sites, chart_weather, chart_weather_distributions
from .wording import say_count, say_params


def compose_forecast_page(content: ForecastReport) -> Page:
    history, coming, window, hours = sum_counts(content.counts), content.coming, None, None
    names = name_all_stations(content) if history.is_panel else pd.Series()
    if coming and len(coming.system):
        window = choose_window(coming.system, history.step, history.end)
        opening = tuple(show_coming(coming, window, history))
        hours = pack_hours(coming.rows, coming.system, window, names, {})
    elif content.validation and len(backtest := content.validation.backtest):
        fold = backtest[backtest["origin"] == backtest["origin"].max()]
        replayed = choose_window(system := sum_stations(fold), history.step, history.end)
        opening = (chart_latest_fold(replayed, history),)
        hours = pack_hours(fold, system, replayed, names, {}, "The latest forecast that was replayed.")
    else:
        opening = (chart_latest_counts(history),)
    details = [f"bikecast {content.flow}", f"Recipe {content.recipe}"]
    return Page(
        system=content.system,
        title=_name_page(content, window),
        details=list_details(details, len(names), history.end, content.credit),
        facts=tuple(list_facts(content, window, history)),
        attention=content.attention,
        notes=list_notes(content, history),
        opening=opening,
        sections=tuple(section for section in _list_sections(content, history, names, hours) if section.blocks),
    )


def _name_page(content: ForecastReport, window: Window | None) -> str:
    if window:
        return f"{'Trial forecast' if content.trial else 'Forecast'} for {window.span}"
    if content.flow == "backtest" and content.validation:
        return f"Backtest of {say_count(content.validation.backtest['origin'].nunique(), 'past forecast')}"
    return "Trial training" if content.trial else "Training report"


def _list_sections(
    content: ForecastReport, history: SystemCounts, names: pd.Series, hours: HoursBlock | None
) -> Iterator[Section]:
    whose = "Of the model that made this forecast" if content.coming else "Of the model"
    if content.is_refused:
        whose = "Of the champion, which made this forecast" if content.coming else "Of the refused model"
    lead = f"{whose}, on counts that it had not seen. {describe_scores(content.scores, history)}"
    replayed = show_plan_scores(content.validation and content.validation.plan_scores, "replayed plan")
    published = show_plan_scores(content.live_plans, "published plan")
    yield Section("Accuracy", lead, (*show_accuracy(content.scores, history), *replayed, *published))
    if (live := content.live) is not None:
        lead = f"Published forecasts, against the counts that came in later. {describe_scores(live, history)}"
        yield Section("Live scores", lead, (*show_accuracy(live, history), *show_scores(live, history)))
    if history.is_panel:
        lead = f"The errors are those {whose.lower()}." if content.is_refused else ""
        yield Section("Stations", lead, tuple(show_stations(content, history, names, hours)))
    elif hours:
        yield Section(f"{history.step.capitalize()}s", "", (hours,))
    if validation := content.validation:
        lead = describe_scores(validation.scores, history) or "The model has not been validated."
        if content.is_refused:
            lead = f"These figures are of the new model, which is not in use. {lead}"
        elif content.params:
            lead += f" Settings: {say_params(content.params)}."
        yield Section("Refused model" if content.is_refused else "Model", lead, tuple(_show_model(validation, history)))
    if content.data:
        yield Section("Data", describe_input(content.data, history), tuple(_show_data(content.data, history)))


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
    importance = validation.importance
    if importance is not None and history.step == "day":
        importance = importance.replace({"feature": {"hour and weekday": "weekday"}})
    yield from show_tuning(importance, validation.trials)
