"""Files as their publishers saved them, from the command to a forecast."""

import pandas as pd
import pytest
from commands import ask

pytestmark = pytest.mark.acceptance

FILES = {
    "uci/hour.csv": ("America/New_York", 3_292_679),
    "uci/day.csv": ("America/New_York", 3_292_679),
    "seoul": ("Asia/Seoul", 6_172_314),
    "fremont": ("America/Los_Angeles", 10_407_756),
    "auckland": ("Pacific/Auckland", 4_013_176),
    "davis": ("America/Los_Angeles", None),
    "muenster": ("Europe/Berlin", 565_036),
    "mobidata": ("Europe/Berlin", 11_471_688),
    "citibike": ("America/New_York", 895_485),
}


@pytest.mark.parametrize("name", FILES)
def test_each_has_its_total_and_gives_a_forecast_of_its_size(api, public_data, name):
    zone, total = FILES[name]
    given = [public_data / "raw" / name, "--timezone", zone, *["--column", "count=channels_all"] * (name == "mobidata")]
    ask("check", *given, "--out", "clean.parquet")
    clean = pd.read_parquet("clean.parquet")
    if total:
        assert clean["count"].sum() == total
    else:
        assert clean.loc[clean["datetime"].dt.month == 3, "count"].sum() == 32_069

    forecast = pd.read_parquet(ask("run", *given)["outputs"]["forecast"])
    weekly = clean.loc[clean["datetime"] > clean["datetime"].max() - pd.Timedelta(weeks=4), "count"].sum() / 4
    assert weekly / 3 < forecast["count"].sum() < 3 * weekly


def test_ucis_layout_agrees_with_the_canonical_table(api, public_data):
    files = {"raw": "raw/uci/hour.csv", "clean": "bench/washington.parquet"}
    runs = [ask("run", public_data / file, "--workspace", name) for name, file in files.items()]
    raw, clean = (pd.read_parquet(run["outputs"]["forecast"]) for run in runs)
    assert raw["datetime"].tolist() == clean["datetime"].tolist()
    assert raw["count"].to_numpy() == pytest.approx(clean["count"].to_numpy(), rel=0.01, abs=0.1)


def test_trips_and_unlabelled_utc_weather_meet_on_the_right_hours(api, public_data):
    [file] = (public_data / "raw/weather").glob("NYC_*")
    run = ask("run", public_data / "raw/citibike", "--weather", file, "--timezone", "America/New_York")
    rain = pd.read_parquet(run["outputs"]["clean_weather"]).set_index("datetime")["precipitation"]
    # The file is in UTC, and Open-Meteo stamps rain with the end of its hour.
    given = pd.read_csv(file, index_col="time", parse_dates=True).tz_localize("UTC")["precipitation (mm)"]
    fallen = given[given.index.notna()].shift(-1, "h").loc["2022-01-02":"2022-09-30"]
    assert fallen.any()
    assert rain.tz_convert("UTC").reindex(fallen.index).to_numpy() == pytest.approx(fallen.to_numpy())
