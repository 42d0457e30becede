"""The check of new data as a whole: what is looked at, what stays held, and what is released."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from xxhash import xxh32_hexdigest

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError
from ...schemas.findings import Continuation, Doubt, Export, Screening, ScreenMemory
from ...schemas.settings import Period
from ...schemas.times import end_of, read_wall_clock, wall_clock
from .counts import BATCH, check_counts
from .exports import check_exports
from .holds import count_rides, flag_held, list_shut_stations

WINDOW = timedelta(days=62)  # Older exports set no level. They keep their holds, and are not checked again.
FIRST_WINDOW = timedelta(days=28)  # Of a first history, for faults of single stations.
MOST_REMEMBERED = 100  # Edges and accepted doubts.
SHRUNK, ABOUT_FILES = "shrunk", ("cut_off", "disagreement")


def screen_counts(
    counts: pd.DataFrame,
    features: pd.DataFrame,
    exports: Sequence[Export],
    memory: ScreenMemory,
    continuation: Continuation | None,
    force: bool = False,
    named: Sequence[Period] = (),
) -> tuple[pd.DataFrame, Screening]:
    """Clean Counts with the held ones flagged, and why. Without a `continuation` the history is a first one.

    `force` accepts the doubts if they would keep a model from being promoted. Periods that the settings have
    `named`, as excluded or closed, are in no doubt.
    """
    end = read_wall_clock(end_of(counts["datetime"]))
    accepted, earlier = (
        [doubt for doubt in doubts if count_rides(counts, doubt.periods, doubt.kind) == doubt.rides]
        for doubts in (memory.accepted, memory.doubts)
    )

    def is_accepted(doubt: Doubt) -> bool:
        return any(doubt.id == each.id for each in accepted)

    loss = [doubt for doubt in _describe_loss(continuation, exports, earlier) if not is_accepted(doubt)]
    edges, first_is_edge = _list_edges(counts, end, exports, memory, continuation)
    if continuation and continuation.loss and continuation.whole and loss:  # What is left of it need not be judged.
        edges, exports = [], ()
    doubts = [doubt for doubt in check_exports(exports, counts) if not is_accepted(doubt)]
    # Files are judged anew whenever they are read, and counts from the first edge on.
    settled = [doubt for doubt in earlier if doubt.periods and doubt.periods[0].start < min(edges, default=end)]
    doubts += [doubt for doubt in settled if not (is_accepted(doubt) or _is_read_again(doubt, exports))]
    borne_out, raised = [], {doubt.id: doubt.raised for doubt in earlier}
    if edges:
        sound = flag_held(counts, doubts)
        found, borne_out = check_counts(sound, features, edges, exports, is_accepted, raised, first_is_edge)
        doubts += found
    doubts = [doubt for doubt in doubts if not _is_named(doubt, named)]
    doubts = loss + [_date_doubt(doubt, raised, end) for doubt in {each.id: each for each in doubts}.values()]

    remembered = tuple(sorted({*memory.edges, end})[-MOST_REMEMBERED:])
    borne_out = [doubt.model_copy(update={"raised": raised.get(doubt.id)}) for doubt in borne_out]
    accepted = (*memory.accepted, *borne_out)[-MOST_REMEMBERED:]
    result = _conclude(counts, ScreenMemory(doubts=tuple(doubts), accepted=accepted, edges=remembered), continuation)
    if force and result[1].objection:
        opened = [doubt.id for doubt in doubts if doubt.open]
        return screen_counts(counts, features, exports, result[1].memory.accept(opened), continuation, force, named)
    return result


def _conclude(
    counts: pd.DataFrame, memory: ScreenMemory, continuation: Continuation | None
) -> tuple[pd.DataFrame, Screening]:
    flagged = flag_held(counts, memory.doubts)
    screening = Screening(memory, list_shut_stations(flagged, memory.doubts, memory.accepted))
    opened = [doubt for doubt in memory.doubts if doubt.open]
    if any(doubt.kind == SHRUNK for doubt in opened):
        return flagged, replace(screening, objection="the history has shrunk")
    if not any(doubt.held for doubt in opened):
        return flagged, screening
    rows = flag_held(counts, opened)
    if continuation:
        rows = rows[wall_clock(rows["datetime"]) >= continuation.unseen_start]
    if not np.mean(rows["flag"].to_numpy() == CountFlag.SUSPECT.value if len(rows) else 0) > 0.5:
        return flagged, screening
    if not continuation and any(doubt.kind == "cut_off" for doubt in opened):
        raise InputError(f"{next(doubt.seen for doubt in opened if doubt.kind == 'cut_off')} Copy it again.")
    return flagged, replace(screening, objection="most of the new counts are held back" if continuation else None)


def _is_named(doubt: Doubt, named: Sequence[Period]) -> bool:
    def covers(outer: Period, inner: Period, station: str | None) -> bool:
        return (
            outer.start <= inner.start and inner.end <= outer.end and (not outer.stations or station in outer.stations)
        )

    cells = [(period, station) for period in doubt.periods for station in period.stations or [None]]
    return all(any(covers(each, *cell) for each in named) for cell in cells)


def _is_read_again(doubt: Doubt, exports: Sequence[Export]) -> bool:
    return doubt.kind in ABOUT_FILES and any(each.start <= doubt.periods[0].start < each.end for each in exports)


def _describe_loss(continuation: Continuation | None, exports: Sequence[Export], earlier: list[Doubt]) -> list[Doubt]:
    if continuation and continuation.loss:
        newest = max(exports, key=lambda export: export.end).name if exports else "the files"
        seen = f"The history, which ends with {newest}, has shrunk: {continuation.loss}."
        return [Doubt(id=f"{SHRUNK}-{xxh32_hexdigest(continuation.loss.encode())[:4]}", kind=SHRUNK, seen=seen)]
    return [doubt for doubt in earlier if doubt.kind == SHRUNK and continuation and not continuation.whole]


def _list_edges(
    counts: pd.DataFrame,
    end: datetime,
    exports: Sequence[Export],
    memory: ScreenMemory,
    continuation: Continuation | None,
) -> tuple[list[datetime], bool]:
    """The starts of the exports to check, and whether the first is really one."""
    seams = sorted({*memory.edges, *(export.end for export in exports)})
    if not continuation:
        first = read_wall_clock(counts["datetime"].iloc[0])
        seams = [seam for seam in seams if max(end - WINDOW, first + (end - first) / 2) <= seam <= end - BATCH][-1:]
        start = max(end - FIRST_WINDOW, first + (end - first) / 2)
        return (seams, True) if seams and seams[0] < start + BATCH else ([start, *seams], False)
    if continuation.unseen_start >= end:
        return [], True
    # An open doubt is judged again, since a later export may bear it out. That starts at its own export's edge.
    start = continuation.unseen_start
    for period in (period for doubt in memory.doubts if doubt.open for period in doubt.periods[:1]):
        if end - WINDOW <= period.start < start:
            start = max((seam for seam in seams if seam <= period.start), default=period.start)
    edges = [start, *(seam for seam in seams if start < seam < end)]
    return [edge for edge in edges[:-1] if edge >= end - WINDOW] + edges[-1:], True


def _date_doubt(doubt: Doubt, earlier: Mapping[str, datetime | None], end: datetime) -> Doubt:
    """A doubt is open from when it is first seen until some days of newer counts have passed the check."""
    raised, last = earlier.get(doubt.id, end), max(period.end for period in doubt.periods)
    return doubt.model_copy(update={"raised": raised, "open": raised is not None and end < max(raised, last) + BATCH})
