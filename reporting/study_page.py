"""Lay out the report of `study`: its sections and their order."""

from collections.abc import Iterator

import pandas as pd

from ..schemas.records import StudySummary
from .blocks import Block, Fact, Page, Section, make_table
from .charts import draw_bars, make_ranking
from .content import StudyReport
from .distributions import chart_distribution
from .fit import MAX_CLASSES, chart_regression, name_classes, show_classification
from .tuning import show_tuning
from .wording import METRIC_NAMES, say_count, say_metric, say_number, say_params, say_share, say_shown, shorten

MAX_COLUMNS = 40  # The most columns that get a chart. Otherwise a wide table would make a huge page.
MAX_NAME_LENGTH = 200  # A longer cell is no name of a class.


def compose_study_page(content: StudyReport) -> Page:
    summary, table = content.summary, content.table
    columns = table.dropna(axis=1, how="all").columns
    shown = sorted(columns, key=lambda name: name != summary.target)[:MAX_COLUMNS]
    missing = say_count(int(table.isna().to_numpy().sum()), "missing cell")
    data_lead = f"{say_count(len(table), 'row')} and {say_count(table.shape[1], 'column')}, with {missing}. "
    data_lead += say_shown(len(shown), len(columns), "first")
    sections = (
        Section("Model", f"Settings: {say_params(content.params) or 'the defaults'}.", tuple(_show_model(content))),
        Section("Data", data_lead, tuple(_chart_column(table[name], str(name), summary) for name in shown)),
    )
    return Page(
        system="",
        title=f"Predicting {summary.target} from the other columns",
        details=("bikecast study", f"Recipe {content.recipe}"),
        facts=tuple(_list_facts(content)),
        attention=(),
        opening=tuple(_show_outcomes(content)),
        sections=tuple(section for section in sections if section.blocks),
    )


def _is_classification(summary: StudySummary) -> bool:
    return summary.cv_accuracy is not None or summary.accuracy is not None


def _list_facts(content: StudyReport) -> Iterator[Fact]:
    summary, actual = content.summary, content.outcomes["actual"]
    held_out = "On rows kept out of the search"
    if _is_classification(summary):
        yield Fact("Cross-validated accuracy", say_share(summary.cv_accuracy, 1), "The share of rows predicted right")
        yield Fact("Hold-out accuracy", say_share(summary.accuracy, 1), held_out)
        commonest = say_share(actual.value_counts(normalize=True).max(), 1)
        yield Fact("Accuracy without a model", commonest, "Of always guessing the commonest class")
    else:
        if summary.metrics:
            note = f"The average miss in {summary.target}"
            yield Fact("Cross-validated error", say_number(summary.metrics.mae), note)
        if summary.holdout_metrics:
            yield Fact("Hold-out error", say_number(summary.holdout_metrics.mae), held_out)
        values = actual.astype(float)
        plain_error = say_number((values - values.median()).abs().mean())
        yield Fact("Error without a model", plain_error, "Of always guessing the median")
    yield Fact("Values filled in", f"{summary.filled:,}", f"In a table of {say_count(len(content.table), 'row')}")


def _show_outcomes(content: StudyReport) -> Iterator[Block]:
    actual, predicted, target = content.outcomes["actual"], content.outcomes["predicted"], content.summary.target
    if _is_classification(content.summary):
        return show_classification(actual, predicted, target)
    return chart_regression(actual, predicted, target, "row")


def _show_model(content: StudyReport) -> Iterator[Block]:
    summary = content.summary
    scored = {"Cross-validation": summary.metrics, "Hold-out": summary.holdout_metrics}
    if known := {rows: metrics for rows, metrics in scored.items() if metrics}:
        numbers = {
            label: [say_metric(name, getattr(metrics, name)) for metrics in known.values()]
            for name, label in METRIC_NAMES.items()
        }
        yield make_table("The six metrics", {"Rows": list(known)}, numbers, size="wide")
    yield from show_tuning(content.importance, content.trials)


def _chart_column(values: pd.Series, name: str, summary: StudySummary) -> Block:
    if values.dtype.kind in "iuf" and not (name == summary.target and _is_classification(summary)):
        return chart_distribution(values, name, f"{name} (as given)", "row")
    sizes = name_classes(values.dropna()).value_counts()
    commonest = sizes.head(MAX_CLASSES // 2)
    names = [shorten(text, MAX_NAME_LENGTH) for text in commonest.index]
    title = f"{name} is “{names[0]}” in {say_share(sizes.iloc[0] / len(values))} of rows"
    note = say_shown(len(commonest), len(sizes), "commonest")
    return make_ranking(title, "Value", names, "Rows", draw_bars(commonest), note, "small")
