"""Hyperparameter search (grid, random, successive halving) for forecasts and studies. The caller scores each fold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator

from ...schemas.settings import Params, SearchMethod
from ...schemas.tables import Trials, empty
from ..parallel import Mapper
from .candidates import Space, draw_candidates, drop_repeats, list_grid, list_nudges, narrow_space, write_params
from .replay import map_folds

TuningMethod = SearchMethod | Literal["nudge"]  # A nudge changes one setting at a time.
Scorer = Callable[[Any, Any], float]  # Fits an estimator on a fold, and returns its score.

SEED = 42
RANDOM_CANDIDATES = 10  # In each round, as in the notebook.
NUDGES = 4  # Candidates in a nudge search. It is the default and runs with every training, so it stays cheap.
KEPT_SHARE = 1 / 3  # The share of candidates that halving keeps, and that the next random round narrows to.
MIN_GAIN = 0.02  # As a share of the score. A smaller gain on a few folds is mostly luck with their weather.
CONFIDENCE = 0.95  # Of the one-sided paired t-test over folds.
FEW_FOLDS = 3  # On so few, a candidate that loses one reaches a t of 2 at most, and that test asks for 2.9.


@dataclass(frozen=True)
class SearchPlan:
    """How a recipe is tuned."""

    space: Space
    method: TuningMethod
    metric: str  # Lower is better, except for accuracy.
    guarded: bool = False  # Whether the starting settings stay unless a candidate is clearly better.
    ceilings: dict[str, int] = field(default_factory=dict)  # Caps on costly settings, for the trials only.
    rounds: int = 1  # The number of rounds of a random search.


@dataclass(frozen=True)
class SearchResult:
    params: Params  # Complete: every setting of the estimator.
    trials: pd.DataFrame  # Trials
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Trial:
    round: int
    params: Params
    losses: np.ndarray  # One for each fold that it ran on. Lower is better.


def skip_search(estimator: BaseEstimator, note: str) -> SearchResult:
    return SearchResult(estimator.get_params(), empty(Trials), (note,))


def search(
    estimator: BaseEstimator, plan: SearchPlan, score: Scorer, folds: Sequence[Any], mapper: Mapper
) -> SearchResult:
    """The best settings for `estimator`, and the ranked trials. Of candidates that tie, the one tried first wins.

    `score(estimator, fold)` fits and gives the plan's metric. It must be picklable.
    """
    if plan.method == "none":
        return skip_search(estimator, "no search: the settings are used as they are")
    runner = _TrialRunner(estimator, plan, score, folds, mapper)
    if plan.method == "grid":
        runner.run_round(list_grid(plan.space, runner.start))
    elif plan.method == "nudge":
        _search_by_nudges(runner)
    elif plan.method == "random":
        _search_at_random(runner)
    else:
        _search_by_halving(runner)
    return _choose(runner)


def is_clearly_better(losses: np.ndarray, incumbent: np.ndarray) -> bool:
    """Whether the mean relative gain over the same folds exceeds MIN_GAIN and passes a one-sided paired t-test.

    >>> is_clearly_better(np.array([9.0, 18, 13.5]), np.array([10.0, 20, 15]))
    True
    >>> is_clearly_better(np.array([5.0, 21, 15]), np.array([10.0, 20, 15]))
    False
    """
    if len(losses) < 2:
        return False
    gains = (incumbent - losses) / np.maximum(np.abs(incumbent), np.finfo(float).eps)
    margin = stdtrit(len(gains) - 1, CONFIDENCE) * gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() > max(MIN_GAIN, margin))


class _TrialRunner:
    """Runs a search's trials and keeps their results. No candidate is fitted twice on one fold."""

    def __init__(
        self, estimator: BaseEstimator, plan: SearchPlan, score: Scorer, folds: Sequence[Any], mapper: Mapper
    ) -> None:
        self.kind, self.start = type(estimator), estimator.get_params()
        self.plan, self.score, self.mapper = plan, score, mapper
        self.folds = folds[::-1]  # Latest first: halving starts on a few folds, and the latest matter most.
        self.sign = -1 if plan.metric == "accuracy" else 1
        self.trials: list[_Trial] = []

    def run_round(self, candidates: Sequence[Params], folds: int | None = None) -> list[_Trial]:
        """Score and rank candidates on the first `folds` folds. They must be all new, or all from the last round."""
        number = self.trials[-1].round + 1 if self.trials else 1
        earlier = {write_params(trial.params): trial.losses for trial in self.trials}
        if self.plan.guarded and (number == 1 or self.plan.method != "random"):
            candidates = drop_repeats([self.start, *candidates])
        known = [earlier.get(write_params(params), np.zeros(0)) for params in candidates]
        estimators = [self.kind(**self.apply_ceilings(params)) for params in candidates]
        scores = map_folds(self.score, estimators, self.folds[len(known[0]) : folds], self.mapper)
        scored = [
            _Trial(number, params, np.r_[old, self.sign * np.array(new)])
            for params, old, new in zip(candidates, known, scores, strict=True)
        ]
        self.trials += scored
        return _rank(scored)

    def apply_ceilings(self, params: Params) -> Params:
        return params | {name: min(int(params[name] or most), most) for name, most in self.plan.ceilings.items()}


