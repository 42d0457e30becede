import json
from dataclasses import replace

import numpy as np
import pytest
from bikecast.forecasting.evaluation.search import FEW_FOLDS, SearchPlan, is_clearly_better, search
from bikecast.forecasting.parallel import map_in_turn
from bikecast.schemas.tables import Trials
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator

PLAN = SearchPlan({"depth": [1, 3, 5, 7, 9, 11], "share": [0.1, 0.4, 0.7]}, "grid", "mae")
FOLDS = [1.0, 1.5, 2.0, 2.5, 3.0]


class Bowl(BaseEstimator):
    def __init__(self, depth=5, share=0.1, trees=100):
        self.depth, self.share, self.trees = depth, share, trees


def score_bowl(model, fold):
    return fold * (1 + abs(model.depth - 7) + 10 * abs(model.share - 0.4))


def run(score=score_bowl, **changes):
    rounds = []

    def mapper(function, jobs):
        rounds.append(jobs)
        return map_in_turn(function, jobs)

    tuned = search(Bowl(), replace(PLAN, **changes), score, FOLDS, mapper)
    return tuned, Trials.validate(tuned.trials), rounds


def test_a_grid_ranks_every_combination_from_one_batch_of_jobs():
    tuned, trials, rounds = run()
    assert tuned.params == {"depth": 7, "share": 0.4, "trees": 100}
    assert [len(jobs) for jobs in rounds] == [18 * 5]
    assert trials["score"].is_monotonic_increasing
    assert trials.loc[0, ["rank", "score", "score_sd", "chosen"]].tolist() == [1, 2, np.std(FOLDS, ddof=1), True]


def test_halving_finds_the_same_and_fits_nothing_twice():
    tuned, trials, rounds = run(method="halving")
    assert tuned.params == run()[0].params
    assert trials.groupby(["round", "folds"]).size().to_dict() == {(1, 1): 18, (2, 2): 6, (3, 5): 2}
    assert [len(jobs) for jobs in rounds] == [18, 6, 2 * 3]
    assert trials["score"][0] == 2


def test_random_rounds_narrow_around_the_best():
    once, again = run(method="random")[1], run(method="random", rounds=3)[1]
    assert len(once) == 10
    assert again["params"].is_unique
    assert again["score"][0] < once["score"][0]
    best = [json.loads(params)["share"] for params in once["params"][:4]]
    later = [json.loads(params)["share"] for params in again["params"][again["round"] == 2]]
    assert min(best) <= min(later) <= max(later) <= max(best)


def test_accuracy_is_better_when_higher():
    tuned, trials, _ = run(lambda model, fold: 1 / score_bowl(model, 1), metric="accuracy")
    assert (tuned.params["depth"], trials["score"][0]) == (7, 1)


def test_a_ceiling_holds_for_the_trials_and_not_for_the_choice():
    tuned, trials, rounds = run(ceilings={"trees": 30})
    assert {model.trees for model, _ in rounds[0]} == {json.loads(trials["params"][0])["trees"]} == {30}
    assert tuned.params["trees"] == 100


def test_no_search_fits_nothing():
    tuned, trials, rounds = run(method="none")
    assert (tuned.params, len(trials), rounds) == (Bowl().get_params(), 0, [])


@pytest.mark.parametrize("method", ["nudge", "grid", "random", "halving"])
def test_a_guard_lets_a_clear_gain_through_and_stops_a_lucky_fold(method):
    def score_luck(model, fold):
        return 0.1 if fold == 3 and model.get_params() != Bowl().get_params() else fold

    assert score_bowl(Bowl(**run(method=method, guarded=True)[0].params), 1) < score_bowl(Bowl(), 1)
    tuned, trials, _ = run(score_luck, method=method, guarded=True)
    assert tuned.params == Bowl().get_params()
    assert trials["chosen"].sum() == 1
    assert not trials["chosen"][0]


def test_noise_seldom_wins():
    losses = np.random.default_rng(0).normal(100, 2, (1000, 2, 3))
    assert np.mean([is_clearly_better(*pair) for pair in losses]) < 0.05


@given(st.lists(st.floats(1, 1000), min_size=1, max_size=6))
def test_a_gain_of_one_percent_is_never_clear(losses):
    assert not is_clearly_better(0.99 * np.array(losses), np.array(losses))


@given(st.lists(st.floats(0.01, 2), min_size=FEW_FOLDS - 1, max_size=FEW_FOLDS - 1), st.floats(1, 2))
def test_on_few_folds_a_lost_one_rules_a_candidate_out(others, lost):
    assert not is_clearly_better(np.array([*others, lost]), np.ones(FEW_FOLDS))


def test_a_nudge_that_loses_a_fold_is_not_tried_on_the_others():
    plan = replace(PLAN, method="nudge", guarded=True)
    tuned = search(Bowl(), plan, score_bowl, FOLDS[:FEW_FOLDS], map_in_turn)
    most_folds = tuned.trials.groupby("params")["folds"].max()
    for params, folds in most_folds.items():
        wins_or_starts = score_bowl(Bowl(**json.loads(params)), 1) <= score_bowl(Bowl(), 1)
        assert folds == (FEW_FOLDS if wins_or_starts else 1)
    assert set(most_folds) == {1, FEW_FOLDS} and tuned.params != Bowl().get_params()
