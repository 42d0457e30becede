from pathlib import Path

import pandas as pd
from bikecast.flows import predict, run, study
from cities import make_city
from commands import QUICK


def test_a_forecasts_exports_agree_stay_the_same_and_can_be_a_future_file():
    rides = make_city(21, stations=2).history.assign(latitude=59.9, longitude=10.7)
    first = run(rides, out="week.xlsx", horizon=48, **QUICK)
    sheets, latest = pd.read_excel("week.xlsx", None, engine="openpyxl"), pd.read_csv(first.outputs["latest_csv"])
    assert list(sheets) == ["forecast", "system", "daily", "weekly", "monthly", "station_daily", "drivers"]
    assert sheets["forecast"]["count"].equals(latest["count"])
    assert latest[["model_version", "latitude"]].drop_duplicates().to_numpy().tolist() == [[1, 59.9]]
    assert set(pd.to_datetime(latest["issued"])) == {first.started.replace(microsecond=0)}

    Path(first.outputs["latest"]).unlink()
    predict(out="week.csv", horizon=48)
    for path in ("week.csv", first.outputs["latest_csv"]):
        pd.testing.assert_frame_equal(pd.read_csv(path), latest)

    latest.assign(temp=20 + latest.index // 2 % 3).to_csv("future.csv", index=False)
    what_if = predict(future="future.csv", horizon=48, publish=False)
    assert pd.read_parquet(what_if.outputs["forecast_weather"])["temp"].between(20, 22).all()


def test_a_studys_workbook_has_numbers_and_keeps_codes():
    table = pd.DataFrame({"id": [f"{row:04}" for row in range(60)], "x": [row / 7 for row in range(60)]})
    table.assign(y=2 * table["x"]).to_csv("table.csv", index=False)
    study("table.csv", "y", recipe="tree", search="none", out="filled.xlsx")
    filled = pd.read_excel("filled.xlsx", dtype={"id": str}, engine="openpyxl")
    pd.testing.assert_frame_equal(filled[["id", "x"]], table)
