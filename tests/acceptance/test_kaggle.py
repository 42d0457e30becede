"""The notebook's task, through the installed command."""

import numpy as np
import pandas as pd
import pytest
from commands import ask

pytestmark = pytest.mark.acceptance


def test_the_forest_gives_the_notebooks_scores(api, public_data):
    metrics = ask("train", public_data / "kaggle/train.csv", "--recipe", "forest")["metrics"]
    expected = {"mae": 48.4569, "mse": 5255.51, "rmse": 72.4949, "rmsle": 0.51035}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_the_log_forest_searches_ten_candidates_on_five_folds(api, public_data):
    run = ask("train", public_data / "kaggle/train.csv", "--recipe", "forest-log", "--search", "random")
    assert pd.read_parquet(run["outputs"]["trials"])["folds"].tolist() == [5] * 10
    assert run["metrics"]["rmsle"] <= 0.49


def test_the_submission_and_the_ledger(api, public_data):
    train, test = (public_data / "kaggle" / name for name in ("train.csv", "test.csv"))
    run = ask("run", train, "--future", test, "--format", "kaggle", "--out", "submission.csv")
    submission = pd.read_csv("submission.csv", parse_dates=["datetime"])
    assert submission["datetime"].tolist() == pd.read_csv(test, parse_dates=["datetime"])["datetime"].tolist()
    truth = pd.read_parquet(public_data / "bench/washington.parquet").set_index("datetime")["count"]
    misses = np.log1p(submission["count"].to_numpy()) - np.log1p(truth[submission["datetime"]].to_numpy())
    assert np.sqrt(np.mean(misses**2)) <= 0.355

    cells = pd.read_parquet(run["outputs"]["ledger"])["column"].value_counts().to_dict()
    assert cells == {"windspeed": 1313, "atemp": 24, "humidity": 22, "weather": 1}


def test_the_studies_of_diabetes(api, public_data):
    table = public_data / "pima/diabetes.csv"
    tree = ask("study", table, "--target", "Outcome", "--recipe", "tree", "--search", "grid")
    assert (tree["params"]["max_depth"], tree["params"]["max_features"]) == (2, 0.4)
    assert (tree["cv_accuracy"], tree["accuracy"]) == pytest.approx((0.74108, 0.64935), abs=1e-5)
    assert ask("study", table, "--target", "Outcome")["cv_accuracy"] >= 0.76

    run = ask("study", table, "--target", "Insulin", "--zero-is-missing", "Insulin", "--out", "filled.csv")
    assert run["metrics"]["mae"] <= 65
    changed = pd.read_csv("filled.csv", dtype=str) != pd.read_csv(table, dtype=str)
    assert changed["Insulin"].sum() == changed.sum().sum() == 374
