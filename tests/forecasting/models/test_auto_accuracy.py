"""The accuracy that docs/method.md reports, by the benchmark's own protocol."""

import runpy
from pathlib import Path

import pandas as pd
import pytest
from bikecast.forecasting.models.auto import AutoModel
from cities import make_city, make_request

BENCHMARK = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/accuracy.py"))
Trial = BENCHMARK["Trial"]

# The MAE that is promised, and the best of the other metrics among mlforecast, statsforecast, AutoGluon and Chronos-2.
CEILINGS = {
    "washington": {"mae": 28.5, "rmsle": 0.3221, "rmse": 60.18, "pinball": 12.06},
    "seoul": {"mae": 108, "rmsle": 0.3614, "rmse": 241.4, "pinball": 49.48},
    "jersey_city": {"mae": 1.02, "rmse": 1.736, "pinball": 0.3343},
    "baden_wuerttemberg": {"mae": 9.35, "rmsle": 0.4786, "rmse": 32.4, "pinball": 17.17},
    "oslo": {"mae": 33.8},
    "pittsburgh": {"mae": 9.65},
    "bay_area": {"mae": 5.2},
    "manhattan": {"mae": 2.44},
}


def test_the_benchmark_scores_every_hour_and_refuses_a_forecast_with_holes():
    trial = Trial.prepare(make_city(100, 2).history)
    weeks = pd.concat(split.select_held(trial.target).assign(origin=split.origin) for split in trial.splits)
    assert trial.score(weeks.assign(count=weeks["count"] + 2.0))["mae"] == 2
    with pytest.raises(ValueError, match="1 of 2016 hours"):
        trial.score(weeks[1:])


def test_the_simulated_forecast_changes_only_the_coming_weeks_weather():
    trial = Trial.prepare(make_city(100, 2).history)
    origin = trial.splits[2].origin
    features = BENCHMARK["simulate_forecast"](trial.features, origin)
    coming = features["weather_lead"].notna()
    assert features.loc[coming, "datetime"].tolist() == pd.date_range(origin, periods=168, freq="h").tolist()
    pd.testing.assert_frame_equal(features[~coming].drop(columns="weather_lead"), trial.features[~coming])
    assert (features["temp"] != trial.features["temp"])[coming].all()


# One city is quick enough for every run of the tests.
@pytest.mark.parametrize(
    "name", [name if name == "oslo" else pytest.param(name, marks=pytest.mark.acceptance) for name in CEILINGS]
)
def test_the_backtest_beats_every_peer_with_honest_intervals(public_data, name):
    trial = Trial.prepare(pd.read_parquet(public_data / f"bench/{name}.parquet"))
    scores, panel = trial.score(trial.backtest()), "station" in trial.target
    assert {metric: scores[metric] for metric, ceiling in CEILINGS[name].items() if scores[metric] >= ceiling} == {}
    assert abs(scores["bias"]) < (0.05 if panel else 0.03)
    # No count is below a small station's p10 of zero, and the Bay Area's nights are as quiet.
    lowest = 0 if panel else 0.06 if name == "bay_area" else 0.07
    for side in ("below_p10", "above_p90"):
        assert lowest < scores[side] < 0.13


@pytest.mark.acceptance
def test_the_kaggle_score(public_data):
    assert BENCHMARK["score_kaggle"](public_data)["all of train.csv"] <= 0.33


@pytest.mark.acceptance
@pytest.mark.parametrize("name", ["washington", "seoul", "baden_wuerttemberg"])
def test_daily_totals_fall_in_their_intervals_about_four_times_in_five(public_data, name):
    trial, inside = Trial.prepare(pd.read_parquet(public_data / f"bench/{name}.parquet")), []
    for split in trial.splits:
        held = split.select_held(trial.target)
        model = AutoModel().fit(trial.features, split.select_training(trial.target))
        daily = model.outlook(trial.features, make_request(held)).daily.set_index("datetime")
        inside += (
            held.groupby(held["datetime"].dt.normalize())["count"].sum().between(daily["p10"], daily["p90"]).tolist()
        )
    assert 0.68 < sum(inside) / len(inside) < 0.92
