"""Workspaces that earlier releases wrote open whole, and those of later ones are left alone."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from bikecast.schemas.errors import DamagedWorkspaceError
from bikecast.store import formats, journal
from bikecast.store.files import digest_file
from bikecast.store.forecasts import list_archive
from bikecast.store.health import assess_workspace
from commands import WORKSPACE, ask, bikecast, digest_published, open_workspace

RELEASES = sorted(Path(__file__).parent.glob("release-*.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def frozen(request, folder):
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")


def digest_files(pattern="**/*"):
    return {path: digest_file(path) for path in WORKSPACE.glob(pattern) if path.is_file()}


def rename_key(path, key):
    path.write_text(path.read_text().replace(f'"{key}"', f'"{key}_"', 1))


def test_a_frozen_workspace_opens_whole(api, frozen):
    # Scores are computed again while they are recent, and their last digits depend on the processor.
    scores = {path: pd.read_parquet(path) for path in WORKSPACE.glob("forecasts/archive/*/scores.parquet")}
    archive = {
        path: digest for path, digest in digest_files("forecasts/archive/*/*.parquet").items() if path not in scores
    }
    published = pd.read_parquet(WORKSPACE / "forecasts/latest.parquet")
    status = ask("status", code=0)
    assert (status["champion"], status["live"]["days"], status["attention"]) == (2, 14, [])
    runs = ask("runs")["runs"]
    assert [run["state"] for run in runs] == ["Completed", "Failed", "Completed", "Completed"]
    assert "rows read" in bikecast("logs", runs[-1]["run_id"][:8], "--task", "ingest").stdout
    assert [(model["version"], model["champion"]) for model in ask("models")["models"]] == [(2, True), (1, False)]

    again = ask("predict")
    assert again["version"] == 2
    forecast = pd.read_parquet(again["outputs"]["forecast"])
    # The champion is refitted from what it kept, by today's recipe, and must be no further from what came.
    pd.testing.assert_frame_equal(forecast[["datetime", "station"]], published[["datetime", "station"]])
    truth = pd.read_csv("week-8.csv")["count"].sum()
    assert abs(forecast["count"].sum() - truth) <= abs(published["count"].sum() - truth)
    assert ask("rollback") == {"champion": 1}
    assert ask("predict")["version"] == 1

    Path("week-8.csv").rename("data/week-8.csv")
    retrained = ask("run")
    assert (retrained["version"], retrained["promoted"]) == (3, True)
    assert "passed the check" in retrained["verdict"]
    assert ask("status")["live"]["days"] == 21
    assert archive.items() <= digest_files("forecasts/archive/*/*.parquet").items()
    for path, table in scores.items():
        pd.testing.assert_frame_equal(pd.read_parquet(path), table, rtol=1e-9)
    assert sum(bool(entry.scores) for entry in list_archive(open_workspace(), 1)) >= 3


@pytest.mark.parametrize(
    ("pattern", "key"),
    [
        ("models/0002/version.json", "lineage"),
        ("models/0001/version.json", "recipe"),  # It has a default, which must not stand in.
        ("models/champion.json", "earlier"),
        ("forecasts/latest.json", "origin"),
        ("forecasts/live.json", "alarm"),
        ("runs/*/run.json", "state"),
        ("workspace.json", "format"),
    ],
)
def test_an_unreadable_record_is_an_error_that_names_it(frozen, pattern, key):
    rename_key(path := max(WORKSPACE.glob(pattern)), key)
    with pytest.raises(DamagedWorkspaceError, match=f"{path}.*{key}"):
        assess_workspace(open_workspace(), 7)


def test_training_never_passes_the_gate_of_a_champion_that_it_cannot_read(api, frozen):
    rename_key(record := WORKSPACE / "models/0002/version.json", "verdict")
    before = digest_published()
    assert str(record) in bikecast("status", code=1).stderr
    assert str(record) in ask("train", code=1)["error"]
    assert digest_published() == before
    record.unlink()
    assert "bikecast rollback" in bikecast("status", code=1).stderr
    assert ask("rollback") == {"champion": 1}


@pytest.mark.parametrize("name", ["models/champion.json", "workspace.json"])
def test_a_record_that_is_gone_does_not_pass_for_a_new_workspace(frozen, name):
    open_workspace()
    (WORKSPACE / name).unlink()
    with pytest.raises(DamagedWorkspaceError, match=f"{name} is gone"):
        assess_workspace(open_workspace(), 7)


def test_a_champion_that_format_1_retired_stays_retired(frozen):
    (WORKSPACE / "models/champion.json").unlink()
    assert "no model yet" in assess_workspace(open_workspace(), 7).attention[0]
    assert ask("rollback", 2) == {"champion": 2}


def test_counts_that_cannot_be_checked_are_not_promoted(api, frozen):
    (WORKSPACE / "models/0002/counts.parquet").unlink()
    assert "cannot be checked" in (refused := ask("train"))["verdict"]
    assert not refused["promoted"]
    assert ask("train", "--force")["promoted"]


@pytest.mark.parametrize("command", ["status", "runs", "rollback", "prune", "check", "predict", "run", "serve"])
def test_a_newer_workspace_is_refused_untouched(frozen, command):
    (WORKSPACE / "workspace.json").write_text('{"format": 99, "more": true}')
    before = digest_files()
    assert "Upgrade bikecast" in bikecast(command, code=2).stderr
    assert digest_files() == before


def test_migrations_run_in_turn_and_survive_a_kill(folder, monkeypatch):
    note = formats.create_workspace(WORKSPACE).root / "note.txt"
    note.write_text("a")

    def append(letter):
        return lambda workspace, changes: changes.draft(note).write_text(note.read_text() + letter)

    def die_once_committed(workspace):
        if (workspace.pending / "journal.json").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(formats, "MIGRATIONS", [*formats.MIGRATIONS, append("b"), append("c")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal, "settle", die_once_committed)
        open_workspace()
    assert note.read_text() == "a"
    for _ in range(2):
        open_workspace()
    assert note.read_text() == "abc"
    assert json.loads((WORKSPACE / "workspace.json").read_text()) == {"format": len(formats.MIGRATIONS) + 1}
