"""Feature importance, and the trials of the hyperparameter search."""

import json
from collections.abc import Iterator

import pandas as pd

from .blocks import Block, Cell, TableBlock, make_table
from .charts import draw_bars, make_ranking
from .wording import METRIC_NAMES, say_column, say_count, say_number, say_params, say_share, say_shown

MAX_FEATURES = 12
MAX_TRIALS = 8


def show_tuning(importance: pd.DataFrame | None, trials: pd.DataFrame) -> Iterator[Block]:
    if importance is not None and importance["share"].any():
        yield _rank_inputs(importance)
    if len(trials):
        yield _tabulate_trials(trials)


def _rank_inputs(importance: pd.DataFrame) -> TableBlock:
    largest = importance.nlargest(MAX_FEATURES, "share")
    names, bars = [*map(say_column, largest["feature"])], draw_bars(largest["share"], say_share)
    title, note = (
        f"The most important input is “{names[0]}” ({bars[0].text})",
        say_shown(len(names), len(importance), "largest"),
    )
    return make_ranking(title, "Input", names, "Share of importance", bars, note)


def _tabulate_trials(trials: pd.DataFrame) -> TableBlock:
    shown = trials[(trials.reset_index().index < MAX_TRIALS) | trials["chosen"]]
    metric = str(trials["metric"].iloc[0])
    settings = map(_describe_trial, shown["params"], shown["round"], shown["folds"], shown["chosen"], strict=True)
    spreads = ["" if pd.isna(sd) else f"± {say_number(sd)}" for sd in shown["score_sd"]]
    scores = [Cell(f"{score:,.5g}", spread) for score, spread in zip(shown["score"], spreads, strict=True)]
    texts = {"Rank": map(str, shown["rank"]), "Settings": settings}
    numbers = {METRIC_NAMES.get(metric, metric.capitalize()): scores}
    note = say_shown(len(shown), len(trials), "best")
    return make_table(f"The search ran {say_count(len(trials), 'trial')}", texts, numbers, note)


def _describe_trial(params: str, round_: int, folds: int, chosen: bool) -> Cell:
    aside = f"{'Chosen. ' if chosen else ''}Round {round_}, {say_count(folds, 'fold')}"
    return Cell(say_params(json.loads(params)) or "The defaults", aside)
