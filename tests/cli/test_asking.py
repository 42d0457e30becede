"""What the terminal says about reading: a proposal to paste, and notes only when they are new."""

import shlex

import pandas as pd
from cities import make_city
from commands import ask, bikecast, write_days


def test_the_pasted_command_gives_the_right_table(folder):
    history = make_city(14, stations=3).history[["datetime", "station", "count"]]
    history.set_axis(["Zeitpunkt", "Messpunkt", "Ausleihen"], axis=1).to_csv("rides.csv", index=False)
    message = bikecast("check", "rides.csv", "--out", "clean.parquet", code=2).stderr
    pasted = shlex.split(message.splitlines()[-1].partition("run: bikecast ")[2])
    assert pasted == ["check", "rides.csv", "--out", "clean.parquet", *ask("check", "rides.csv", code=2)["suggested"]]
    bikecast(*pasted)
    clean = pd.read_parquet("clean.parquet")
    assert (clean["count"].sum(), clean["station"].nunique()) == (history["count"].sum(), 3)


def test_a_run_repeats_only_the_notes_that_are_new_or_need_a_look(api):
    city = make_city(23)

    def run(days, **columns):
        table = pd.read_csv(path := write_days(city, days)).assign(mood="good", **columns)
        table.assign(count=table["count"].mask(table.index == 5, -1)).to_csv(path, index=False)
        return bikecast("run", path).stdout

    first, second = run(21), run(22, holiday="Ei")
    assert "ignored mood" in first and "ignored mood" not in second
    assert "a negative count" in first and "a negative count" in second
    assert "`holiday` is left out" in second
