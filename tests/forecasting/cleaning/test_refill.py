import numpy as np
import pandas as pd
from bikecast.forecasting.cleaning.refill import RegressionRefill
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LinearRegression


def test_the_refill_is_a_regression_on_the_rows_that_have_the_value():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 2)), columns=["a", "b"])
    table["y"] = 5 + 3 * table["a"] - table["b"] + random.normal(size=2000)
    missing = table["a"].between(0.5, 1)
    expected = LinearRegression().fit(table.loc[~missing, ["a", "b"]], table["y"][~missing]).predict(table[["a", "b"]])
    filled = RegressionRefill().fit_transform(table.assign(y=table["y"].mask(missing)))
    np.testing.assert_allclose(filled["y"][missing], expected[missing], atol=0.01)


@given(
    arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 4)), elements=st.sampled_from([np.nan, -2, 0, 1, 70]))
)
def test_known_cells_stay_and_the_rest_fall_within_their_range(values):
    table = pd.DataFrame(values)
    filled = RegressionRefill().fit_transform(table)
    pd.testing.assert_frame_equal(filled.where(table.notna()), table)
    assert ((filled >= table.min().fillna(0)) & (filled <= table.max().fillna(0))).all(axis=None)
