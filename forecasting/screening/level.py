"""The check of the level: a step at an export's edge that neither the weather nor the calendar explains.

Real demand steps too, when a term ends or spring comes. But it seldom doubles or halves overnight, and a doubled or
filtered export does so exactly at its edge. Steps are logs of the ratio of counted to expected rides.
"""

from collections.abc import Iterator

import numpy as np

from .batch import Batch, Block, Expectation, Suspicion, sum_days

HELD_STEP = 0.5  # A factor of 1.65: a doubling, less three times a steady city's error in a week.
STEADY_STEP, MOST_STEP = 0.47, 0.62  # A less steady city needs the first plus its daily error, up to the second.
NOTED_STEP = 0.26  # A factor of 1.3.
LATER_STEP = 0.6  # Of a step within an export.
EDGE_DAYS = 7  # That show the step. The weeks after them must keep half of it.
FEWEST_DAYS = 3  # One or two days can be a storm, so only a large step counts.
# In standard deviations of an earlier day: of a step to note, of one on fewer days, and of one that needs no leap.
NOTED_SDS, SHORT_SDS, PLAIN_SDS = 3.5, 6, 9
LEAP = 0.3  # From the last day before the edge to the first after it.
FEW_RIDES = 5  # Added to each day, so that a tiny system's chance does not pass for a step.
DORMANT_SHARE = 0.15  # Of the busy days' rides. A system that is so quiet may open its season at any time.
MIN_EVEN_COUNTS = 40  # So many counts are not all even by chance.


def check_level(batch: Batch) -> Iterator[Suspicion]:
    if not batch.follows_on or not (totals := batch.expectation):
        return
    sides = [(slice(batch.start), True), (slice(batch.start, None), False)]
    before, after = (_compare(totals.actual[at], totals.expected[at], batch.slots, back) for at, back in sides)
    if not len(after) or not len(before):
        return
    step = float(np.median(after[:EDGE_DAYS]))
    way, size = np.sign(step), abs(step) * (1 + batch.lenient)
    if way > 0 and _is_dormant(batch):
        return
    sd = 1.48 * np.median(np.abs(before - np.median(before)))
    sudden = batch.lenient or way * (after[0] - before[-1]) >= LEAP * min(1, size / HELD_STEP) or size > PLAIN_SDS * sd
    lasts = way * np.median(after[: 4 * EDGE_DAYS]) > abs(step) / 2
    enough = len(after) >= FEWEST_DAYS or size > max(SHORT_SDS * sd, HELD_STEP)
    doubled = way > 0 and size > NOTED_STEP and _are_all_even(batch.new) and not _are_all_even(batch.take_past(7))
    shown = sudden and lasts and enough
    to_hold = max(HELD_STEP, min(STEADY_STEP + sd, MOST_STEP), sd * NOTED_SDS / 2)
    held = doubled or (shown and size >= to_hold)
    if held or (shown and size >= max(NOTED_STEP, NOTED_SDS * sd)):
        yield _describe(batch, batch.start, step, bool(held))
    elif not batch.lenient:
        yield from _find_later_step(batch, totals, sd)


def _find_later_step(batch: Batch, totals: Expectation, sd: float) -> Iterator[Suspicion]:
    """Within an export it is likelier real, so it is only told. Each day up to the export's end must show it."""
    days = _compare(totals.actual[batch.start :], totals.expected[batch.start :], batch.slots, backwards=True)
    way = np.sign(days[-1]) if len(days) else 0
    lasting = int(np.cumprod(way * days[::-1] > LATER_STEP - LEAP).sum())
    if FEWEST_DAYS + (way < 0) <= lasting < len(days) and (way < 0 or not _is_dormant(batch)):
        step, leap = float(np.median(days[-lasting:])), way * (days[-lasting] - days[-lasting - 1])
        if abs(step) > max(LATER_STEP, SHORT_SDS * sd) and leap > HELD_STEP:
            yield _describe(batch, batch.stop - lasting * batch.slots, step, held=False)


def _describe(batch: Batch, start: int, step: float, held: bool) -> Suspicion:
    amount = f"{np.exp(step):.1f} times" if step > 0 else f"{np.exp(step):.0%} of"
    expected = "those that the weeks before, the weather and the calendar lead to expect"
    seen = f"the counts {batch.name_days(start, batch.stop)} are {amount} {expected}"
    return Suspicion("level", seen, (Block(start, batch.stop),), held, "up" if step > 0 else "down")


def _compare(actual: np.ndarray, expected: np.ndarray, slots: int, backwards: bool) -> np.ndarray:
    """The log ratio of each day that is known."""
    ratios = np.log(
        (sum_days(actual, slots, backwards) + FEW_RIDES) / (sum_days(expected, slots, backwards) + FEW_RIDES)
    )
    return ratios[np.isfinite(ratios)]


def _is_dormant(batch: Batch) -> bool:
    past = batch.counts[: batch.start]
    days = sum_days(np.where(np.isfinite(past).any(axis=1), np.nansum(past, axis=1), np.nan), batch.slots, True)
    days = days[np.isfinite(days)]
    return bool(np.median(days[-EDGE_DAYS:]) < DORMANT_SHARE * np.quantile(days, 0.9))


def _are_all_even(counts: np.ndarray) -> bool:
    """As they are when each ride is in the export twice."""
    rides = counts[counts > 0]
    return len(rides) >= MIN_EVEN_COUNTS and not (rides % 2).any()
