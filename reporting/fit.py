"""Charts of predicted against actual values, used by both the forecast report and the study report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .blocks import Block, Chart, TableBlock, make_table
from .charts import BLUE, GREY, draw_bars, draw_dots, draw_guide, draw_histogram, make_chart, make_ranking
from .distributions import CENTRAL_80, choose_edges
from .wording import say_count, say_number, say_share, say_shown

MAX_CLASSES = 12
RESIDUAL_RANGE = (0.005, 0.995)  # The quantiles shown. A few outliers would squeeze the rest into one bar.


def chart_regression(actual: pd.Series, predicted: pd.Series, unit: str, row: str) -> Iterator[Chart]:
    """Diagnostic charts of a regression. `unit` is the values' unit, and `row` the noun for one value."""
    if actual.empty:
        return
    observed, fitted = actual.to_numpy(float), predicted.to_numpy(float)
    yield _chart_predicted_vs_actual(observed, fitted, unit)
    yield _chart_both_distributions(observed, fitted, unit, row)
    yield _chart_residuals(observed - fitted, fitted, unit)
    yield _chart_residual_distribution(observed - fitted, unit, row)


def show_classification(actual: pd.Series, predicted: pd.Series, target: str) -> Iterator[Block]:
    if actual.empty:
        return
    actual, predicted = name_classes(actual), name_classes(predicted)
    classes = sorted(actual.value_counts().index[:MAX_CLASSES])
    note = say_shown(len(classes), actual.nunique(), "commonest")
    yield _rank_recall(actual, predicted, classes, target, note)
    yield _tabulate_confusion(actual, predicted, classes, note)


def name_classes(values: pd.Series) -> pd.Series:
    """Class labels as text. A column with a missing cell stores integers as floats, so 1.0 is written as "1"."""
    return values.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value))


def _chart_predicted_vs_actual(actual: np.ndarray, predicted: np.ndarray, unit: str) -> Chart:
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    traces = [draw_dots(actual, predicted), draw_guide(ends, ends, "A perfect prediction")]
    median_error = say_number(float(np.median(np.abs(actual - predicted))))
    title = f"Half of the predictions are within {median_error} of the actual value"
    return make_chart(title, traces, f"Actual ({unit})", f"Predicted ({unit})", yaxis={})


def _chart_both_distributions(actual: np.ndarray, predicted: np.ndarray, unit: str, row: str) -> Chart:
    # Predictions are rounded like the actual values, so that whole counts get whole bins.
    shown = predicted.round() if (actual == actual.round()).all() else predicted
    edges = choose_edges(np.append(actual, shown))
    traces = [
        draw_histogram(actual, edges, GREY, "Actual"),
        draw_histogram(shown, edges, BLUE, "Predicted", opacity=0.45),
    ]
    means = [say_number(float(values.mean())) for values in (predicted, actual)]
    title = f"The predictions average {means[0]}, and the actual values {means[1]}"
    return make_chart(title, traces, unit[:1].upper() + unit[1:], f"{row.capitalize()}s", barmode="overlay")


def _chart_residuals(residuals: np.ndarray, predicted: np.ndarray, unit: str) -> Chart:
    traces = [draw_dots(predicted, residuals), draw_guide([predicted.min(), predicted.max()], [0, 0])]
    too_low, too_high = (say_share(float(side.mean())) for side in (residuals > 0, residuals < 0))
    title = f"{too_low} of the predictions are too low, and {too_high} too high"
    return make_chart(title, traces, f"Predicted ({unit})", f"Actual less predicted ({unit})")


def _chart_residual_distribution(residuals: np.ndarray, unit: str, row: str) -> Chart:
    lowest, low, high, highest = np.quantile(residuals, sorted([*RESIDUAL_RANGE, *CENTRAL_80]), method="nearest")
    shown = residuals[(residuals >= lowest) & (residuals <= highest)]
    beyond = len(residuals) - len(shown)
    note = f"Beyond the chart: {say_count(beyond, row)}." if beyond else ""
    title = f"Four residuals in five lie between {say_number(low)} and {say_number(high)}"
    bars = draw_histogram(shown, choose_edges(shown))
    return make_chart(title, [bars], f"Actual less predicted ({unit})", f"{row.capitalize()}s", note)


def _rank_recall(actual: pd.Series, predicted: pd.Series, classes: list[str], target: str, note: str) -> TableBlock:
    recall = (actual == predicted).groupby(actual).mean()[classes]
    title = f"The hardest class is “{recall.idxmin()}”: {say_share(recall.min())} of its rows are predicted right"
    return make_ranking(
        title, f"Actual {target}", classes, "Rows predicted right", draw_bars(recall, say_share, 1), note
    )


def _tabulate_confusion(actual: pd.Series, predicted: pd.Series, classes: list[str], note: str) -> TableBlock:
    confusion = pd.crosstab(actual, predicted).reindex(index=classes, columns=classes, fill_value=0)
    title = f"The prediction is right for {(actual == predicted).sum():,} of {say_count(len(actual), 'row')}"
    numbers = {f"Predicted {name}": [f"{rows:,}" for rows in confusion[name]] for name in classes}
    return make_table(title, {"Actual": classes}, numbers, note)
