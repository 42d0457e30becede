"""Charts of predicted against actual values, used by both the forecast report and the study report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .blocks import Block, Chart, TableBlock, make_table
from .canvas import finish_chart, start_chart
from .distributions import CENTRAL_80, choose_edges
from .marks import BLUE, GREY, MID_BLUE, draw_guide, draw_histogram, draw_ranking, draw_scatter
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
    yield _chart_recall(actual, predicted, classes, target, note)
    yield _tabulate_confusion(actual, predicted, classes, note)


def name_classes(values: pd.Series) -> pd.Series:
    """Class labels as text. A column with a missing cell stores integers as floats, so 1.0 is written as "1"."""
    return values.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value))


def _chart_predicted_vs_actual(actual: np.ndarray, predicted: np.ndarray, unit: str) -> Chart:
    axes = start_chart(f"Actual ({unit})", f"Predicted ({unit})")
    draw_scatter(axes, actual, predicted)
    ends = [min(axes.dataLim.min), max(axes.dataLim.max)]
    draw_guide(axes, ends, ends, "A perfect prediction")
    median_error = say_number(float(np.median(np.abs(actual - predicted))))
    return finish_chart(axes, f"Half of the predictions are within {median_error} of the actual value")


def _chart_both_distributions(actual: np.ndarray, predicted: np.ndarray, unit: str, row: str) -> Chart:
    # Predictions are rounded like the actual values, so that whole counts get whole bins.
    shown = predicted.round() if (actual == actual.round()).all() else predicted
    edges = choose_edges(np.append(actual, shown))
    axes = start_chart(unit[:1].upper() + unit[1:], f"{row.capitalize()}s")
    draw_histogram(axes, actual, edges, GREY + "aa", "Actual")
    draw_histogram(axes, shown, edges, BLUE + "66", "Predicted")
    means = [say_number(float(values.mean())) for values in (predicted, actual)]
    return finish_chart(axes, f"The predictions average {means[0]}, and the actual values {means[1]}")


def _chart_residuals(residuals: np.ndarray, predicted: np.ndarray, unit: str) -> Chart:
    axes = start_chart(f"Predicted ({unit})", f"Actual less predicted ({unit})")
    draw_scatter(axes, predicted, residuals)
    draw_guide(axes, list(axes.dataLim.intervalx), [0, 0])
    too_low, too_high = (say_share(float(side.mean())) for side in (residuals > 0, residuals < 0))
    return finish_chart(axes, f"{too_low} of the predictions are too low, and {too_high} too high")


def _chart_residual_distribution(residuals: np.ndarray, unit: str, row: str) -> Chart:
    lowest, low, high, highest = np.quantile(residuals, sorted([*RESIDUAL_RANGE, *CENTRAL_80]), method="nearest")
    shown = residuals[(residuals >= lowest) & (residuals <= highest)]
    axes = start_chart(f"Actual less predicted ({unit})", f"{row.capitalize()}s")
    draw_histogram(axes, shown, choose_edges(shown), MID_BLUE)
    beyond = len(residuals) - len(shown)
    note = f"Beyond the chart: {say_count(beyond, row)}." if beyond else ""
    return finish_chart(axes, f"Four residuals in five lie between {say_number(low)} and {say_number(high)}", note)


def _chart_recall(actual: pd.Series, predicted: pd.Series, classes: list[str], target: str, note: str) -> Chart:
    recall = (actual == predicted).groupby(actual).mean()[classes]
    axes = start_chart("Rows predicted right (%)", f"Actual {target}")
    draw_ranking(axes, classes, 100 * recall)
    axes.set_xlim(0, 100)
    title = f"The hardest class is “{recall.idxmin()}”: {say_share(recall.min())} of its rows are predicted right"
    return finish_chart(axes, title, note, height="rows")


def _tabulate_confusion(actual: pd.Series, predicted: pd.Series, classes: list[str], note: str) -> TableBlock:
    confusion = pd.crosstab(actual, predicted).reindex(index=classes, columns=classes, fill_value=0)
    title = f"The prediction is right for {(actual == predicted).sum():,} of {say_count(len(actual), 'row')}"
    numbers = {f"Predicted {name}": [f"{rows:,}" for rows in confusion[name]] for name in classes}
    return make_table(title, {"Actual": classes}, numbers, note)
