"""The status that was collected from the feed: a Parquet file for each day in UTC, and the newest snapshots.

Each file is whole or absent, and a snapshot is deleted only once its day's file holds it. So a kill at any moment can
leave a report twice, but loses none. Retention never looks here.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date
from itertools import groupby
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .files import replacing
from .workspace import Workspace

DAY_PATTERN = "????-??-??"
LOOSE_SNAPSHOTS = 12  # So many are packed into their days' files.
ABANDONED_SECONDS = 3600  # The writer of a draft that is so old was killed.


def keep_snapshot(workspace: Workspace, snapshot: pd.DataFrame, documents: Mapping[str, bytes]) -> None:
    """Add a snapshot, and replace the feed's other documents. It waits for no lock."""
    for name, content in documents.items():
        with replacing(workspace.collected / f"{name}.json") as draft:
            draft.write_bytes(content)
    _write(workspace.collected / f"{snapshot['datetime'].iloc[0]:%Y-%m-%dT%H%M%S}.parquet", snapshot)
    with suppress(TimeoutError), workspace.lock("collected").acquire(timeout=0):
        _pack(workspace.collected)


def holding_collected(workspace: Workspace) -> AbstractContextManager[object]:
    """Meanwhile snapshots may be added, but no file goes."""
    return workspace.lock("collected").acquire()


def list_collected(workspace: Workspace) -> list[tuple[date, Path]]:
    """Each file of status, with its day in UTC."""
    paths = sorted(workspace.collected.glob(f"{DAY_PATTERN}*.parquet"))
    return [(date.fromisoformat(path.name[: len(DAY_PATTERN)]), path) for path in paths]


def list_documents(workspace: Workspace) -> list[Path]:
    return sorted(workspace.collected.glob("[!.]*.json"))


def list_damaged(workspace: Workspace) -> list[Path]:
    return sorted(workspace.collected.glob("*.damaged"))


def read_collected(paths: Sequence[Path]) -> pd.DataFrame | None:
    """The files' reports, unsorted. The caller holds them. A damaged one is set aside, to cost only itself."""
    tables = []
    for path in (path for path in paths if path.exists()):
        content = pa.BufferReader(path.read_bytes())
        try:
            tables.append(pq.ParquetFile(content, read_dictionary=["station"], page_checksum_verification=True).read())
        except pa.ArrowException, OSError:
            path.replace(path.with_suffix(".damaged"))
    return pa.concat_tables(tables, promote_options="permissive").to_pandas() if tables else None


def _pack(folder: Path) -> None:
    if len(loose := sorted(folder.glob(f"{DAY_PATTERN}T*.parquet"))) < LOOSE_SNAPSHOTS:
        return
    for day, group in groupby(loose, lambda path: path.name[: len(DAY_PATTERN)]):
        packed, snapshots = folder / f"{day}.parquet", list(group)
        if (reports := read_collected([packed, *snapshots])) is not None:
            # A station's numbers change slowly, so they pack best side by side.
            _write(packed, reports.drop_duplicates(["station", "datetime"]).sort_values(["station", "datetime"]))
        for path in snapshots:
            path.unlink(missing_ok=True)
    for draft in folder.glob(".*.*.*"):
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                draft.unlink()


def _write(path: Path, reports: pd.DataFrame) -> None:
    with replacing(path) as draft:
        reports.to_parquet(draft, index=False, compression="zstd", write_page_checksum=True)
