"""What keeps the workspace bounded. The champion, its predecessor and the forecast archive are never touched."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from .cache import list_files
from .files import read_record
from .models import RecentHistory, list_versions, locate_version, read_pointer
from .runs import RunRecord, list_run_folders
from .workspace import Workspace

UNUSED_SECONDS = 45 * 86_400  # Tables that nothing has used for so long go, however few runs there are.
CLOCK_SLACK_SECONDS = 3  # File times are coarser than the clock.


@dataclass(frozen=True)
class Pruned:
    runs: int
    models: int
    files: int
    bytes: int


def prune(workspace: Workspace, keep_runs: int, keep_models: int) -> Pruned:
    """Delete old runs and models, and the tables that only they used. The caller holds the lock."""
    folders = list_run_folders(workspace)
    runs, cutoff = folders[keep_runs:], time.time() - UNUSED_SECONDS
    if folders and (oldest := read_record(folders[:keep_runs][-1] / "run.json", RunRecord)):
        started = oldest.started.timestamp() - CLOCK_SLACK_SECONDS
        cutoff = started if runs else min(started, cutoff)

    pointer = read_pointer(workspace)
    protected = (pointer.version, *pointer.earlier[:1]) if pointer else ()
    old = [version.number for version in list_versions(workspace)[:-keep_models]]
    models = [locate_version(workspace, number) for number in old if number not in protected]

    needed = set(map(workspace.locate, list_files(read_record(workspace.recent, RecentHistory))))
    cached = _list_own_files(workspace.tables, workspace.stages)
    files = [path for path in cached if path not in needed and _last_used(path) < cutoff]

    deleted, run_count = files + _list_own_files(*runs, *models), sum(bool(_list_own_files(run)) for run in runs)
    size = sum(path.stat().st_size for path in deleted)
    for folder in models:
        (folder / "version.json").unlink()  # First, so that a version is never listed with some files gone.
    for path in deleted:
        path.unlink(missing_ok=True)
    for folder in runs + models:
        shutil.rmtree(folder, ignore_errors=True)  # Only a NAS's folder can be left, and it may belong to root.
    return Pruned(run_count, len(models), len(files), size)


def _list_own_files(*folders: Path) -> list[Path]:
    """bikecast makes no folder inside these. A NAS does, such as Synology's `@eaDir`."""
    return [path for folder in folders for path in folder.glob("*") if path.is_file()]


def _last_used(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # A draft of `check`, which takes no lock.
        return time.time()
