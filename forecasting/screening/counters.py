"""Checks of single stations: a value that is stuck, and a count that the station could not produce."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .batch import Batch, Block, Suspicion, fold_days, sum_days

PAST_DAYS = 392  # A year and four weeks hold a station's busiest season and its yearly festival.
# A run of one value is stuck from so many steps on, if the value is at least so large. Small counts repeat by chance.
STUCK_HOURS, STUCK_DAYS = ((24, 3), (12, 10), (6, 100), (4, 1000)), ((7, 20), (4, 200))
STUCK_SAMPLE_DAYS = 56  # In which the station must not have had a run of half that length.
RECORD_FACTOR, SPARE_RIDES = 5, 200  # Times the station's record, and the rides on top of that.
# A parade brings a quiet counter more for an hour or two, though not more than the busiest station has ever had.
PARADE_FACTOR, PARADE_STEPS = 20, 2
MOST_SINGLE_FINDINGS = 3  # More stations than this have one cause, and make one finding.
LASTING_DAYS = 3  # On so many days, such counts may be the station's new level.


def check_stuck(batch: Batch) -> Iterator[Suspicion]:
    limits = STUCK_HOURS if batch.slots > 1 else STUCK_DAYS
    first = max(0, batch.start - STUCK_SAMPLE_DAYS * batch.slots)
    counts, found = batch.counts[first:], {}
    repeats = (counts[1:] == counts[:-1]) & (counts[1:] >= limits[0][1])
    for station in np.flatnonzero(repeats[max(batch.start - first - 1, 0) :].sum(axis=0) >= 1):
        starts, stops = np.flatnonzero(np.diff(repeats[:, station], prepend=False, append=False)).reshape(-1, 2).T
        lengths, values, new = stops - starts + 1, counts[starts, station], stops + first >= batch.start
        long = np.any([(lengths >= steps) & (values >= value) for steps, value in limits], axis=0)
        usual = lengths[~new & (values >= values[long & new].min(initial=np.inf) / 2)].max(initial=0)
        # A series that has never varied is made up, and not stuck.
        for start, stop in np.c_[starts, stops + 1][long & new & (lengths > 2 * usual) & (starts > 0)] + first:
            found.setdefault(station, []).append(Block(int(start), int(stop), (int(station),)))
    for stations, blocks in _group(found):
        value, days = batch.counts[blocks[0].start, blocks[0].stations[0]], _name_days(batch, blocks)
        yield Suspicion("stuck", f"the count of {batch.name_stations(stations)} stands at {value:,.0f} {days}", blocks)


def check_impossible(batch: Batch) -> Iterator[Suspicion]:
    past = batch.take_past(PAST_DAYS)
    records = np.fmax.reduce(past, axis=0, initial=0)
    known_days = fold_days(np.isfinite(past), batch.slots, backwards=True).any(axis=1).sum(axis=0)
    if known_days.max() < 7:
        return
    records = np.where((known_days >= 7) & (records > 0), records, records.max())  # A new station may be the busiest.
    limits = RECORD_FACTOR * records * _measure_growth(batch) + SPARE_RIDES
    found = {}
    for station in np.flatnonzero((batch.new > limits).any(axis=0)):
        steps = batch.start + np.flatnonzero(batch.new[:, station] > limits[station])
        # The hours between two such counts are of the same fault.
        runs = np.split(steps, np.flatnonzero(np.diff(steps) > batch.slots) + 1)
        parade = min(PARADE_FACTOR * records[station] + SPARE_RIDES, records.max())
        for run in runs:
            if len(run) > PARADE_STEPS or batch.counts[run, station].max() > parade:
                found.setdefault(station, []).append(Block(int(run[0]), int(run[-1]) + 1, (int(station),)))
    for stations, blocks in _group(found):
        highest, record = np.nanmax(batch.new[:, stations]), records[stations].max()
        seen = f"{batch.name_stations(stations)} reads up to {highest:,.0f} {_name_days(batch, blocks)}"
        lasting = len({step // batch.slots for block in blocks for step in range(block.start, block.stop)})
        change = batch.stations[stations[0]] + " up" if lasting >= LASTING_DAYS else None
        yield Suspicion("impossible", f"{seen}, where its record is {record:,.0f}", blocks, change=change)


def _measure_growth(batch: Batch) -> float:
    """How much busier most stations are than in their busiest days, which is a matter for the check of the level."""
    new = pd.DataFrame(sum_days(batch.new, batch.slots))
    past = pd.DataFrame(sum_days(batch.take_past(PAST_DAYS), batch.slots, backwards=True)).max()
    if len(batch.stations) == 1 and len(new) < 5:  # The fault may be on most of so few days.
        return 1
    return float(np.fmax((new.median() / (past + 1)).quantile(0.5, interpolation="lower"), 1))


def _group(found: dict[int, list[Block]]) -> Iterator[tuple[list[int], tuple[Block, ...]]]:
    for stations in [[*found]] if len(found) > MOST_SINGLE_FINDINGS else ([station] for station in found):
        yield stations, tuple(block for station in stations for block in found[station])


def _name_days(batch: Batch, blocks: tuple[Block, ...]) -> str:
    return batch.name_days(min(block.start for block in blocks), max(block.stop for block in blocks))
