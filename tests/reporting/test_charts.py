import doctest

import numpy as np
import pandas as pd
import pytest
from bikecast.reporting import distributions, wording
from bikecast.reporting.charts import MAX_DOTS, draw_dots
from bikecast.reporting.distributions import BINS, chart_distribution, choose_edges
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats


@pytest.mark.parametrize("module", [distributions, wording])
def test_the_examples_in_docstrings_hold(module):
    assert not doctest.testmod(module).failed


def test_a_large_scatter_is_thinned():
    dots = draw_dots(np.arange(100_000), np.arange(100_000))
    assert len(dots["x"]) == MAX_DOTS
    assert dots["x"] == dots["y"]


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
