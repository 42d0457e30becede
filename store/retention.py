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
    cached = (*workspace.tables.glob("*"), *workspace.stages.glob("*"))
    files = [path for path in cached if path not in needed and _last_used(path) < cutoff]

    size = sum(path.stat().st_size for path in (*files, *(file for top in runs + models for file in top.iterdir())))
    for path in files:
        path.unlink(missing_ok=True)
    for folder in models:
        (folder / "version.json").unlink()  # First, so that a version is never listed with some files gone.
    for folder in runs + models:
        shutil.rmtree(folder)
    return Pruned(len(runs), len(models), len(files), size)


def _last_used(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # A draft of `check`, which takes no lock.
        return time.time()
