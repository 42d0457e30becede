"""Charts and tables of the model's scores against the baseline's, for validation folds and published forecasts."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .blocks import Block, Cell, Chart, TableBlock, make_table
from .canvas import TICK_GAPS, finish_chart, start_at_zero, start_chart
from .history import SystemCounts
from .marks import BLUE, GREY, ORANGE, PURPLE, draw_dots, draw_guide, draw_line, label_folds, label_hours
from .wording import METRIC_NAMES, say_change, say_count, say_date, say_metric, say_number, say_share, say_shown

BASELINE = "last-week"
BASELINE_LABEL = "Repeating last week"
MAX_FOLDS = 24  # The most folds that the metrics table lists. The charts show all folds.
MAX_DOTTED = 31  # A line with more points is clearer without dots.
TAIL_PERCENT = 10  # The share of counts that should fall on each side of the 80% interval.


def split_scores(scores: pd.DataFrame, by: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The model's and the baseline's scores of one grouping, each indexed by group."""
    chosen = scores[scores["by"] == by].set_index("group")
    return chosen[chosen["model"] != BASELINE], chosen[chosen["model"] == BASELINE]


def describe_scores(scores: pd.DataFrame, history: SystemCounts) -> str:
    model, baseline = split_scores(scores, "all")
    if model.empty:
        return ""
    error, mean = model["mae"].iloc[0], say_number(model["mean_actual"].iloc[0])
    miss = f"{say_number(error)} {label_rows(history)}"
    sentence = f"The forecast missed by {miss} on average, where the mean count was {mean}."
    if len(baseline):
        sentence += f" That error is {say_change(error, baseline['mae'].iloc[0])} that of repeating last week."
    return sentence


def label_rows(history: SystemCounts) -> str:
    """The unit of a scored row's count, such as "rides an hour at a station"."""
    return history.unit + (" at a station" if history.is_panel else "")


def show_scores(scores: pd.DataFrame, history: SystemCounts) -> Iterator[Block]:
    """The metrics table and the error charts, for each grouping that the Scores table has."""
    groupings = set(scores.loc[scores["model"] != BASELINE, "by"])
    if "all" in groupings:
        yield _tabulate_metrics(scores)
    if "fold" in groupings:
        folds, baseline = _sort_groups(scores, "fold", pd.Timestamp)
        yield _chart_folds(folds, baseline, history)
        if folds["below_p10"].notna().all():
            yield _chart_coverage(folds)
    if "hour" in groupings:
        yield _chart_hours(*_sort_groups(scores, "hour", int), history)
    if "lead_day" in groupings:
        yield _chart_lead_days(*_sort_groups(scores, "lead_day", int), history)


def _sort_groups(scores: pd.DataFrame, by: str, parse: Callable[[str], object]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The model's scores sorted by group, and the baseline's aligned to the same index."""
    model, baseline = (part.set_axis(part.index.map(parse)) for part in split_scores(scores, by))
    model = model.sort_index()
    return model, baseline.reindex(model.index)


def _tabulate_metrics(scores: pd.DataFrame) -> TableBlock:
    folds, fold_baseline = _sort_groups(scores, "fold", pd.Timestamp)
    pooled, pooled_baseline = split_scores(scores, "all")
    latest = folds.tail(MAX_FOLDS)
    model = pd.concat([pooled, latest])
    baseline = pd.concat([pooled_baseline.reindex(pooled.index), fold_baseline.tail(MAX_FOLDS)])
    compared = len(pooled_baseline) > 0
    notes = [
        "The grey figures are those of repeating last week." if compared else "",
        "MAE and RMSE are in rides. For R² higher is better; for the others, lower.",
        say_shown(len(latest), len(folds), "latest"),
    ]
    numbers = {
        label: [
            Cell(say_metric(name, ours), say_metric(name, theirs) if compared else "")
            for ours, theirs in zip(model[name], baseline[name], strict=True)
        ]
        for name, label in METRIC_NAMES.items()
    }
    texts = {"Forecasts": ["All", *(f"From {say_date(origin)}" for origin in latest.index)]}
    title, size = ("The six metrics, by fold", "wide") if len(folds) else ("The six metrics", "half")
    return make_table(title, texts, numbers, " ".join(filter(None, notes)), size)


def _draw_series(axes: Axes, places: np.ndarray, values: pd.Series, colour: str, label: str) -> None:
    known = values.notna().to_numpy()
    if known.any():
        draw_line(axes, places[known], values[known], colour, label)
        if len(places) <= MAX_DOTTED:
            draw_dots(axes, places[known], values[known], colour)


def _draw_errors(x: str, places: np.ndarray, model: pd.DataFrame, baseline: pd.DataFrame, unit: str) -> Axes:
    axes = start_chart(x, f"Mean absolute error ({unit})")
    _draw_series(axes, places, baseline["mae"], GREY, BASELINE_LABEL)
    _draw_series(axes, places, model["mae"], BLUE, "Model")
    start_at_zero(axes)
    return axes


def _chart_folds(model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts) -> Chart:
    axes = _draw_errors("", np.arange(len(model)), model, baseline, label_rows(history))
    label_folds(axes, list(model.index))
    compared = int(baseline["mae"].notna().sum())
    if not compared:
        return finish_chart(axes, f"The largest error of a fold is {say_number(model['mae'].max())} rides")
    wins = int((model["mae"] < baseline["mae"]).sum())
    return finish_chart(axes, f"The model beats repeating last week in {wins} of {say_count(compared, 'fold')}")


def _chart_coverage(folds: pd.DataFrame) -> Chart:
    axes = start_chart("", "Counts outside the interval (%)")
    places = np.arange(len(folds))
    draw_guide(axes, [-1, len(folds)], [TAIL_PERCENT] * 2, "Aim, for each side")
    _draw_series(axes, places, 100 * folds["below_p10"], PURPLE, "Below it")
    _draw_series(axes, places, 100 * folds["above_p90"], ORANGE, "Above it")
    label_folds(axes, list(folds.index))
    start_at_zero(axes)
    below, above = (np.average(folds[side], weights=folds["rows"]) for side in ("below_p10", "above_p90"))
    return finish_chart(axes, f"The 80% interval held {say_share(float(1 - below - above))} of the counts")


def _chart_hours(model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts) -> Chart:
    axes = _draw_errors("Hour of the day", model.index.to_numpy(), model, baseline, label_rows(history))
    label_hours(axes)
    worst = model["mae"].idxmax()
    return finish_chart(axes, f"The error is largest at {worst:02}:00, at {say_number(model['mae'].max())} rides")


def _chart_lead_days(model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts) -> Chart:
    axes = _draw_errors("Days ahead", model.index.to_numpy(), model, baseline, label_rows(history))
    axes.xaxis.set_major_locator(MaxNLocator(TICK_GAPS + 1, integer=True, min_n_ticks=1))
    errors = model["mae"]
    title = f"The error is {say_number(errors.iloc[0])} rides on day {errors.index[0]}"
    if len(errors) > 1:
        title += f", and {say_number(errors.iloc[-1])} on day {errors.index[-1]}"
    return finish_chart(axes, title)
