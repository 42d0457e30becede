"""Read files of status into weeks, without holding more than a table or some hundred snapshots at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files import limits
from ..files.frames import InputFile
from ..layouts.asking import read_sheets
from ..notes import SHOWN_NAMES, group_notes
from ..parsing.cells import join_tables
from .documents import open_documents
from .gbfs import parse_document, read_snapshot
from .slices import is_large, slice_sheets
from .table import read_status_sheet
from .weeks import place_reports, split_weeks

CHUNK_ROWS = 1_000_000  # Snapshots are joined until they have so many.


@dataclass
class StatusParts[T]:
    """What some files hold."""

    parts: list[tuple[date, T]] = field(default_factory=list)  # A week's Monday, and Status under the files' own ids.
    snapshots: int = 0
    faults: list[str] = field(default_factory=list)  # One for each snapshot that cannot be read.
    notes: list[tuple[str, list[str]]] = field(default_factory=list)  # On each sheet.
    cautions: list[str] = field(default_factory=list)


def read_status_files[T](
    files: Sequence[InputFile],
    settings: InputSettings,
    zone: str | None,
    history_zone: str | None,
    keep: Callable[[pd.DataFrame], T],
) -> StatusParts[T]:
    """`zone` is the system's, if it is known. `keep` puts each part away."""
    found = StatusParts[T]()
    for chunk in _read_chunks(files, settings, zone, found):
        weeks = split_weeks(place_reports(chunk, zone, history_zone), history_zone)
        found.parts += [(monday, keep(reports)) for monday, reports in weeks]
    return found


def check_status_files[T](read: Sequence[StatusParts[T]], files: Sequence[InputFile]) -> tuple[list[str], list[str]]:
    """Notes and cautions. A few damaged snapshots are passed over, as any script that collects them leaves some."""
    faults, snapshots = [fault for each in read for fault in each.faults], sum(each.snapshots for each in read)
    if faults and (not snapshots or len(faults) > max(1, limits.UNUSABLE_SHARE * snapshots)):
        others = f" {len(faults) - 1:,} more snapshots cannot be read." * (len(faults) > 1)
        raise InputError(f"{faults[0]}{others} Mend or remove such files.")
    if files and not any(each.parts for each in read):
        raise InputError(
            f"{files[0].name}: no station's bikes are in the status. It takes GBFS station_status.json files, or a "
            "table of `datetime`, `station` and `bikes`. A station_information.json goes with --stations."
        )
    cautions = [f"passed over {len(faults):,} damaged snapshots, such as {fault}" for fault in faults[:1]]
    cautions += [caution for each in read for caution in each.cautions][:SHOWN_NAMES]
    return group_notes(notes for each in read for notes in each.notes), cautions


def _read_chunks[T](
    files: Sequence[InputFile], settings: InputSettings, zone: str | None, found: StatusParts[T]
) -> Iterator[pd.DataFrame]:
    snapshots, rows, read = (
        [],
        0,
        partial(read_status_sheet, settings=settings, zone=zone, notes=found.notes, cautions=found.cautions),
    )
    for path in files:
        is_table = True
        for name, content in open_documents(path):
            is_table = False
            try:
                if (document := parse_document(name, content)).is_status:  # A feed's other documents may be there too.
                    snapshots.append(read_snapshot(document))
                    rows, found.snapshots = rows + len(snapshots[-1]), found.snapshots + 1
            except InputError as error:
                found.faults.append(str(error))
            if rows >= CHUNK_ROWS:
                yield join_tables(snapshots, "station")
                snapshots, rows = [], 0
        if is_table and isinstance(path, Path) and is_large(path):
            yield from map(read, slice_sheets(path, settings.encoding))
        elif is_table:
            tables, others = read_sheets(path, settings, read)
            found.cautions += others
            yield from tables
    if snapshots:
        yield join_tables(snapshots, "station")
