"""The figures that docs/plan.md reports, by the benchmark's own protocol."""

import runpy
from pathlib import Path

import pytest

pytestmark = [pytest.mark.acceptance, pytest.mark.usefixtures("public_data")]
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/plan.py"))


@pytest.mark.parametrize(("city", "ceiling", "least_tail"), [("manhattan", 9.55, 0.07), ("bay_area", 1.9, 0.03)])
def test_the_targets_lose_few_rides_and_about_as_many_as_expected(city, ceiling, least_tail):
    scores = BENCHMARK["score_targets"](city)
    assert scores["rides lost"] <= ceiling
    assert scores["expected over lost"] == pytest.approx(1, abs=0.15)
    assert all(least_tail <= scores[tail] <= 0.13 for tail in ("below net_p10", "above net_p90"))


def test_the_stock_is_foreseen_three_hours_ahead():
    scores = BENCHMARK["score_stock"]("jersey_city")
    assert scores["Brier score of empty"] <= 0.061 and scores["MAE of the stock"] <= 2.17
