"""The numerical parts of the auto forecaster, each against an independent calculation."""

import numpy as np
import pytest
from bikecast.forecasting.models.auto.bases import exponential_kernel, hat_basis
from bikecast.forecasting.models.auto.quantiles import LEVELS, summarise_counts
from bikecast.forecasting.models.auto.ridge import HOURLY_SCALE_HOURS, Ridge
from bikecast.forecasting.models.auto.terms import Hours, make_term, sum_terms
from bikecast.forecasting.models.auto.total import estimate_total
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats


@given(seed=st.integers(0, 999))
def test_the_ridge_gives_the_gaussian_posterior_mean_also_where_nothing_is_known(seed):
    random, days, slots = np.random.default_rng(seed), 10, 6
    knots = np.arange(0, days + 1, 2)
    level, level_correlation = hat_basis(np.arange(days), knots), exponential_kernel(knots, 5)
    reading = random.normal(size=(1, days, slots))
    terms = [
        make_term("level", "", level, level_correlation),
        make_term("reading", "", reading, prior_mean=0.5),
        make_term("profile", "", np.ones((1, days)), hours=Hours.EACH),
    ]
    values, weights = random.normal(size=(days, slots)), random.uniform(1, 4, (days, slots))
    weights[6:] = 0
    ridge = Ridge(terms, {"level": 0.5, "reading": 0.2, "profile": 1.0}, (weights > 0) * 2.0)
    ridge.solve(values, weights, steps=10)

    covariance = (
        0.5**2 * np.kron(level.T @ level_correlation @ level, np.ones((slots, slots)))
        + 0.2**2 * np.outer(reading, reading)
        + np.kron(np.ones((days, days)), exponential_kernel(np.arange(slots), HOURLY_SCALE_HOURS))
    )
    known, prior = weights.ravel() > 0, 0.5 * reading.ravel()
    noisy = covariance[np.ix_(known, known)] + np.diag(1 / weights.ravel()[known])
    posterior = prior + covariance[:, known] @ np.linalg.solve(noisy, (values.ravel() - prior)[known])
    np.testing.assert_allclose(sum_terms(terms, ridge.get_coefficients()).ravel(), posterior, atol=2e-3)


@given(mean=st.floats(0.01, 3000), dispersion=st.floats(0.001, 0.7))
def test_quantiles_are_a_negative_binomials(mean, dispersion):
    found = summarise_counts(np.array([mean]), np.array([dispersion]))
    counts = stats.nbinom(1 / dispersion, 1 / (1 + mean * dispersion))
    for name, level in LEVELS.items():
        assert found[name][0] == pytest.approx(counts.ppf(level), abs=1 + 0.015 * mean)
    values = np.arange(counts.ppf(1 - 1e-9) + 1)
    assert np.log1p(found["geometric"][0]) == pytest.approx(counts.pmf(values) @ np.log1p(values), abs=0.03)


@given(mean=st.floats(0, 1e6), dispersion=st.floats(0, 50), alive=st.floats(0, 1))
def test_quantiles_are_ordered_whatever_the_distribution(mean, dispersion, alive):
    found = summarise_counts(np.array([mean]), np.array([dispersion]), alive)
    assert 0 <= found["p10"] <= found["p50"] <= found["p90"]
    assert found["count"] == pytest.approx(alive * mean, abs=1e-6)


@given(seed=st.integers(0, 999))
def test_the_total_ignores_which_stations_report(seed):
    random = np.random.default_rng(seed)
    total, shares = random.uniform(50, 500, (21, 24)), random.dirichlet(np.full(6, 5))
    counts = total[:, :, None] * shares
    counts[:10, :, :2] = counts[5:12, :, 4] = np.nan
    np.testing.assert_allclose(estimate_total(counts), total, rtol=0.01)
