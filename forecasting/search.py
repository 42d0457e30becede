"""Grid, random and halving search, for forecasts and studies alike. The caller says how a fold is scored."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator

from ..schemas.settings import Params, Search
from ..schemas.tables import Trials, empty
from .candidates import Space, draw_candidates, drop_repeats, list_grid, list_nudges, narrow_space, write_params
from .mapping import Mapper
from .replay import map_folds

Method = Search | Literal["nudge"]  # A nudge changes one setting at a time.

SEED = 42
RANDOM_CANDIDATES = 10  # In each round, as in the notebook.
NUDGES = 4  # The default search runs with every training, so it stays cheap.
KEPT_SHARE = 1 / 3  # Of the candidates: those that halving keeps, and that the next random round narrows to.
MIN_GAIN = 0.02  # Of the score. A smaller gain on a few folds is mostly luck with their weather.
CONFIDENCE = 0.95  # Of the one-sided paired t-test over folds.


@dataclass(frozen=True)
class Plan:
    """How a recipe is tuned."""

    space: Space
    method: Method
    metric: str  # Lower is better, except for accuracy.
    guarded: bool = False  # Whether the starting settings stay unless a candidate is clearly better.
    ceilings: dict[str, int] = field(default_factory=dict)  # Caps on costly settings, for the trials only.
    rounds: int = 1  # Of a random search.


@dataclass(frozen=True)
class Tuned:
    params: Params  # Complete: every setting of the estimator.
    trials: pd.DataFrame  # Trials
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Trial:
    round: int
    params: Params
    losses: np.ndarray  # One for each fold that it ran on. Lower is better.


def skip_search(estimator: BaseEstimator, note: str) -> Tuned:
    return Tuned(estimator.get_params(), empty(Trials), (note,))


def search(
    estimator: BaseEstimator, plan: Plan, score: Callable[[Any, Any], float], folds: Sequence[Any], mapper: Mapper
) -> Tuned:
    """The best settings for `estimator`, and the ranked trials. Of candidates that tie, the one tried first wins.

    `score(estimator, fold)` fits and gives the plan's metric. It must be picklable.
    """
    if plan.method == "none":
        return skip_search(estimator, "no search: the settings are used as they are")
    contest = _Contest(estimator, plan, score, folds, mapper)
    if plan.method == "grid":
        contest.play(list_grid(plan.space, contest.start))
    elif plan.method == "nudge":
        contest.play(list_nudges(plan.space, contest.start)[:NUDGES])
    elif plan.method == "random":
        _search_at_random(contest)
    else:
        _search_by_halving(contest)
    return _choose(contest)


def is_clearly_better(losses: np.ndarray, standing: np.ndarray) -> bool:
    """Whether a gain over the same folds is both large and steady.

    >>> is_clearly_better(np.array([9.0, 18, 13.5]), np.array([10.0, 20, 15]))
    True
    >>> is_clearly_better(np.array([5.0, 21, 15]), np.array([10.0, 20, 15]))
    False
    """
    if len(losses) < 2:
        return False
    gains = (standing - losses) / np.maximum(np.abs(standing), np.finfo(float).eps)
    margin = stdtrit(len(gains) - 1, CONFIDENCE) * gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() > max(MIN_GAIN, margin))


class _Contest:
    """The trials so far. No candidate is fitted twice on one fold."""

    def __init__(
        self,
        estimator: BaseEstimator,
        plan: Plan,
        score: Callable[[Any, Any], float],
        folds: Sequence[Any],
        mapper: Mapper,
    ) -> None:
        self.kind, self.start = type(estimator), estimator.get_params()
        self.plan, self.score, self.mapper = plan, score, mapper
        self.folds = folds[::-1]  # Halving starts on the first few, and the latest are the most telling.
        self.sign = -1 if plan.metric == "accuracy" else 1
        self.trials: list[_Trial] = []

    def play(self, candidates: Sequence[Params], folds: int | None = None) -> list[_Trial]:
        """One round on the first `folds` folds, best first. Its candidates are all new, or all from the last round."""
        number = self.trials[-1].round + 1 if self.trials else 1
        earlier = {write_params(trial.params): trial.losses for trial in self.trials}
        if self.plan.guarded and (number == 1 or self.plan.method == "halving"):
            candidates = drop_repeats([self.start, *candidates])
        known = [earlier.get(write_params(params), np.zeros(0)) for params in candidates]
        estimators = [self.kind(**self.cheapen(params)) for params in candidates]
        scores = map_folds(self.score, estimators, self.folds[len(known[0]) : folds], self.mapper)
        played = [
            _Trial(number, params, np.r_[old, self.sign * np.array(new)])
            for params, old, new in zip(candidates, known, scores, strict=True)
        ]
        self.trials += played
        return _rank(played)

    def cheapen(self, params: Params) -> Params:
        return params | {name: min(int(params[name] or most), most) for name, most in self.plan.ceilings.items()}


def _search_at_random(contest: _Contest) -> None:
    random, space = np.random.default_rng(SEED), contest.plan.space
    for _ in range(contest.plan.rounds):
        tried = [trial.params for trial in contest.trials]
        count = RANDOM_CANDIDATES - (contest.plan.guarded and not tried)  # The starting settings take one place.
        candidates = draw_candidates(space, contest.start, count, tried, random)
        if not candidates:
            return
        contest.play(candidates)
        best = _rank(contest.trials)[: math.ceil(RANDOM_CANDIDATES * KEPT_SHARE)]
        space = narrow_space(space, [trial.params for trial in best])


def _search_by_halving(contest: _Contest) -> None:
    """The whole grid on one fold, then ever fewer candidates on ever more folds, ending on all of them."""
    candidates = list_grid(contest.plan.space, contest.start)
    rounds = max(2, math.ceil(math.log(len(candidates), 1 / KEPT_SHARE)))
    for folds in np.unique(np.geomspace(1, len(contest.folds), rounds).round().astype(int)):
        ranked = contest.play(candidates, int(folds))
        candidates = [trial.params for trial in ranked[: math.ceil(len(ranked) * KEPT_SHARE)]]


def _rank(trials: Sequence[_Trial]) -> list[_Trial]:
    """Scores compare only on the same folds, so those that got furthest come first."""
    return sorted(trials, key=lambda trial: (-len(trial.losses), trial.losses.mean()))


def _choose(contest: _Contest) -> Tuned:
    ranked, plan = _rank(contest.trials), contest.plan
    chosen = best = ranked[0]
    outcome = f"the best has {plan.metric} {contest.sign * best.losses.mean():.4g}"
    if plan.guarded:
        standing = next(trial for trial in ranked if trial.params == contest.start)
        rival = f"the starting settings, at {contest.sign * standing.losses.mean():.4g}"
        if is_clearly_better(best.losses, standing.losses):
            outcome += f", clearly better than {rival}"
        else:
            chosen, outcome = standing, f"none has a clearly better {plan.metric} than {rival}"
    trials = pd.DataFrame(
        {
            "rank": rank,
            "round": trial.round,
            "params": write_params(contest.cheapen(trial.params)),
            "folds": len(trial.losses),
            "metric": plan.metric,
            "score": contest.sign * trial.losses.mean(),
            "score_sd": trial.losses.std(ddof=1) if len(trial.losses) > 1 else np.nan,
            "chosen": trial is chosen,
        }
        for rank, trial in enumerate(ranked, 1)
    )
    opening = f"{plan.method} search of {trials['params'].nunique()} candidates on {len(contest.folds)} folds"
    settings = ", ".join(f"{name} = {value}" for name, value in chosen.params.items())
    return Tuned(chosen.params, trials, (f"{opening}: {outcome}", f"chosen: {settings}"))
