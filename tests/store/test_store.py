import os
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from bikecast.forecasting.models.auto import AutoModel
from bikecast.schemas.errors import InputError
from bikecast.schemas.records import Verdict
from bikecast.schemas.settings import TrainingSettings
from bikecast.schemas.tables import Counts
from bikecast.store import journal, models
from bikecast.store.cache import digest_input, fingerprint, read_cached, write_cached
from bikecast.store.estimators import load_estimator, save_estimator
from bikecast.store.files import Stored, Table, write_record
from bikecast.store.formats import create_workspace
from bikecast.store.journal import Changes, settle
from bikecast.store.retention import prune
from bikecast.store.runs import RunRecord, list_runs, list_runs_unlocked, locate_run, shorten_id
from bikecast.store.tables import BrokenTableError, TableStore
from cities import make_city, make_request
from sklearn.preprocessing import FunctionTransformer

COUNTS = make_city(2).counts


@pytest.fixture
def workspace(folder):
    return create_workspace(folder / "workspace")


def add_version(workspace, promoted=True):
    table, now = TableStore(workspace).write("counts", COUNTS, Counts), datetime.now(UTC)
    history = models.StoredHistory(now, now, None, False, table, table, table)
    model = models.Model(table, "code", {}, TrainingSettings(), history, table, None)
    facts = {"lineage": 1, "created": now, "run_id": "r", "fingerprint": "f", "inputs": {}, "model": model}
    version = models.Version(
        number=models.next_number(workspace), verdict=Verdict(promoted=promoted, reason=""), **facts
    )
    changes = Changes(workspace)
    models.keep_version(workspace, changes, version)
    changes.commit()


def add_run(workspace, hours_ago, state="Completed"):
    run = RunRecord(
        run_id=f"run{hours_ago}", flow="run", state=state, started=datetime.now(UTC) - timedelta(hours=hours_ago)
    )
    write_record(locate_run(workspace, run) / "run.json", run)


def test_a_table_that_breaks_its_schema_neither_enters_nor_leaves(workspace):
    tables = TableStore(workspace)
    with pytest.raises(BrokenTableError, match="count"):
        tables.write("counts", COUNTS.assign(count=-1), Counts)
    assert not list(workspace.root.glob("tables/*"))
    table = tables.write("counts", COUNTS, Counts)
    pd.testing.assert_frame_equal(TableStore(workspace).read(table), COUNTS)
    COUNTS.drop(columns="flag").to_parquet(workspace.locate(table))
    with pytest.raises(BrokenTableError, match="flag"):
        TableStore(workspace).read(table)


def test_a_large_table_is_read_once_and_each_reader_gets_its_own(workspace, monkeypatch):
    monkeypatch.setattr("bikecast.store.tables.LARGE_BYTES", 0)
    tables = TableStore(workspace)
    first = tables.read(table := tables.write("counts", COUNTS, Counts))
    first.loc[0, "count"], first["extra"] = 10**6, 1
    workspace.locate(table).unlink()
    pd.testing.assert_frame_equal(tables.read(table), COUNTS)


def test_a_cache_entry_goes_by_content_and_needs_its_files(workspace):
    table = TableStore(workspace).write("counts", COUNTS, Counts)
    assert fingerprint(table) == fingerprint(Table("elsewhere", table.digest, "Counts")) != fingerprint(table, 1)
    write_cached(workspace, "key", table, (("INFO", "a line"),))
    assert read_cached(workspace, "key", Table) == (table, (("INFO", "a line"),))
    workspace.locate(table).write_bytes(b"cut")
    assert read_cached(workspace, "key", Table) is None


