from typing import get_args

import pandas as pd
import pytest
from bikecast.forecasting.evaluation import tuning
from bikecast.forecasting.evaluation.metrics import measure
from bikecast.forecasting.evaluation.replay import replay
from bikecast.forecasting.evaluation.tuning import tune, tuning_end
from bikecast.forecasting.evaluation.validation import measure_validation, validation_splits
from bikecast.forecasting.features.target import build_target
from bikecast.forecasting.models.recipes import RECIPES, build_estimator
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import ModelSettings, RecipeName
from bikecast.schemas.tables import Trials
from cities import FLAGS, City, make_city

AUTO_SETTING = next(iter(RECIPES["auto"].plan.space))


def test_the_settings_offer_every_recipe():
    assert set(get_args(RecipeName)) == set(RECIPES)


@pytest.mark.parametrize(
    ("recipe", "params", "message"),
    [
        ("forest", {"depth": 3}, "no setting `depth`. It has max_depth, max_features, n_estimators"),
        ("forest", {"max_depth": 2.5}, "`max_depth` cannot be 2.5"),
        ("forest-log", {"max_features": 1.5}, "less than or equal to 1"),
        ("auto", {AUTO_SETTING: "high"}, "cannot be 'high'"),
        ("auto", {AUTO_SETTING: -1}, "cannot be -1"),
    ],
)
def test_bad_params_are_refused_before_any_fit(recipe, params, message):
    with pytest.raises(InputError, match=message):
        build_estimator(recipe, params)


def test_auto_is_tuned_on_counts_before_its_validation_folds():
    city, model = make_city(75), ModelSettings()
    end = tuning_end(model, city.target)
    assert end <= validation_splits(model, city.target)[0].origin
    count = city.counts["count"]
    inflated = build_target(city.counts.assign(count=count.mask(city.counts["datetime"] >= end, count * 10)))
    plain, changed = (tune(model, city.features, target) for target in (city.target, inflated))
    pd.testing.assert_frame_equal(Trials.validate(plain.trials), changed.trials)
    assert 2 <= plain.trials["params"].nunique() <= 5
    assert build_estimator("auto", plain.params).get_params() == plain.params


@pytest.mark.parametrize("days", [3, 10, 40])
def test_a_short_history_keeps_the_defaults_and_says_why(days):
    city = make_city(days)
    tuned = tune(ModelSettings(search="grid"), city.features, city.target)
    assert tuned.params == build_estimator("auto", {}).get_params()
    assert "too short" in tuned.notes[0]


def test_the_forest_is_not_tuned_unless_asked():
    city, model = make_city(10), ModelSettings(recipe="forest", params={"max_depth": 4})
    tuned = tune(model, city.features, city.target)
    assert tuned.params == {"max_depth": 4, "max_features": 1.0, "n_estimators": 100}
    assert tuned.trials.empty
    assert tuning_end(model, city.target) is None


def test_the_log_forest_tries_ten_candidates_on_five_folds():
    city, model = make_city(10), ModelSettings(recipe="forest-log", params={"n_estimators": 2})
    tuned = tune(model, city.features, city.target)
    assert tuned.trials["folds"].tolist() == [5] * 10
    assert tuning_end(model, city.target) == pd.Timestamp("2023-03-16")
    estimator = build_estimator(model.recipe, tuned.params)
    backtest = replay(estimator, city.features, city.target, validation_splits(model, city.target))
    assert measure_validation(model.recipe, backtest).rmsle == pytest.approx(tuned.trials["score"][0])
    assert measure_validation("forest", backtest) == measure(backtest)


def test_a_large_panel_is_tuned_on_its_busiest_stations(monkeypatch):
    monkeypatch.setattr(tuning, "MAX_TUNING_ROWS", 2 * 5 * 24)
    city, model = make_city(5, 6), ModelSettings(recipe="forest", search="halving", params={"n_estimators": 1})
    busiest = city.counts.groupby("station")["count"].sum().nlargest(2).index
    whole, part = (
        tune(model, city.features, target)
        for target in (city.target, city.target.query("station in @busiest", local_dict={"busiest": busiest}))
    )
    pd.testing.assert_frame_equal(whole.trials, part.trials)


def validate_on_kaggle(public_data, recipe):
    table = pd.read_csv(public_data / "kaggle/train.csv", parse_dates=["datetime"])
    counts = table[["datetime", "count"]].assign(flag=pd.Series("", table.index, FLAGS))
    city, model = City(counts, table.loc[:, :"windspeed"], table["count"].to_numpy()), ModelSettings(recipe=recipe)
    estimator = build_estimator(recipe, tune(model, city.features, city.target).params)
    backtest = replay(estimator, city.features, city.target, validation_splits(model, city.target))
    return measure_validation(recipe, backtest)


def test_the_forest_gives_the_notebooks_figures(public_data):
    metrics = validate_on_kaggle(public_data, "forest")
    assert (round(metrics.mae, 4), round(metrics.mse, 2)) == (48.4569, 5255.51)
    assert (round(metrics.rmse, 4), round(metrics.rmsle, 5)) == (72.4949, 0.51035)


@pytest.mark.acceptance
def test_the_log_forest_reaches_the_notebooks_score(public_data):
    assert validate_on_kaggle(public_data, "forest-log").rmsle <= 0.49
