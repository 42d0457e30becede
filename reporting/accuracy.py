"""Charts and tables of the model's scores against the baseline's, for validation folds and published forecasts."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..schemas.times import DAY
from .blocks import Block, Cell, Chart, Json, TableBlock, make_table
from .charts import (
    BLUE,
    GREY,
    HOURS_OF_DAY,
    ORANGE,
    PURPLE,
    draw_bars,
    draw_guide,
    draw_line,
    make_chart,
    make_ranking,
    make_time_axis,
)
from .history import SystemCounts
from .wording import METRIC_NAMES, say_change, say_count, say_date, say_metric, say_number, say_share, say_shown

BASELINE = "last-week"
BASELINE_LABEL = "Repeating last week"
MAX_FOLDS = 24  # The most folds that the metrics table lists. The charts show all folds.
MEASURES = {"all": "Departures", "count": "Departures", "arrivals": "Arrivals", "net": "Net flow"}
LEAD_TICKS = 10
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
    """The metrics table, and the charts by fold."""
    groupings = set(scores.loc[scores["model"] != BASELINE, "by"])
    if "all" in groupings:
        yield _tabulate_metrics(scores)
    if "fold" in groupings:
        folds, baseline = _sort_groups(scores, "fold", pd.Timestamp)
        yield _chart_folds(folds, baseline, history)
        if folds["below_p10"].notna().all():
            yield _chart_coverage(folds)


def show_accuracy(scores: pd.DataFrame, history: SystemCounts) -> Iterator[Block]:
    """What a forecast's user asks first: the error by days ahead, by hour, and of arrivals and net flow."""
    if (scores["by"] == "lead_day").any():
        yield _chart_lead_days(scores, history)
    if (scores["by"] == "hour").any():
        yield _chart_hours(*_sort_groups(scores, "hour", int), history)
    if (scores["by"] == "measure").any():
        yield _tabulate_measures(scores, history)


def show_plan_scores(scores: pd.DataFrame | None, noun: str) -> Iterator[TableBlock]:
    """`scores` is PlanScores, and `noun` says what one of its plans is."""
    if scores is None or scores.empty:
        return
    starts = {"lost": "At its target", "expected": "At its target, as the plan expected", "half_full": "Half full"}
    means = pd.Series(np.average(scores[list(starts)], axis=0, weights=scores["stations"]), starts)
    title = (
        f"A station at its target lost {means['lost']:.2f} rides a day, and a half full one {means['half_full']:.2f}"
    )
    note = f"The real counts of each day, played against {say_count(len(scores), noun)}, with no rebalancing."
    bars = draw_bars(means, "{:.2f}".format)
    yield make_ranking(title, "A station starts the day", starts.values(), "Rides lost", bars, note)


def _chart_lead_days(scores: pd.DataFrame, history: SystemCounts) -> Chart:
    """The title is relative, since an error in rides tells more of how busy a day is than of how far ahead."""
    model, baseline = _sort_groups(scores, "lead_day", int)
    days, title = model.index[[0, -1]].unique(), "The error by days ahead"
    for name, scale in (("that of repeating last week", baseline["mae"]), ("the mean count", model["mean_actual"])):
        if (scale[days] > 0).all():
            first, *last = (say_share(model["mae"][day] / scale[day]) for day in days)
            title = f"On day {days[0]} the error is {first} of {name}"
            title += "".join(f", and on day {days[-1]} it is {share}" for share in last)
            break
    note = "A busier day has a larger error in rides, however far ahead it is."
    origins = _sort_groups(scores, "fold", pd.Timestamp)[0].index
    if len({origin.day_name() for origin in origins}) == 1:
        weekdays = " and ".join(f"day {day} is always a {origins[0] + (day - 1) * DAY:%A}" for day in days)
        note = f"Here {weekdays}, so the days differ by weekday too. {note}"
    axis = {"dtick": -(-len(model) // LEAD_TICKS)}
    return replace(_chart_errors(title, "Days ahead", axis, model, baseline, history), note=note)


def _tabulate_measures(scores: pd.DataFrame, history: SystemCounts) -> TableBlock:
    pairs = zip(split_scores(scores, "all"), split_scores(scores, "measure"), strict=True)
    model, baseline = (pd.concat(pair).rename(MEASURES).groupby(level=0, sort=False).first() for pair in pairs)
    numbers = {
        "Error": map(say_number, model["mae"]),
        BASELINE_LABEL: map(say_number, baseline["mae"].reindex(model.index)),
        "Within the 80% interval": map(say_share, 1 - model["below_p10"] - model["above_p90"]),
    }
    note = f"Mean absolute errors, in {label_rows(history)}. Net flow is arrivals less departures."
    return make_table("Departures, arrivals and net flow", {"Forecast": model.index}, numbers, note)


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


def _chart_errors(
    title: str, x: str, axis: Json, model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts
) -> Chart:
    lines = (baseline["mae"].dropna(), GREY, BASELINE_LABEL), (model["mae"], BLUE, "Model")
    traces = [draw_line(errors.index, errors, colour, name) for errors, colour, name in lines if len(errors)]
    return make_chart(
        title, traces, x, f"Mean absolute error ({label_rows(history)})", xaxis=axis, hovermode="x unified"
    )


def _chart_folds(model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts) -> Chart:
    title = f"The largest error of a fold is {say_number(model['mae'].max())} rides"
    if compared := int(baseline["mae"].notna().sum()):
        wins = int((model["mae"] < baseline["mae"]).sum())
        title = f"The model beats repeating last week in {wins} of {say_count(compared, 'fold')}"
    return _chart_errors(title, "First day of the fold", _make_fold_axis(model), model, baseline, history)


def _chart_coverage(folds: pd.DataFrame) -> Chart:
    traces = [
        draw_guide(folds.index, [TAIL_PERCENT] * len(folds), "Aim, for each side"),
        draw_line(folds.index, 100 * folds["below_p10"], PURPLE, "Below it"),
        draw_line(folds.index, 100 * folds["above_p90"], ORANGE, "Above it"),
    ]
    below, above = (np.average(folds[side], weights=folds["rows"]) for side in ("below_p10", "above_p90"))
    title = f"The 80% interval held {say_share(float(1 - below - above))} of the counts"
    return make_chart(
        title, traces, "First day of the fold", "Counts outside the interval (%)", xaxis=_make_fold_axis(folds)
    )


def _make_fold_axis(folds: pd.DataFrame) -> Json:
    return make_time_axis("day", (folds.index[-1] - folds.index[0]).days)


def _chart_hours(model: pd.DataFrame, baseline: pd.DataFrame, history: SystemCounts) -> Chart:
    title = f"The error is largest at {model['mae'].idxmax():02}:00, at {say_number(model['mae'].max())} rides"
    return _chart_errors(title, "Hour of the day", HOURS_OF_DAY, model, baseline, history)
