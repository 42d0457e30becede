"""Small inputs that would unfold into huge tables give a result in proportion, or are refused before they do."""

import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bikecast.forecasting.requests import build_request
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import PeriodSettings
from bikecast.schemas.times import measure_span

HOURS = pd.date_range("2024-01-01", periods=48, freq="h")
MOST_BYTES = 100 * 10**6  # Each of these would take several times as much as a full grid.


@contextmanager
def little_memory():
    """Sees what Python and NumPy allocate."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", ["trips", "counts"])
def test_a_few_rows_for_hundreds_of_stations_over_decades_are_refused(read, shape):
    random, size = np.random.default_rng(0), 6000
    times = pd.Timestamp("2004-01-01") + pd.to_timedelta(np.sort(random.integers(0, 20 * 365 * 86_400, size)), "s")
    stations = random.permutation(size) % 300
    table = {
        "trips": {"started_at": times, "start_station_id": stations},
        "counts": {"datetime": times.floor("h"), "station": stations, "count": random.integers(0, 9, size)},
    }[shape]
    with little_memory(), pytest.raises(InputError, match=r"300 stations.*Give fewer years or stations"):
        read(pd.DataFrame(table))


def test_a_year_ahead_for_thousands_of_stations_is_refused_and_a_week_is_not():
    span, stations = measure_span(HOURS.to_series()), pd.DataFrame({"station": [f"S{at:04}" for at in range(2000)]})
    with little_memory(), pytest.raises(InputError, match="shorter --horizon"):
        build_request(span, stations, None, None, 365 * 24, PeriodSettings())
    assert len(build_request(span, stations, None, None, 168, PeriodSettings())) == 168 * 2000


def test_a_stray_cell_in_a_worksheets_last_row_takes_little_memory(read, tmp_path):
    book, rides = openpyxl.Workbook(), np.random.default_rng(0).poisson(9, len(HOURS)).tolist()
    for row in [("datetime", "count"), *zip(HOURS, rides, strict=True)]:
        book.active.append(row)
    book.active["Z1048576"] = "x"
    book.save(tmp_path / "rides.xlsx")
    with little_memory(), suppress(InputError):
        assert read(tmp_path / "rides.xlsx").counts["count"].tolist() == rides
