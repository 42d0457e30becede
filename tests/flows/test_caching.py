import errno
import shutil
import threading
from pathlib import Path

import pandas as pd
import pytest
from bikecast.flows import predict, run, train
from bikecast.runtime.stage import list_stage_code
from bikecast.schemas.errors import InputError
from bikecast.store.runs import read_lines
from bikecast.tasks import ingest, report
from bikecast.tasks.study import tune
from cities import make_city
from commands import QUICK, WORKSPACE, list_states, open_workspace, write_days

CITY = make_city(56)


def read_log(record):
    return "\n".join(line.message for line in read_lines(open_workspace(), record))


def test_only_what_a_change_affects_runs_again():
    first = run(write_days(CITY, 42), **QUICK)
    assert {task.state for task in first.tasks} == {"Completed"}

    second = run("rides.csv", **QUICK)
    assert set(list_states(second).values()) == {"Cached"}
    assert (second.outputs["forecast"], second.metrics, second.version) == (first.outputs["forecast"], first.metrics, 1)
    assert "rows read" in read_log(second)

    Path(first.outputs["target"]).unlink()
    Path(first.outputs["backtest"]).write_bytes(Path(first.outputs["backtest"]).read_bytes()[:100])
    Path(first.outputs["latest_csv"]).unlink()
    mended = list_states(run("rides.csv", **QUICK))
    assert {name for name, state in mended.items() if state != "Cached"} == {"target", "cross-validate", "publish"}

    table = pd.read_csv("rides.csv")
    table.loc[100, "temp"] += 0.5
    table.to_csv("rides.csv", index=False)
    edited = list_states(run("rides.csv", **QUICK))
    assert (edited["ingest"], edited["fit"], edited["target"]) == ("Completed", "Completed", "Cached")


def test_a_key_holds_the_code_that_its_stage_runs():
    assert set(list_stage_code(ingest.ingest)) - {"runtime", "schemas", "store"} == {"tasks/ingest.py", "sources"}
    assert "reporting" in list_stage_code(report.report)
    assert {"tasks/study/tune.py", "forecasting"} <= set(list_stage_code(tune.tune))


def test_a_setting_reruns_only_the_stages_that_take_it():
    run(write_days(CITY, 42), **QUICK)
    states = list_states(run("rides.csv", country="US", **QUICK))
    assert [states[name] for name in ("ingest", "repair", "target", "features")] == ["Cached"] * 3 + ["Completed"]


def test_a_new_file_costs_only_itself(monkeypatch):
    Path("data").mkdir()
    write_days(CITY, 28, "data/1.csv")
    train("data", **QUICK)
    write_days(CITY, 35, "data/2.csv", since=28)
    read, original = [], ingest.read_file
    monkeypatch.setattr(ingest, "read_file", lambda path, settings: read.append(path.name) or original(path, settings))
    assert train("data", **QUICK).promoted
    assert read == ["2.csv"]


def test_a_moved_workspace_works_and_a_damaged_model_is_refitted():
    before = pd.read_parquet(run(write_days(CITY, 42), workspace="elsewhere", **QUICK).outputs["forecast"])
    shutil.move("elsewhere", WORKSPACE)
    shutil.rmtree(WORKSPACE / "tables")
    model = WORKSPACE / "models/0001/model.zip"
    model.write_bytes(model.read_bytes()[:200])
    record = predict()
    pd.testing.assert_frame_equal(pd.read_parquet(record.outputs["forecast"]), before)
    assert "damaged or missing, so it is refitted" in read_log(record)


def test_a_model_from_other_libraries_is_refitted(monkeypatch):
    train(write_days(CITY, 42), **QUICK)
    monkeypatch.setattr("bikecast.store.champion.fingerprint_model_code", lambda: "newer")
    record = predict()
    assert "other versions" in read_log(record)
    assert len(pd.read_parquet(record.outputs["forecast"])) == 168


def test_one_core_and_many_give_the_same_numbers():
    panel = make_city(49, stations=3)
    one, many = (run(write_days(panel, 49), workers=cores, workspace=str(cores)) for cores in (1, 3))
    for name in ("forecast", "backtest", "trials"):
        assert Path(one.outputs[name]).read_bytes() == Path(many.outputs[name]).read_bytes()


@pytest.mark.parametrize(
    ("error", "attempts"), [(OSError(errno.ESTALE, "Stale file handle"), 4), (InputError("bad"), 1), (KeyError(), 1)]
)
def test_only_transient_faults_are_retried(monkeypatch, error, attempts):
    calls = []

    def fail(path, settings):
        calls.append(path)
        raise error

    monkeypatch.setattr("bikecast.runtime.run.RETRY_DELAYS_SECONDS", [0.01, 0.01, 0.01])
    monkeypatch.setattr(ingest, "read_file", fail)
    with pytest.raises(type(error)):
        train(write_days(CITY, 21))
    assert len(calls) == attempts


def test_a_stage_that_hangs_is_timed_out(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(ingest, "read_file", lambda path, settings: release.wait())
    with pytest.raises(TimeoutError):
        train(write_days(CITY, 21), timeout_minutes=0.01)
    release.set()
