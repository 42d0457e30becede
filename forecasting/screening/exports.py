"""Doubts that the files themselves give, and which file a doubt is about."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import pandas as pd
from xxhash import xxh32_hexdigest

from ...schemas.findings import Doubt, Export
from ...schemas.settings import Period
from .holds import count_rides

MOST_NAMES = 2


def check_exports(exports: Sequence[Export], counts: pd.DataFrame) -> Iterator[Doubt]:
    for export in exports:
        if export.cut_off:
            # Rows in the order of time are whole up to the last day. In any other order, each hour may lack some.
            start = max(export.start, export.end - timedelta(days=1)) if export.in_order else export.start
            seen = f"{export.name} ends in the middle of a row, so it was not copied whole."
            yield make_doubt("cut_off", seen, (Period(start=start, end=export.end),), counts, held=True)
        if export.overrules:
            seen = f"{export.name} and {export.overrules} have very different counts for the same times."
            yield make_doubt("disagreement", seen, (Period(start=export.start, end=export.end),), counts, held=False)


def make_doubt(kind: str, seen: str, periods: tuple[Period, ...], counts: pd.DataFrame, held: bool) -> Doubt:
    """Its id stays the same while the fault goes on into newer counts."""
    first = min(periods, key=lambda period: period.start)
    where = f"-{xxh32_hexdigest(' '.join(first.stations).encode())[:4]}" if first.stations else ""
    name = f"{kind}-{first.start:%Y-%m-%d}{where}"
    return Doubt(id=name, kind=kind, seen=seen, periods=periods, held=held, rides=count_rides(counts, periods, kind))


def name_exports(exports: Sequence[Export], periods: Sequence[Period]) -> str:
    """Those that give most of the periods. Of two that give as much, the one that ends later has won."""
    start, end = min(period.start for period in periods), max(period.end for period in periods)
    shared = {each: min(each.end, end) - max(each.start, start) for each in exports}
    stations = {station for period in periods for station in period.stations}
    giving = [each for each in exports if shared[each] > max(shared.values()) / 4 >= timedelta(0)]
    giving = [each for each in giving if any(name in each.name for name in stations)][:1] * (len(giving) > 2) or giving
    names = [each.name for each in sorted(giving, key=lambda each: (shared[each], each.end), reverse=True)]
    more = f" and {len(names) - MOST_NAMES:,} more" * (len(names) > MOST_NAMES)
    return ", ".join(names[:MOST_NAMES]) + more or "the history"
