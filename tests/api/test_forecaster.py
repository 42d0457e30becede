import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.schemas.errors import InputError
from cities import make_city
from commands import QUICK, ask

CITY = make_city(84, stations=3, zone="Europe/Berlin", start="2023-08-14")
PAST = CITY.history[CITY.history["datetime"] < "2023-10-28"]
COMING = CITY.weather[CITY.weather["datetime"] >= "2023-10-28"].head(100)
SMALL = make_city(28).history


def assert_same(frame, run, name):
    pd.testing.assert_frame_equal(frame, pd.read_parquet(run["outputs"][name]), check_exact=True)


def test_it_gives_the_commands_numbers(api):
    PAST.assign(station_name=PAST["station"].astype(str).str.lower()).to_csv("rides.csv", index=False)
    COMING.to_csv("future.csv", index=False)
    options = ["--timezone", "Europe/Berlin", "--country", "DE"]
    model = Forecaster(timezone="Europe/Berlin", country="DE").fit("rides.csv")
    run = ask("run", "rides.csv", "--future", "future.csv", *options)
    assert_same(model.predict(COMING), run, "forecast")
    assert model.params_ == run["params"]
    earlier = ask("predict", "--as-of", "2023-10-02T05:30", "--horizon", 30)
    assert_same(model.predict(horizon=30, as_of="2023-10-02T05:30"), earlier, "forecast")
    assert_same(model.backtest(origins=2), ask("backtest", "rides.csv", "--origins", 2, *options), "backtest")


def test_it_writes_no_file_and_imports_no_prefect(folder):
    SMALL.to_csv("rides.csv", index=False)
    Path("bikecast.toml").write_text("horizon = 1")
    code = """
import sys
from bikecast.api import Forecaster
model = Forecaster(country="US").fit("rides.csv")
assert len(model.predict()) == 168 and len(model.backtest(origins=1)) == 168
assert not [name for name in sys.modules if name.startswith(("prefect", "bikecast.store", "bikecast.runtime"))]
"""
    subprocess.run([sys.executable, "-c", code], check=True, env={"HOME": str(folder), "TMPDIR": str(folder)})
    assert sorted(path.name for path in folder.iterdir()) == ["bikecast.toml", "rides.csv"]


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.set_index("datetime"),
        lambda table: table.set_index("datetime").rename_axis(None).to_period("h"),
        lambda table: table.set_index(table["datetime"].astype(str).rename(None)).drop(columns="datetime"),
        lambda table: table.assign(band=pd.cut(table["temp"], 3)),
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: [table[:300], table[300:]],
        lambda table: table.assign(datetime=table["datetime"].dt.date, time=table["datetime"].dt.time),
    ],
)
def test_a_frame_in_any_form_gives_the_same_forecast_and_is_not_changed(change):
    before = SMALL.copy()
    usual, changed = (Forecaster(**QUICK).fit(table).predict(horizon=24) for table in (SMALL, change(SMALL)))
    pd.testing.assert_frame_equal(changed, usual)
    pd.testing.assert_frame_equal(SMALL, before)


def test_a_forecast_does_not_depend_on_those_before_it():
    model = Forecaster(**QUICK).fit(SMALL[["datetime", "count"]], weather=make_city(35).weather)
    first = model.predict()
    assert set(first["flag"]) == {""}
    with pytest.warns(UserWarning, match="stale"):
        assert model.predict(as_of="2023-06-01")["flag"].str.contains("stale").all()
    model.predict(as_of="2023-03-27")
    pd.testing.assert_frame_equal(model.predict(), first)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Forecaster(contry="US"), "Did you mean `country`"),
        (lambda: Forecaster(longitude=9), "go together"),
        (lambda: Forecaster().predict(), "Call `fit` first"),
        (lambda: Forecaster().fit(SMALL.to_numpy()), "must be a pandas DataFrame"),
        (lambda: Forecaster().fit(SMALL.drop(columns="count")), "history: no `count` column"),
        (lambda: Forecaster().fit(SMALL[:0]), "no rows"),
        (lambda: Forecaster(**QUICK).fit(SMALL).predict(horizon=0), "`horizon` = 0"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
