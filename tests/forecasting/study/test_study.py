from typing import get_args

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.study.analysis import STUDY_RECIPES, evaluate_study, fill_target, prepare_study, tune_study
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import StudyRecipeName, StudySettings
from bikecast.schemas.tables import Importance, Outcomes, Trials


@pytest.fixture
def docks():
    random, rows = np.random.default_rng(0), 400
    slope, district = random.uniform(0, 10, rows), random.choice(["centre", "park", "hills"], rows)
    return pd.DataFrame(
        {
            "dock_id": np.arange(rows),
            "remark": [f"seen by crew {row}" for row in range(rows)],
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "district": pd.Series(district).mask(random.random(rows) < 0.02),
            "slope": pd.Series(slope).mask(random.random(rows) < 0.02),
            "balance": 20 * (district == "centre") - 3 * slope + random.normal(0, 1, rows),
        }
    )


def study(typed, **options):
    settings = StudySettings(**options)
    table = prepare_study(typed, settings)
    tuned = tune_study(table, settings)
    studied = evaluate_study(table, settings, tuned.params)
    Trials.validate(tuned.trials)
    Outcomes.validate(studied.outcomes)
    Importance.validate(studied.importance)
    return tuned, studied, fill_target(table, settings, tuned.params)


def test_the_settings_offer_every_recipe():
    assert set(get_args(StudyRecipeName)) == set(STUDY_RECIPES)


def test_a_regression_reads_text_and_gaps_and_fills_what_is_missing(docks):
    table = docks.assign(balance=docks["balance"].mask(docks.index % 8 == 0, 0))
    tuned, studied, filled = study(table, target="balance", zero_is_missing=["balance"])
    assert tuned.notes[0] == "left out as ids, free text or constant: dock_id, remark"
    assert filled.index.tolist() == list(range(0, 400, 8))
    assert (filled - docks["balance"]).abs().mean() < 2
    assert studied.importance["feature"].tolist()[2:] == ["opened"]
    outcomes, summary = studied.outcomes, studied.summary
    assert outcomes["actual"].tolist() == docks["balance"].drop(filled.index).tolist()
    miss, held = (outcomes["actual"] - outcomes["predicted"]).abs(), outcomes["fold"] == "holdout"
    assert (summary.rows, summary.filled, held.sum(), summary.accuracy) == (400, 50, 70, None)
    assert (summary.metrics.mae, summary.holdout_metrics.mae) == pytest.approx((miss[~held].mean(), miss[held].mean()))


@pytest.mark.filterwarnings("error")
def test_classes_keep_their_names_and_a_rare_one_does_no_harm(docks):
    docks.loc[1, "district"] = "island"
    _, studied, filled = study(docks, target="district", search="none")
    centre = studied.outcomes.query("actual == 'centre'")
    assert (centre["predicted"] == "centre").mean() > 0.95
    assert filled.index.equals(docks.index[docks["district"].isna()])
    assert set(filled) <= {"centre", "park", "hills"}
    assert studied.summary.metrics is None


def test_auto_finds_what_no_line_can():
    table = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (800, 2)), columns=["x", "y"])
    table["z"] = 10 * np.cos(2 * table["x"]) + table["y"] ** 2
    tuned, studied, filled = study(table, target="z")
    assert tuned.params["linear_share"] == 0
    assert studied.summary.holdout_metrics.r2 > 0.95
    assert filled.empty


def test_a_skewed_target_that_is_a_plain_sum_is_learnt_as_one():
    parts = pd.DataFrame(np.random.default_rng(0).lognormal(3, 1, (300, 2)), columns=["casual", "registered"])
    _, studied, _ = study(parts.assign(count=parts.sum(axis=1)), target="count")
    assert studied.summary.metrics.r2 > 0.999


def test_the_holdout_plays_no_part_in_tuning_or_cross_validation(docks):
    options = {"target": "balance", "recipe": "tree", "search": "halving"}
    tuned, studied, _ = study(docks, **options)
    docks.loc[studied.outcomes.query("fold == 'holdout'")["row"], "balance"] += 100
    retuned, restudied, _ = study(docks, **options)
    pd.testing.assert_frame_equal(retuned.trials, tuned.trials)
    assert restudied.summary.metrics == studied.summary.metrics


def test_further_rounds_ask_for_a_random_search(docks):
    assert set(study(docks, target="balance", recipe="tree", rounds=2)[0].trials["round"]) == {1, 2}


@pytest.mark.parametrize("target", [[True] + [False] * 19, [0.0, 1.0] * 10, list(range(20)), list("abcde") * 4])
def test_the_smallest_tables_can_be_studied(target):
    _, studied, _ = study(pd.DataFrame({"x": np.arange(20) % 7, "y": target}), target="y", search="none")
    assert studied.outcomes["actual"].tolist() == target


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table, {"target": "Balance"}, "no column `Balance`. The columns are: dock_id, remark"),
        (lambda table: table, {"zero_is_missing": ["grade"]}, "no column `grade`"),
        (lambda table: table.head(12), {}, "in 12 rows, and a study needs 20"),
        (lambda table: table.assign(balance="even"), {}, "is even in every row"),
        (lambda table: table, {"target": "remark"}, "too many to be classes"),
        (lambda table: table[["dock_id", "remark", "balance"]], {}, "No column is left"),
    ],
)
def test_a_table_that_cannot_be_studied_is_refused(docks, change, options, message):
    with pytest.raises(InputError, match=message):
        prepare_study(change(docks), StudySettings(**{"target": "balance"} | options))


def test_pima_by_tree_and_by_auto(public_data):
    pima = pd.read_csv(public_data / "pima/diabetes.csv")
    tuned, studied, _ = study(pima, target="Outcome", recipe="tree", search="grid")
    assert tuned.params == {"max_depth": 2, "max_features": 0.4}
    assert (round(studied.summary.cv_accuracy, 5), round(studied.summary.accuracy, 5)) == (0.74108, 0.64935)
    assert study(pima, target="Outcome")[1].summary.cv_accuracy >= 0.76
    _, studied, filled = study(pima, target="Insulin", zero_is_missing=["Insulin"])
    assert len(filled) == 374
    assert studied.summary.metrics.mae <= 65
