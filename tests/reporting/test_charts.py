import doctest
import re

import numpy as np
import pandas as pd
import pytest
from bikecast.reporting import distributions, wording
from bikecast.reporting.canvas import SIDE, finish_chart, start_chart
from bikecast.reporting.distributions import BINS, chart_distribution, choose_edges
from bikecast.reporting.marks import BLUE, MAX_DOTS, draw_dots, draw_scatter
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats


def list_dots(chart):
    return [(int(x), int(y)) for shape in chart.shapes for x, y in re.findall(r"M (\S+) (\S+)", shape.outline)]


@pytest.mark.parametrize("module", [distributions, wording])
def test_the_examples_in_docstrings_hold(module):
    assert not doctest.testmod(module).failed


def test_marks_and_ticks_agree_on_where_a_value_lies():
    axes = start_chart("x", "y")
    draw_dots(axes, [0, 20, 47], [-3, 20, 52], BLUE)
    chart = finish_chart(axes, "title")
    [across] = [tick.percent for tick in chart.x.ticks if tick.label == "20"]
    [up] = [tick.percent for tick in chart.y.ticks if tick.label == "20"]
    assert list_dots(chart)[1] == pytest.approx((SIDE * across / 100, SIDE * (1 - up / 100)), abs=1)


def test_a_large_scatter_is_thinned():
    axes = start_chart("x", "y")
    draw_scatter(axes, np.arange(100_000), np.arange(100_000))
    assert len(list_dots(finish_chart(axes, "title"))) == MAX_DOTS


@given(st.lists(st.floats(-1e18, 1e18), min_size=1, max_size=40))
def test_bins_are_few_and_hold_every_value(values):
    edges = choose_edges(np.array(values))
    assert len(edges) <= BINS + 3
    assert np.histogram(values, edges)[0].sum() == len(values)


def test_whole_numbers_make_no_comb():
    heights = np.histogram(np.arange(100), choose_edges(np.arange(100.0)))[0]
    assert len(set(heights)) == 1


def test_a_histogram_states_skew_and_kurtosis():
    values = np.random.default_rng(0).gamma(2, size=200)
    skew, kurtosis = stats.skew(values, bias=False), stats.kurtosis(values, bias=False)
    assert chart_distribution(pd.Series(values), "Rain", "mm", "hour").note == (
        f"Skew {skew:.2f}, excess kurtosis {kurtosis:.2f}."
    )
