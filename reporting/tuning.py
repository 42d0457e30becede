"""Feature importance, and the trials of the hyperparameter search."""

import json
from collections.abc import Iterator

import pandas as pd

from .blocks import Block, Cell, Chart, TableBlock, make_table
from .canvas import finish_chart, start_chart
from .marks import draw_ranking
from .wording import METRIC_NAMES, say_count, say_number, say_params, say_share, say_shown

MAX_FEATURES = 12
MAX_TRIALS = 8


def show_tuning(importance: pd.DataFrame | None, trials: pd.DataFrame) -> Iterator[Block]:
    if importance is not None and importance["share"].any():
        yield _chart_importance(importance)
    if len(trials):
        yield _tabulate_trials(trials)


def _chart_importance(importance: pd.DataFrame) -> Chart:
    largest = importance.nlargest(MAX_FEATURES, "share")
    axes = start_chart("Share of importance (%)", "Input")
    draw_ranking(axes, list(largest["feature"]), 100 * largest["share"])
    title = f"The model leans most on “{largest['feature'].iloc[0]}” ({say_share(largest['share'].iloc[0])})"
    return finish_chart(axes, title, say_shown(len(largest), len(importance), "largest"), height="rows")


def _tabulate_trials(trials: pd.DataFrame) -> TableBlock:
    shown = trials[(trials.reset_index().index < MAX_TRIALS) | trials["chosen"]]
    metric = str(trials["metric"].iloc[0])
    settings = map(_describe_trial, shown["params"], shown["round"], shown["folds"], shown["chosen"])
    spreads = ["" if pd.isna(sd) else f"± {say_number(sd)}" for sd in shown["score_sd"]]
    scores = [Cell(f"{score:,.5g}", spread) for score, spread in zip(shown["score"], spreads, strict=True)]
    texts = {"Rank": map(str, shown["rank"]), "Settings": settings}
    numbers = {METRIC_NAMES.get(metric, metric.capitalize()): scores}
    note = say_shown(len(shown), len(trials), "best")
    return make_table(f"The search ran {say_count(len(trials), 'trial')}", texts, numbers, note)


def _describe_trial(params: str, round_: int, folds: int, chosen: bool) -> Cell:
    aside = f"{'Chosen. ' if chosen else ''}Round {round_}, {say_count(folds, 'fold')}"
    return Cell(say_params(json.loads(params)) or "The defaults", aside)
