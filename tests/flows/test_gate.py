from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bikecast.flows import predict, run, train
from bikecast.schemas.errors import InputError
from bikecast.store.health import assess_workspace
from bikecast.store.models import read_champion, roll_back
from cities import make_city
from commands import QUICK, digest_published, open_workspace, write_days

CITY = make_city(84, start="2023-10-16")  # Its last weeks hold Christmas.


def spoil(city, change):
    counts = city.counts.copy()
    newest = counts.index[-28 * 24 :]
    counts.loc[newest, "count"] = change(counts.loc[newest, "count"].to_numpy())
    return replace(city, counts=counts)


@pytest.mark.parametrize(
    "change", [lambda counts: np.random.default_rng(0).permutation(5 * counts), lambda counts: np.roll(5 * counts, 12)]
)
def test_unsound_counts_are_refused_and_set_no_level(change, webhook):
    train(write_days(CITY, 56), **QUICK)
    for _ in range(2):
        record = run(write_days(spoil(CITY, change), 84), alert_urls=[webhook.url], **QUICK)
        assert (record.state, record.promoted, record.version) == ("Completed", False, 2)
    assert "daily shape" in record.verdict
    assert read_champion(open_workspace()).number == 1
    assert webhook.kinds == ["refused"]
    assert not assess_workspace(open_workspace(), 7).ok
    for outputs in (record.outputs, predict("rides.csv").outputs):
        forecast = pd.read_parquet(outputs["forecast"])
        assert forecast["flag"].str.contains("suspect_data").all()
        assert forecast["count"].mean() < 2 * CITY.counts["count"].mean()

    assert train("rides.csv", force=True, **QUICK).promoted


def test_ordinary_weeks_are_promoted_and_rollback_holds_until_new_data():
    for days in (70, 77):
        assert train(write_days(CITY, days), country="US").promoted
    assert roll_back(open_workspace(), None).number == 1
    assert not train("rides.csv", country="US").promoted
    assert predict().version == 1
    assert train(write_days(CITY, 84), country="US").version == read_champion(open_workspace()).number == 3


def test_another_recipe_is_promoted_and_compared():
    train(write_days(CITY, 28), **QUICK)
    record = train("rides.csv", recipe="forest")
    assert record.promoted
    assert "from auto to forest, with MAE" in record.verdict
    assert len(pd.read_parquet(predict().outputs["forecast"])) == 168


def test_a_trial_changes_nothing():
    run(write_days(CITY, 35), **QUICK)
    before = digest_published()
    record = run(write_days(CITY, 42), publish=False, out="trial.csv", **QUICK)
    assert record.promoted is False
    assert digest_published() == before
    assert pd.read_csv("trial.csv")["datetime"].iloc[0] == "2023-11-27 00:00:00"


def test_another_city_never_gets_this_ones_model():
    other = write_days(make_city(35, start="2021-05-03", rides=900, seed=1), 35, "other.csv")
    run(write_days(CITY, 35), **QUICK)
    with pytest.raises(InputError, match="--workspace"):
        predict(other)

    Path("bikecast.toml").write_text('history = "rides.csv"')
    before = digest_published()
    with pytest.raises(InputError, match=r"--workspace.*--force"):
        run(other, **QUICK)
    assert digest_published() == before

    Path("bikecast.toml").unlink()
    record = run(other, **QUICK)
    assert record.verdict == "it is the first model"
    assert pd.read_parquet(record.outputs["latest"])["count"].mean() > 500


@pytest.mark.parametrize("first", [0, 1])
def test_the_history_may_gain_or_lose_a_zone_and_weather(first):
    CITY.history.iloc[: 35 * 24][["datetime", "count"]].to_csv("bare.csv", index=False)
    ways = [{"history": "bare.csv"}, {"history": write_days(CITY, 42), "timezone": "Europe/Berlin"}]
    run(**ways[first], **QUICK)
    assert predict(**ways[1 - first]).state == "Completed"
    assert run(**ways[1 - first], **QUICK).promoted