def _search_by_nudges(runner: _TrialRunner) -> None:
    """Where a lost fold rules a candidate out, the folds are run one by one, each on the winners of the last."""
    candidates = list_nudges(runner.plan.space, runner.start)[:NUDGES]
    must_win_all = runner.plan.guarded and len(runner.folds) <= FEW_FOLDS
    for folds in range(1, len(runner.folds) + 1) if must_win_all else [None]:
        trials = runner.run_round(candidates, folds)
        to_beat = min((trial.losses[-1] for trial in trials if trial.params == runner.start), default=np.inf)
        if not (candidates := [trial.params for trial in trials if trial.losses[-1] < to_beat]):
            return


def _search_at_random(runner: _TrialRunner) -> None:
    random, space = np.random.default_rng(SEED), runner.plan.space
    for _ in range(runner.plan.rounds):
        tried = [trial.params for trial in runner.trials]
        count = RANDOM_CANDIDATES - (runner.plan.guarded and not tried)  # The starting settings take one place.
        candidates = draw_candidates(space, runner.start, count, tried, random)
        if not candidates:
            return
        runner.run_round(candidates)
        best = _rank(runner.trials)[: math.ceil(RANDOM_CANDIDATES * KEPT_SHARE)]
        space = narrow_space(space, [trial.params for trial in best])


def _search_by_halving(runner: _TrialRunner) -> None:
    """Successive halving: the whole grid on one fold, then fewer candidates on more folds, ending with all folds."""
    candidates = list_grid(runner.plan.space, runner.start)
    rounds = max(2, math.ceil(math.log(len(candidates), 1 / KEPT_SHARE)))
    for folds in np.unique(np.geomspace(1, len(runner.folds), rounds).round().astype(int)):
        ranked = runner.run_round(candidates, int(folds))
        candidates = [trial.params for trial in ranked[: math.ceil(len(ranked) * KEPT_SHARE)]]


def _rank(trials: Sequence[_Trial]) -> list[_Trial]:
    """Sort by number of folds, most first, then by mean loss. Losses are comparable only on the same folds."""
    return sorted(trials, key=lambda trial: (-len(trial.losses), trial.losses.mean()))


def _choose(runner: _TrialRunner) -> SearchResult:
    ranked, plan = _rank(runner.trials), runner.plan
    chosen = best = ranked[0]
    outcome = f"the best has {plan.metric} {runner.sign * best.losses.mean():.4g}"
    if plan.guarded:
        incumbent = next(trial for trial in ranked if trial.params == runner.start)
        incumbent_text = f"the starting settings, at {runner.sign * incumbent.losses.mean():.4g}"
        if is_clearly_better(best.losses, incumbent.losses):
            outcome += f", clearly better than {incumbent_text}"
        else:
            chosen, outcome = incumbent, f"none has a clearly better {plan.metric} than {incumbent_text}"
    trials = pd.DataFrame(
        {
            "rank": rank,
            "round": trial.round,
            "params": write_params(runner.apply_ceilings(trial.params)),
            "folds": len(trial.losses),
            "metric": plan.metric,
            "score": runner.sign * trial.losses.mean(),
            "score_sd": trial.losses.std(ddof=1) if len(trial.losses) > 1 else np.nan,
            "chosen": trial is chosen,
        }
        for rank, trial in enumerate(ranked, 1)
    )
    folds = f"{len(best.losses)} fold{'s' * (len(best.losses) > 1)}"
    opening = f"{plan.method} search of {trials['params'].nunique()} candidates on {folds}"
    settings = ", ".join(f"{name} = {value}" for name, value in chosen.params.items())
    return SearchResult(chosen.params, trials, (f"{opening}: {outcome}", f"chosen: {settings}"))
