import pandas as pd
import pytest
from bikecast.schemas.tables import Counts, Forecast
from cities import make_city
from hypothesis import given
from hypothesis import strategies as st
from pandera.errors import SchemaErrors

PANEL = make_city(1, stations=2, zone="Europe/Berlin").counts


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5), st.booleans())
def test_counts_pass_exactly_if_no_key_repeats(rows, in_order):
    table = PANEL.iloc[sorted(rows) if in_order else rows].reset_index(drop=True)
    if len(set(rows)) == len(rows):
        pd.testing.assert_frame_equal(Counts.validate(table, lazy=True), table)
    else:
        with pytest.raises(SchemaErrors, match="same key"):
            Counts.validate(table, lazy=True)


@pytest.mark.parametrize(
    "fault", [{"p10": 3.0}, {"count": float("inf")}, {"count": -1.0}, {"datetime": "2024"}, {"x": 1}]
)
def test_a_faulty_forecast_is_rejected(fault):
    good = pd.DataFrame(
        {"datetime": PANEL["datetime"][:1], "count": 2.0, "p10": 1.0, "p50": 2.0, "p90": 4.0, "flag": ""}
    )
    Forecast.validate(good)
    with pytest.raises(SchemaErrors):
        Forecast.validate(good.assign(**fault), lazy=True)
