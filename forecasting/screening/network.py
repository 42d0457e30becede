"""Checks of the stations as a group: several that vanish, appear or swap counts, and a feed without a ride."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..grid import EMPTY_SHARE
from .batch import Batch, Block, Suspicion, fold_days, sum_days

USUAL_DAYS = 14  # Before the batch, for each station's share.
MIN_EXPECTED_RIDES = 15  # In a station's silence. With fewer, it may be chance.
MIN_SILENT_DAYS = 2  # Unless the whole batch is shorter.
VANISHED_SHARE = 0.1  # Of the rides. Single stations close all the time, and are forecast as closed by themselves.
APPEARED_SHARE = 0.25  # Systems grow by a few stations at a time.
STOCKED_SHARE = 0.75  # Of a step. A station that had a bike for so long lost few rides in it.
MOVED_SHARES, MOVED_TIMES_USUAL = 0.35, 4  # The middle station's change of share: its log, and against earlier weeks'.


def check_network(batch: Batch) -> Iterator[Suspicion]:
    """Stations that vanish and others that appear are most likely the same ones, and are held together."""
    if len(batch.stations) == 1 or not batch.follows_on or not np.nansum(batch.new):
        return
    (gone, since, lost), (newcomers, gained) = _find_vanished(batch), _find_appeared(batch)
    vanished = len(gone) > 1 and lost >= VANISHED_SHARE / (1 + batch.lenient)
    appeared = len(newcomers) > 1 and gained >= (VANISHED_SHARE if vanished else APPEARED_SHARE) / (1 + batch.lenient)
    gone, newcomers = gone * vanished, newcomers * appeared
    clauses, blocks = [], []
    if vanished:
        days = batch.name_days(int(since[gone].min()), batch.stop)
        clauses.append(f"{batch.name_stations(gone)}, with {lost:.0%} of the rides, have none {days}")
        starts = pd.Series(gone).groupby(since[gone])
        blocks += [Block(int(since[each.iloc[0]]), batch.stop, tuple(each.tolist())) for _, each in starts]
    if appeared:
        clauses.append(f"{batch.name_stations(newcomers)} are new, and have {gained:.0%} of the rides")
        blocks.append(Block(batch.start, batch.stop, tuple(newcomers)))
    if blocks:
        kind = "renumbered" if vanished and appeared else "vanished" if vanished else "appeared"
        seen = ", while ".join(clauses)
        yield Suspicion(kind, seen, tuple(blocks), change=kind, gone=tuple(gone), newcomers=tuple(newcomers))


def check_shares(batch: Batch) -> Iterator[Suspicion]:
    """Where columns have slipped, the total is right, and most stations have the share of another."""
    week = 7 * batch.slots
    size = min(len(batch.new), week)
    if (
        len(batch.stations) < 3
        or not batch.follows_on
        or size < MIN_SILENT_DAYS * batch.slots
        or batch.start < 3 * week
    ):
        return
    # The same hours of the latest weeks that have counts, since leisure routes and commuters' peak on other days.
    starts = [start for start in range(batch.start, -1, -week)[:6] if np.nansum(batch.counts[start : start + size])][:3]
    if len(starts) < 3 or starts[0] != batch.start:
        return
    new, last, before = (slice(start, start + size) for start in starts)
    moved, usual = min(_measure_swing(batch, new, each) for each in (last, before)), _measure_swing(batch, last, before)
    if moved * (1 + batch.lenient) > np.maximum(MOVED_SHARES, MOVED_TIMES_USUAL * usual):
        seen = (
            f"most stations' share of the rides {batch.name_days(batch.start, batch.stop)} is far from their usual one"
        )
        yield Suspicion("shares", seen, (Block(batch.start, batch.stop),), change="moved")


def check_feed(batch: Batch) -> Iterator[Suspicion]:
    """No model learns from such zeros, so there is nothing to hold. But none can know if the system is open."""
    total = np.where(np.isfinite(batch.counts).any(axis=1), np.nansum(batch.counts, axis=1), np.nan)
    if not batch.follows_on or not len(riding := np.flatnonzero(total > 0)):
        return
    start = int(riding[-1]) + 1
    before = sum_days(total[max(0, start - USUAL_DAYS * batch.slots) : start], batch.slots, backwards=True)
    silent = (total[start:] == 0).sum() >= MIN_SILENT_DAYS * batch.slots and start >= batch.start - batch.slots
    if silent and pd.Series(before).median() >= 4 * MIN_EXPECTED_RIDES:
        seen = f"there is no ride at all {batch.name_days(start, batch.stop)}"
        yield Suspicion("dead_feed", seen, (Block(max(start, batch.start), batch.stop),), held=False)


def _find_vanished(batch: Batch) -> tuple[list[int], np.ndarray, float]:
    """The stations that rode until the batch and are silent at its end, from which step each is, and their share."""
    past, new = batch.take_past(USUAL_DAYS), np.nan_to_num(batch.new)
    rides = np.nansum(past, axis=0) / np.maximum(np.isfinite(past).sum(axis=0), 1)
    last_days = np.nansum(fold_days(past[np.nansum(past, axis=1) > 0], batch.slots, backwards=True)[-3:], axis=(0, 1))
    shares = rides * (last_days > 0) / max(rides.sum(), 1e-9)
    by_step, riding = new.sum(axis=1), new > 0
    end = np.flatnonzero(by_step)[-1] + 1  # What follows is a dead feed.
    since = np.where(riding.any(axis=0), len(new) - riding[::-1].argmax(axis=0), 0)
    # Closures that the settings name are no surprise. If all stations are new, the old level stands in for theirs.
    level = np.maximum(by_step, rides.sum() * (not riding[:, shares > 0].any()))
    silent = (np.arange(len(new))[:, None] >= since) & ~batch.set_aside[batch.start :]
    silent &= batch.find_exposure(slice(batch.start, None)) >= EMPTY_SHARE
    long = silent[:end].sum(axis=0) >= min(MIN_SILENT_DAYS * batch.slots, end)
    gone = np.flatnonzero(long & (shares * (level @ silent) >= MIN_EXPECTED_RIDES))
    return gone.tolist(), batch.start + since, float(shares[gone].sum())


def _find_appeared(batch: Batch) -> tuple[list[int], float]:
    """The stations that never had a ride before, and their share of the batch."""
    rides = np.nansum(batch.new, axis=0)
    newcomers = np.flatnonzero((rides > 0) & ~(batch.counts[: batch.start] > 0).any(axis=0))
    return newcomers.tolist(), float(rides[newcomers].sum() / rides.sum())


def _measure_swing(batch: Batch, one: slice, other: slice) -> float:
    """How far the middle station's share differs between two spells, on the log scale, while it had bikes in both."""
    both = np.isfinite(batch.counts[one] + batch.counts[other])
    both &= np.minimum(batch.find_exposure(one), batch.find_exposure(other)) >= STOCKED_SHARE
    ours, theirs = (np.where(both, batch.counts[each], 0).sum(axis=0) for each in (one, other))
    busy = (ours > 0) & (theirs > 0) & (ours + theirs >= 4 * MIN_EXPECTED_RIDES)
    ratios = np.log(ours[busy] / theirs[busy])
    return float(np.median(np.abs(ratios - np.median(ratios)))) if len(ratios) >= 3 else np.nan
