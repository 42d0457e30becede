"""Stations and status for the Python API, which has no workspace to keep them in."""

import io
from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from ...schemas.records import Span, StationMap
from ...schemas.settings import InputSettings
from ...schemas.times import align
from ..files.frames import InputFile
from .files import check_status_files, read_status_files
from .find import find_listings, find_zone, list_neighbours
from .linking import Linked, link_status
from .stock import check_as_of
from .weeks import Measure, group_by_week, reduce_week


def read_status(
    stations: pd.DataFrame,
    mapping: StationMap,
    history: Span,
    listing: InputFile | None,
    files: Sequence[InputFile],
    settings: InputSettings,
    as_of: datetime | None,
    measure: Measure,
) -> Linked[pd.DataFrame]:
    """The Stations with their capacities, and the status for `join_availability` and `pick_stock`, with `read=keep`.

    `files` come from `find_status_files` or `convert_frame`, and `measure` is `measure_availability`.
    """
    beside = list_neighbours([*files, *filter(None, [listing])])
    zone = history.zone or settings.timezone or find_zone([*files, *beside])
    found = read_status_files(files, settings, zone, history.zone, lambda part: part.to_parquet(compression="zstd"))
    (notes, cautions), weeks = check_status_files([found], files), []
    for monday, packed in group_by_week(found.parts).items():
        parts = [pd.read_parquet(io.BytesIO(part)) for part in packed]
        weeks += filter(None, [reduce_week(parts, monday, history.zone, history.daily, as_of, measure)])
    if files and as_of:
        cautions += [finding.text for finding in check_as_of(as_of, zone, history.zone, has_reports=bool(weeks))]
    listings, start = find_listings(listing, files, settings), align(as_of or history.end, history.zone)
    linked = link_status(stations, mapping, listings, weeks, keep, start, bool(found.snapshots))
    return Linked(linked.stations, linked.status, notes + linked.notes, cautions + linked.cautions)


def keep(table: pd.DataFrame) -> pd.DataFrame:
    return table
