import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bikecast.runtime.local import LocalRunner
from bikecast.schemas.settings import Settings
from bikecast.sources.counts import bundles
from bikecast.sources.parsing.cells import read_numbers
from bikecast.store.formats import create_workspace
from bikecast.store.tables import TableStore
from bikecast.tasks.ingest import ingest
from hypothesis import given, settings
from hypothesis import strategies as st


def write_day(folder, day, trips):
    """Stations and columns differ from day to day, and some days have a faulty row."""
    random, start = np.random.default_rng(day), pd.Timestamp("2024-03-01") + pd.Timedelta(days=day)
    stations = ["A", "B", f"C{day % 3}"]
    if trips:
        times = start + pd.to_timedelta(random.integers(86_400, size=60), "s")
        table = pd.DataFrame({"started_at": times, "ended_at": times + pd.Timedelta(hours=1)})
        table["start_station_id"], table["end_station_id"] = random.choice(stations, (2, 60))
    else:
        table = pd.MultiIndex.from_product([pd.date_range(start, periods=24, freq="h"), stations]).to_frame(index=False)
        table = table.set_axis(["datetime", "station"], axis=1).assign(count=random.poisson(3, 72), temp=day + 0.5)
        table["arrivals"] = random.poisson(3, 72)
    text = table.iloc[:, : None if day % 4 else -1].to_csv(index=False)
    (folder / f"{day:02}.csv").write_text(text + "Total,9\n" * (day % 3 == 0))


@pytest.mark.parametrize("trips", [True, False])
def test_files_from_cached_bundles_give_what_they_give_when_read_anew(tmp_path, monkeypatch, trips):
    monkeypatch.setattr(bundles, "MANY_FILES", 3)
    monkeypatch.setattr(bundles, "FILES_A_BUNDLE", 3)
    (folder := tmp_path / "days").mkdir()

    def run(workspace):
        runner = LocalRunner(TableStore(create_workspace(tmp_path / workspace)), 1)
        with runner.running():
            ingest((folder,), None, Settings(timezone="UTC"))
        return {name: runner.tables.read(table) for name, table in runner.outputs.items()}, runner.lines["ingest"]

    for day in range(8):
        write_day(folder, day, trips)
    run("kept")
    assert len(list((tmp_path / "kept").rglob("file-stations*"))) < 6
    write_day(folder, 8, trips)
    (again, lines), (anew, fresh_lines) = run("kept"), run("new")
    assert "of 9 files were read before" in lines[0]
    assert lines[1:] == fresh_lines
    for name, table in anew.items():
        pd.testing.assert_frame_equal(again[name], table)


def test_a_window_that_moves_by_a_day_keeps_its_other_bundles():
    names = [f"{day}.csv" for day in pd.period_range("2022-01-01", periods=401, freq="D")]
    before, after = (
        set(pd.Series(some).groupby(bundles.number_bundles(some, [1] * 400)).agg(tuple))
        for some in (names[:-1], names[1:])
    )
    assert len(after - before) <= 2 < len(after) < 40


CELLS = st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{1,4})?|NA|-|inf|1e3|\+4|", fullmatch=True)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=4), st.sampled_from([".", ",", None]), st.booleans())
def test_plain_numbers_read_the_same_beside_a_word(cells, mark, whole):
    """A word takes a column off the quick way."""
    quick, slow = (read_numbers(pa.chunked_array([own]), mark, whole=whole) for own in (cells, [*cells, "word"]))
    np.testing.assert_array_equal(quick.values, slow.values[:-1])
    np.testing.assert_array_equal(quick.unread, slow.unread[:-1])
