from pathlib import Path

import pandas as pd
import pytest
from cities import make_city
from commands import ask, bikecast, write_days


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "empty.csv"], "empty"),
        (["train", "no-count.csv"], "count"),
        (["check", "no-count.csv"], "--column"),
        (["run", "rides.csv", "--future", "fahrenheit.csv"], "temp"),
        (["run", "nowhere.csv"], "nowhere.csv"),
        (["run", "rides.csv", "--timezone", "Mars/Olympus"], "time zone"),
        (["run", "rides.csv", "--config", "typo.toml"], "Did you mean `horizon`"),
        (["check", "rides.csv", "--out", "rides.csv"], "input"),
        (["predict"], "no model"),
        (["trigger", "--param", "x"], "NAME=VALUE"),
        (["logs"], "no run"),
        (["serve"], "bikecast init"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(api, arguments, cause):
    table = pd.read_csv(write_days(make_city(14), 14))
    Path("empty.csv").touch()
    Path("typo.toml").write_text("horizn = 24")
    table.drop(columns="count").to_csv("no-count.csv", index=False)
    future = make_city(21).weather.tail(168)
    future.assign(temp=future["temp"] * 1.8 + 32).to_csv("fahrenheit.csv", index=False)
    done = bikecast(*arguments, code=2)
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) < 10
    assert not done.stdout


def test_json_is_one_object_on_failure_too(folder):
    assert ask("check", "nowhere.csv", code=2)["state"] == "Failed"


@pytest.mark.parametrize("name", ["clean.csv", "clean.parquet"])
def test_the_clean_table_reads_back_as_the_same_history(folder, name):
    history = make_city(10, stations=3, zone="Europe/Berlin", start="2023-10-24").history
    history = history.assign(temp=history["temp"] + history["station"].cat.codes)
    history["station"] = history["station"].cat.rename_categories(["=1+1", "007", "5379.10"])
    history.to_csv("rides.csv", index=False)
    first = ask("check", "rides.csv", "--timezone", "Europe/Berlin", "--out", name)["outputs"]
    again = ask("check", name, "--timezone", "Europe/Berlin")["outputs"]
    for table in ("clean_counts", "clean_weather"):
        pd.testing.assert_frame_equal(pd.read_parquet(first[table]), pd.read_parquet(again[table]))
