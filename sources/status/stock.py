"""The report that a forecast starts from."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from ...schemas.findings import Finding
from ...schemas.records import Span
from ...schemas.status import RECENT, StatusHistory
from ...schemas.times import align
from ..parsing.cells import join_tables
from .linking import Read, name_stations, select_weeks

NO_STOCK = "The forecast has no stock, and the plan no moves."


def pick_stock[T](
    status: StatusHistory[T], read: Read[T], history: Span, origins: Sequence[datetime], has_as_of: bool
) -> pd.DataFrame | None:
    """The Stock, or None if no report is recent. `status` holds nothing from after --as-of.

    An origin inside the history is a backtest's, and sees no later report. With --as-of, a forecast sees all up to
    that time. Without, a station takes a later report only if it has no earlier one.
    """
    tables, loaded = [], {}
    for origin in sorted({align(time, history.zone) for time in origins}):
        weeks = select_weeks(status, origin - RECENT, origin + RECENT)
        loaded = {
            w.first: loaded[w.first] if w.first in loaded else name_stations(read(w.reports), status) for w in weeks
        }
        if not loaded:
            continue
        near = join_tables([own[(own["datetime"] - origin).abs() <= RECENT] for own in loaded.values()], "station")
        before = near[near["datetime"] <= origin]
        if origin < align(history.end, history.zone):
            near = before
        elif not has_as_of:
            near = near[(near["datetime"] <= origin) | ~near["station"].isin(before["station"])]
        tables.append(near.drop_duplicates("station", keep="last").sort_values("station").assign(origin=origin))
    return join_tables(tables, "station") if any(map(len, tables)) else None


def describe_old_status[T](status: StatusHistory[T], origin: datetime, zone: str | None) -> Finding:
    """For a forecast that has a status, but no Stock."""
    first, last, start = (align(time, zone) for time in (status.weeks[0].first, status.weeks[-1].last, origin))
    if last < start:
        mend = "Give a newer status, or set `gbfs_url` to a live feed."
    else:
        minute = last + pd.Timedelta(seconds=59)
        mend = f"To start from the newest report, forecast with --as-of {minute:%Y-%m-%dT%H:%M}, or `now`."
    return Finding(
        id="old-status",
        kind="status",
        seen=f"No status lies within two hours of the forecast's start, {start:%Y-%m-%d %H:%M}: the reports run from "
        f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}.",
        done=NO_STOCK,
        mend=mend + " If the clocks seem to differ, set `timezone`." * (zone is None),
    )


def check_as_of(as_of: datetime, zone: str | None, history_zone: str | None, has_reports: bool) -> tuple[Finding, ...]:
    """A history without a zone takes `now` from this machine's clock, which need not be that of the system's `zone`."""
    if not history_zone and align(as_of, None) != align(align(as_of, zone), None) and as_of.tzinfo:
        seen = f"The system is in {zone}, but the history has no zone, so --as-of is read on another clock."
        done, mend = "The forecast starts at the wrong hour.", f'Set `timezone = "{zone}"`, and train again.'
    elif not has_reports:
        seen = f"All of the status lies after --as-of {as_of:%Y-%m-%d %H:%M}, so none of it is used."
        done, mend = NO_STOCK, "Give a later --as-of, or `now`."
    else:
        return ()
    return (Finding(id="status-as-of", kind="status", seen=seen, done=done, mend=mend),)
