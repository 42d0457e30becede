import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.evaluation.metrics import measure, measure_values, score_table
from bikecast.schemas.tables import Backtest, Scores, empty
from cities import make_city
from sklearn import metrics


@pytest.fixture
def backtest():
    city = make_city(4, 3, start="2023-11-04", zone="America/New_York", rides=3)
    times, mean = city.counts["datetime"], city.expected
    return Backtest.validate(
        city.counts[["datetime", "station"]].assign(
            count=mean,
            p10=0.5 * mean,
            p50=0.9 * mean,
            p90=1.6 * mean,
            flag="",
            origin=times.groupby(times.dt.day >= 6).transform("min"),
            actual=city.counts["count"],
        )
    )


def calculate(rows):
    actual, nonzero = rows["actual"], rows[rows["actual"] > 0]
    return {
        "mae": metrics.mean_absolute_error(actual, rows["p50"]),
        "mse": metrics.mean_squared_error(actual, rows["count"]),
        "rmse": metrics.root_mean_squared_error(actual, rows["count"]),
        "rmsle": metrics.root_mean_squared_log_error(actual, rows["p50"]),
        "mape": metrics.mean_absolute_percentage_error(nonzero["actual"], nonzero["p50"]),
        "r2": metrics.r2_score(actual, rows["count"]),
    }


def test_metrics_agree_with_scikit_learn(backtest):
    assert measure(backtest).model_dump() == pytest.approx(calculate(backtest))


@pytest.mark.parametrize(
    ("by", "group", "query"),
    [
        ("all", "all", "actual >= 0"),
        ("fold", "2023-11-06", "datetime.dt.day >= 6"),
        ("lead_day", "2", "datetime.dt.day.isin([5, 7])"),  # The 5th has 25 hours.
        ("hour", "8", "datetime.dt.hour == 8"),
        ("station", "S001", "station == 'S001'"),
    ],
)
def test_each_group_is_scored_on_its_own_rows(backtest, by, group, query):
    scores = Scores.validate(score_table({"auto": backtest, "last-week": backtest.head(5)}))
    rows = backtest.query(query)
    actual = rows["actual"]
    expected = calculate(rows) | {
        "rows": len(rows),
        "mean_actual": actual.mean(),
        "bias": rows["count"].sum() / actual.sum() - 1,
        "pinball": np.mean([metrics.mean_pinball_loss(actual, rows[f"p{p}"], alpha=p / 100) for p in (10, 50, 90)]),
        "below_p10": (actual < rows["p10"]).mean(),
        "above_p90": (actual > rows["p90"]).mean(),
    }
    assert scores.set_index(["model", "by", "group"]).loc["auto", by, group].to_dict() == pytest.approx(expected)


def test_what_the_data_leaves_undefined_is_none(backtest):
    silent = measure(backtest.assign(actual=0))
    assert (silent.mape, silent.r2) == (None, None)
    assert measure_values(pd.Series([-1.0, 2]), pd.Series([0.0, 2]), pd.Series([0.0, 2])).rmsle is None
    assert Scores.validate(score_table({"auto": empty(Backtest)})).empty
