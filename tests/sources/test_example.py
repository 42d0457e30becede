import subprocess
import sys

import pandas as pd
from bikecast.schemas.columns import CALENDAR, PARTS, WEATHER
from bikecast.sources.example import FUTURE, HISTORY


def read(path):
    return pd.read_csv(path, parse_dates=["datetime"])


def test_the_future_is_the_whole_week_after_the_history_without_counts():
    history, future = read(HISTORY), read(FUTURE)
    assert list(future["datetime"]) == list(pd.date_range(history["datetime"].max(), periods=169, freq="h")[1:])
    assert set(history) - set(future) == {"count", *PARTS}
    assert set(future) <= {"datetime", *CALENDAR, *WEATHER}
    assert (len(history), history["count"].sum()) == (7497, 1_103_896)


def test_it_is_small_and_credited():
    assert HISTORY.stat().st_size + FUTURE.stat().st_size < 200_000
    assert "CC BY 4.0" in HISTORY.with_name("README.md").read_text(encoding="utf-8")


def test_finding_it_does_not_load_pandas():
    code = "import sys, bikecast.sources.example; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_agrees_with_the_published_hours(public_data):
    ours = pd.concat([read(HISTORY), read(FUTURE)]).set_index("datetime").drop(columns=list(PARTS))
    theirs = pd.read_parquet(public_data / "bench/washington.parquet").set_index("datetime")
    assert (ours - theirs.loc[ours.index, ours.columns]).abs().max().max() < 1e-6
