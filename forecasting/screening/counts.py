"""Run the checks of counts over each new export in turn. To add a check, list it in `CHECKS`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.findings import Doubt, Export
from ...schemas.settings import Period
from ...schemas.times import is_daily
from ..features.table import area_rows
from ..grid import HOURS_A_DAY, build_panel, locate_counts, mark_usable
from ..models.auto.estimator import SYSTEM_DAYS
from .arrivals import check_arrivals
from .batch import Batch, Block, Suspicion
from .counters import check_impossible, check_stuck
from .exports import make_doubt, name_exports
from .holds import ABOUT_ARRIVALS
from .level import check_level
from .network import check_feed, check_network, check_shares
from .shape import check_clock, check_shape

# The smallest parts come first. Each check sees the counts without what the earlier ones hold.
CHECKS = (
    check_stuck,
    check_impossible,
    check_network,
    check_feed,
    check_clock,
    check_shape,
    check_shares,
    check_level,
    check_arrivals,
)
BATCH = timedelta(days=3)  # Shorter exports are judged together.
EVIDENCE = timedelta(days=5)  # Of newer counts, to bear a change out.


def check_counts(
    counts: pd.DataFrame,
    features: pd.DataFrame,
    edges: Sequence[datetime],
    exports: Sequence[Export],
    is_accepted: Callable[[Doubt], bool],
    raised: Mapping[str, datetime | None],
    first_is_edge: bool = True,
) -> tuple[list[Doubt], list[Doubt]]:
    """The doubts about the counts from the first of the `edges` on, and those that later exports have borne out.

    Only what came after a doubt was `raised` can bear it out, so that a person always hears of it first.
    """
    batches = _split_batches(counts, features, edges, first_is_edge)
    doubts, borne_out, held, followed = [], [], [], set()
    for place, batch in enumerate(batches):
        for first in _examine(batch, held):
            if (place, first.kind, first.change) in followed:
                continue
            suspicion, doubt = first, _describe(first, batch, counts, exports)
            for later in range(place + 1, len(batches)) if first.change else ():
                if not (again := _find_again(batches[later], suspicion, held)):
                    break
                suspicion = _extend(first, suspicion.blocks + again.blocks, batch)
                followed.add((later, first.kind, first.change))
            if is_accepted(doubt):
                continue
            since, goes_on = raised.get(doubt.id), suspicion is not first
            if goes_on:
                doubt = _describe(suspicion, batch, counts, exports)
            if since and goes_on and first.may_be_real and doubt.periods[-1].end >= since + EVIDENCE:
                borne_out.append(doubt)
            else:
                doubts.append(doubt)
                held += [suspicion] * suspicion.held
    return doubts, borne_out


def _split_batches(
    counts: pd.DataFrame, features: pd.DataFrame, edges: Sequence[datetime], first_is_edge: bool
) -> list[Batch]:
    """They share their arrays, so one must be copied before anything in it is held."""
    slots = 1 if is_daily(area_rows(features)["datetime"]) else HOURS_A_DAY
    panel = build_panel(counts, slots, SYSTEM_DAYS)
    grid, (cells, places, stations) = panel.grid, locate_counts(counts, slots)
    flagged = ~mark_usable(counts) & (counts["flag"] != CountFlag.PARTIAL).to_numpy()
    set_aside = grid.lay_out(cells[flagged], places[flagged], len(stations), np.ones(flagged.sum())) == 1
    values, set_aside = (array.reshape(-1, len(stations)) for array in (panel.counts, set_aside))
    extras = {
        name: grid.lay_out(cells, places, len(stations), column.to_numpy(np.float32)).reshape(values.shape)
        for name, column in counts.filter(["with_bike", "with_dock", "arrivals"]).items()
    }
    stop, shortest = min(int(cells.max()) + 1 - grid.first_cell, len(values)), BATCH.days * slots
    hours = (np.array(edges, "datetime64[s]") + np.timedelta64(HOURS_A_DAY * 3600 // slots - 1, "s")).astype("<M8[h]")
    steps = (hours.astype(int) // (HOURS_A_DAY // slots) - grid.first_cell).clip(0).tolist()
    starts = [step for step in steps[:1] if step < stop]
    for step in sorted(steps[1:]) if starts else ():
        starts += [step] * (starts[-1] + shortest <= step <= stop - shortest)
    return [
        replace(
            Batch(grid, stations, features, values[:end], set_aside[:end], start, first_is_edge or start > starts[0]),
            **{str(name): array[:end] for name, array in extras.items()},
        )
        for start, end in pairwise([*starts, stop])
    ]


def _examine(batch: Batch, held: Sequence[Suspicion], lenient: bool = False) -> Iterator[Suspicion]:
    """The caller adds to `held` what it does not release, before it asks for the next suspicion."""
    batch, applied = replace(batch, counts=batch.counts.copy(), set_aside=batch.set_aside.copy(), lenient=lenient), 0
    batch.arrivals = None if batch.arrivals is None else batch.arrivals.copy()
    for check in CHECKS:
        for suspicion in held[applied:]:
            for block in suspicion.blocks:
                batch.hold(block, only_arrivals=suspicion.kind in ABOUT_ARRIVALS)
        applied = len(held)
        if np.isfinite(batch.new).any():
            yield from list(check(batch))


def _find_again(later: Batch, suspicion: Suspicion, held: Sequence[Suspicion]) -> Suspicion | None:
    """The same change in a later export, against the counts from before the change."""
    again = [*held, suspicion]
    for other in _examine(later, again, lenient=True):
        if (other.kind, other.change) == (suspicion.kind, suspicion.change):
            return other
        again += [other] * other.held
    return None


def _extend(first: Suspicion, blocks: tuple[Block, ...], batch: Batch) -> Suspicion:
    last = batch.tell_time(max(block.stop for block in blocks) - 1).date()
    return replace(first, blocks=blocks, seen=f"{first.seen}; and so on, up to {last}")


def _describe(suspicion: Suspicion, batch: Batch, counts: pd.DataFrame, exports: Sequence[Export]) -> Doubt:
    def name(places: Sequence[int]) -> tuple[str, ...]:
        return tuple(filter(None, (batch.stations[place] for place in places)))

    periods = tuple(
        Period(start=batch.tell_time(block.start), end=batch.tell_time(block.stop), stations=name(block.stations))
        for block in suspicion.blocks
    )
    seen = f"In {name_exports(exports, periods)}, {suspicion.seen}."
    doubt = make_doubt(suspicion.kind, seen, periods, counts, suspicion.held)
    return doubt.model_copy(update={"gone": name(suspicion.gone), "newcomers": name(suspicion.newcomers)})
