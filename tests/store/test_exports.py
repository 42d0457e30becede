from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from bikecast.schemas.tables import Forecast, Stations
from bikecast.store import exports, workbook
from bikecast.store.exports import export_forecast, export_table, export_tables, label_forecast
from bikecast.store.formats import create_workspace
from bikecast.store.tables import TableStore
from hypothesis import given
from hypothesis import strategies as st

NAMES = ["=1+1", "https://example.org", "<r><t>x</t></r>", "{=A1}"]
FORECAST = pd.DataFrame(
    {
        "datetime": pd.date_range("2024-03-31 01:00", periods=2, freq="h", tz="Europe/Oslo", unit="us").repeat(2),
        "station": pd.Categorical(["0012", "7"] * 2),
        "station_name": NAMES,
        **{"count": 1 / 3, "p10": 0.0, "p50": 0.0, "p90": 1.0, "flag": "", "net": -0.001},
    }
)


@pytest.fixture
def labelled(folder):
    store = TableStore(create_workspace(folder / "workspace"))
    stations = pd.DataFrame({"station": ["0012"], "name": "", "latitude": 59.91234567, "longitude": 10.75})
    tables = {
        "forecast": store.write("forecast", FORECAST, Forecast),
        "system": store.write("system", FORECAST.drop(columns=["station", "station_name"])[::2], Forecast),
        "stations": store.write("stations", stations, Stations),
    }
    return label_forecast(store, tables, datetime(2024, 3, 30, 4, 5, 6, 7, UTC), 3)


def test_a_forecast_says_when_by_which_model_and_where(labelled):
    export_forecast(labelled, Path("out.csv"))
    assert Path("out.csv").read_text().splitlines()[:3] == [
        "datetime,station,station_name,count,p10,p50,p90,flag,net,issued,model_version,latitude,longitude",
        "2024-03-31 01:00:00+01:00,0012,'=1+1,0.33,0.0,0.0,1.0,,0.0,2024-03-30 05:05:06+01:00,3,59.912346,10.75",
        "2024-03-31 01:00:00+01:00,7,https://example.org,0.33,0.0,0.0,1.0,,0.0,2024-03-30 05:05:06+01:00,3,,",
    ]
    export_forecast(labelled, Path("out.parquet"))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[FORECAST.columns], FORECAST, check_exact=True)
    assert list(labelled["system"])[-2:] == ["issued", "model_version"]


def test_a_workbook_has_local_times_and_only_text_as_text(labelled):
    export_forecast(labelled, Path("out.xlsx"))
    book = openpyxl.load_workbook("out.xlsx")
    sheet = book["forecast"]
    assert (book.sheetnames, sheet.freeze_panes) == (["forecast", "system"], "A2")
    assert [cell.value for cell in sheet["A"][2:4]] == [datetime(2024, 3, 31, 1), datetime(2024, 3, 31, 3)]
    assert (sheet["B2"].value, sheet["D2"].value, sheet["L3"].value) == ("0012", 0.33, None)
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["C"][1:]] == [(n, "s", None) for n in NAMES]
    assert sheet.column_dimensions["A"].width > len("2024-03-31 01:00")
    export_forecast(labelled, Path("again.xlsx"))
    assert Path("again.xlsx").read_bytes() == Path("out.xlsx").read_bytes()


def test_a_table_beyond_excels_rows_is_refused(folder, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    with pytest.raises(InputError, match=r"`scores` would have 4 rows.*\.parquet"):
        export_tables({"backtest": FORECAST[:3], "scores": FORECAST}, Path("out.xlsx"))
    assert not list(folder.iterdir())


@given(texts=st.lists(st.none() | st.text('aé ,"\n;'), min_size=3, max_size=3), number=st.floats())
def test_other_tables_are_written_as_pandas_writes_them(tmp_path_factory, texts, number):
    frame = pd.DataFrame(
        {
            "a,b": pd.Series(texts, dtype=str),
            "number": [number, 1e-7, np.nan],
            "narrow": np.array([0.1, 2, np.nan], np.float32),
            "whole": pd.array([2**60, None, 0], "Int64"),
            "day": pd.to_datetime([date(2024, 1, 1), None, date(2024, 1, 2)]),
            "open": [True, False, True],
            "none": np.nan,
        }
    )
    path = tmp_path_factory.getbasetemp() / "export.csv"
    for table in (frame, frame[:0]):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(exports, "CSV_CHUNK_ROWS", 2)
            export_table(table, path)
        assert path.read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")


@given(text=st.text('=+-@\t1a(,"', min_size=1, max_size=5))
def test_no_exported_cell_is_a_formula(tmp_path_factory, text):
    path = Path(tmp_path_factory.getbasetemp()) / "export.csv"
    export_table(pd.DataFrame({text: pd.Categorical([text]), "count": [-1]}), path)
    cells = pd.read_csv(path, dtype=str, header=None, keep_default_na=False)
    assert cells.iloc[1, 1] == "-1"
    for cell in cells[0]:
        assert cell.removeprefix("'") == text
        assert cell[0] not in "=@\t"
        assert cell[0] not in "+-" or not set(cell[1:]) - set("1,")