@pytest.mark.parametrize("small_bytes", [0, 100])
def test_an_edit_that_keeps_size_and_time_is_seen(workspace, folder, monkeypatch, small_bytes):
    monkeypatch.setattr("bikecast.store.cache.SETTLED_SECONDS", 0)
    monkeypatch.setattr("bikecast.store.cache.SMALL_BYTES", small_bytes)
    path = folder / "rides.csv"
    path.write_text("1")
    before, status = digest_input(workspace, path), path.stat()
    time.sleep(0.02)  # A tick of the kernel's clock.
    path.write_text("2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digest_input(workspace, path) != before


@pytest.mark.parametrize("committed", [False, True])
def test_changes_take_effect_together_or_not_at_all(workspace, folder, monkeypatch, committed):
    targets = [workspace.root / "a.txt", folder / "out.txt"]
    changes = Changes(workspace)
    for target in targets:
        target.write_text("old")
        changes.draft(target).write_text("new")
    changes.remove(Stored(workspace.marker.name, ""))
    if committed:
        with monkeypatch.context() as patch:
            patch.setattr(journal, "settle", lambda workspace: None)  # The process dies before the first rename.
            changes.commit()
    assert [target.read_text() for target in targets] == ["old", "old"]
    settle(workspace)
    assert [target.read_text() for target in targets] == ["new" if committed else "old"] * 2
    assert workspace.marker.exists() != committed
    assert not list(folder.rglob(".*"))


def test_a_folder_of_the_users_is_refused(folder):
    (folder / "models").mkdir()
    (folder / "models/mine.pkl").touch()
    with pytest.raises(InputError, match="no workspace"):
        create_workspace(folder)


def test_rollback_walks_back_over_refused_versions(workspace):
    for promoted in (True, True, False, True):
        add_version(workspace, promoted)
    assert [models.roll_back(workspace, None).number for _ in range(2)] == [2, 1]
    with pytest.raises(InputError, match="no earlier"):
        models.roll_back(workspace, None)
    models.roll_back(workspace, 4)
    assert models.read_champion(workspace).number == 4


def test_pruning_spares_the_champion_its_predecessor_and_the_archive(workspace):
    for promoted in (True, True, True, False, False, False):
        add_version(workspace, promoted)
    for hours in (1, 2, 3):
        add_run(workspace, hours)
    old, archived = workspace.tables / "old.parquet", workspace.forecasts / "archive/old/forecast.parquet"
    archived.parent.mkdir(parents=True)
    for path in (old, archived):
        path.touch()
        os.utime(path, (time.time() - 3 * 3600,) * 2)
    pruned = prune(workspace, keep_runs=2, keep_models=2)
    assert (pruned.runs, pruned.models, pruned.files) == (1, 2, 1)
    assert [version.number for version in models.list_versions(workspace)] == [2, 3, 5, 6]
    assert [run.run_id for run in list_runs(workspace)] == ["run1", "run2"]
    assert archived.exists()
    assert not old.exists()


@pytest.mark.parametrize("mode", [0o755, 0o555], ids=["ours", "read-only"])
def test_pruning_works_around_the_folders_of_a_nas(workspace, mode):
    for hours in (1, 2, 3):
        add_version(workspace)
        add_run(workspace, hours)
    workspace.stages.mkdir()
    (old := workspace.tables / "old.parquet").touch()
    indexes = [folder / "@eaDir" for folder in (workspace.root, *workspace.root.rglob("*")) if folder.is_dir()]
    for index in indexes:
        index.mkdir()
        (index / "run.json@SynoEAStream").touch()
        index.chmod(mode)
    for path in (old, *indexes):
        os.utime(path, (0, 0))
    first, second = (prune(workspace, keep_runs=2, keep_models=2) for _ in range(2))
    assert (first.runs, first.models, first.files) == (1, 1, 1)
    assert (second.runs, second.models, second.files) == (0, 0, 0)
    assert [version.number for version in models.list_versions(workspace)] == [2, 3]
    assert [run.run_id for run in list_runs(workspace)] == ["run1", "run2"]
    assert (workspace.tables / "@eaDir/run.json@SynoEAStream").exists()


def test_a_run_is_running_only_while_the_lock_is_held(workspace):
    add_run(workspace, 1, "Running")
    with workspace.lock():
        assert next(list_runs_unlocked(workspace)).state == "Running"
    assert next(list_runs_unlocked(workspace)).state == "Crashed"


def test_a_model_file_that_names_other_code_is_not_loaded(folder):
    save_estimator(FunctionTransformer(os.getcwd), folder / "model.zip")
    with pytest.raises(TypeError, match="getcwd"):
        load_estimator(folder / "model.zip")


@pytest.mark.parametrize("shape", [{}, {"stations": 3, "zone": "Europe/Berlin"}, {"daily": True}])
def test_a_stored_model_forecasts_exactly_as_it_did(folder, shape):
    city = make_city(42, **shape)
    model = AutoModel().fit(city.features, city.target)
    save_estimator(model, folder / "model.zip")
    before, after = (
        each.predict(city.features, make_request(city.counts)) for each in (model, load_estimator(folder / "model.zip"))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_scheduled_runs_that_were_made_together_have_short_ids_of_their_own():
    ids = [f"01a2e722-51b0-7c3e-8d11-5f0a0000000{last}" for last in "12"]
    assert len({shorten_id(each) for each in ids}) == 2
    assert shorten_id("6bfb32cd-6468-4807-841e-23462c6fa150") == "6bfb32cd"
