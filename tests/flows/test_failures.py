import errno
import os

import pytest
from bikecast.flows import run
from bikecast.store.runs import list_runs
from cities import make_city
from commands import QUICK, WORKSPACE, digest_published, open_workspace, write_days

CITY = make_city(28)


def test_a_disk_that_fills_at_any_stage_changes_nothing(monkeypatch, folder):
    run(write_days(CITY, 21), **QUICK)
    before = digest_published()
    write_days(CITY, 28)
    writers = [
        "bikecast.store.tables.digest_file",
        "bikecast.tasks.fit.save_estimator",
        "bikecast.store.journal.shutil.copyfile",
        "bikecast.tasks.publish.export_forecast",
        "bikecast.runtime.out.export_forecast",
        "bikecast.store.journal.flush_to_disk",
    ]

    def fill_up(*args):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for writer in writers:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(writer, fill_up)
            run("rides.csv", out="out.csv", **QUICK)
        assert next(list_runs(open_workspace())).state == "Failed"
        assert digest_published() == before
        assert sorted(path.name for path in folder.iterdir()) == [WORKSPACE.name, "rides.csv"]
    assert run("rides.csv", **QUICK).version == 2
