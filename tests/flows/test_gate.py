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


def test_ordinary_weeks_are_promoted_and_rollback_holds_until_new_data():
    for days in (70, 77):
        assert train(write_days(CITY, days), country="US").promoted
    assert roll_back(open_workspace(), None).number == 1
    assert not train("rides.csv", country="US").promoted
    assert predict().version == 1
    assert train(write_days(CITY, 84), country="US").version == read_champion(open_workspace()).number == 3


def test_a_much_worse_recipe_is_refused_until_it_is_forced(webhook):
    train(write_days(CITY, 28), **QUICK)
    worse = {"recipe": "forest", "params": {"max_depth": 1}, "alert_urls": [webhook.url]}
    for _ in range(2):
        state = train("rides.csv", return_state=True, **worse)
    record = state.result()
    assert (state.name, record.promoted, record.version, webhook.kinds) == ("Refused", False, 2, ["refused"])
    assert "from auto to forest, with MAE" in record.verdict
    assert predict().attention == assess_workspace(open_workspace(), 7).attention == record.attention != []
    assert train("rides.csv", force=True, **worse).promoted
    assert len(pd.read_parquet(predict().outputs["forecast"])) == 168
    assert assess_workspace(open_workspace(), 7).ok


def test_each_outcome_is_called_what_it_is_in_the_state_and_the_report():
    write_days(CITY, 28)
    said = {"Completed": "is the new champion", "Unchanged": "Nothing has changed", "Trial": "A trial"}
    for name, words in said.items():
        state = train("rides.csv", publish=name != "Trial", return_state=True, **QUICK)
        page = Path(state.result().outputs["report"]).read_text("utf-8")
        assert (state.name, words in state.message, words in page) == (name, True, True)
    assert "Is the champion" not in page


def test_the_champions_own_file_with_shuffled_counts_is_no_new_start():
    train(write_days(CITY, 35), **QUICK)
    table, before = pd.read_csv("rides.csv"), digest_published()
    table.assign(count=np.random.default_rng(0).permutation(table["count"])).to_csv("rides.csv", index=False)
    with pytest.raises(InputError, match="are different"):
        train("rides.csv", **QUICK)
    assert digest_published() == before
    assert not assess_workspace(open_workspace(), 7).ok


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
    assert record.verdict.startswith("a new start, as this is another history")
    assert pd.read_parquet(record.outputs["latest"])["count"].mean() > 500


@pytest.mark.parametrize("first", [0, 1])
def test_the_history_may_gain_or_lose_a_zone_and_weather(first):
    CITY.history.iloc[: 42 * 24][["datetime", "count"]].to_csv("bare.csv", index=False)
    ways = [{"history": "bare.csv"}, {"history": write_days(CITY, 42), "timezone": "Europe/Berlin"}]
    run(**ways[first], **QUICK)
    assert predict(**ways[1 - first]).state == "Completed"
    assert run(**ways[1 - first], **QUICK).promoted
