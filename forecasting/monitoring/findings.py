"""The findings of a training and of a forecast: what was seen, what was done, and the mend."""

from collections.abc import Collection, Sequence
from datetime import datetime

from ...schemas.columns import ForecastFlag
from ...schemas.findings import Doubt, Finding, describe_staleness
from ...schemas.records import Span
from ...schemas.settings import Event, PeriodSettings
from ...schemas.times import DAY, align

HELD = "These counts are held back: no model learns from them, and the forecast is made from the rest."
MENDS = {  # By the kind of doubt.
    "stuck": "Mend the counter and the export, or list these hours under `exclude`.",
    "impossible": "Mend the export, or list these hours under `exclude`.",
    "vanished": "Export it again with all stations, or list them under `closures`.",
    "appeared": "Take out what belongs to another system.",
    "renumbered": "Give the old ids in the column `replaces` of `stations`.",
    "dead_feed": "Mend the feed, cut off zeros that only pad the export, or list these days under `closures`.",
    "clock": "Export it again in the system's time zone.",
    "shape": "Export it again, or list these days under `exclude`.",
    "shares": "Look whether columns or ids have slipped, and export it again.",
    "level": "Look for a filter that was left on, a copy that broke off, or rows that are in it twice.",
    "arrivals": "Look whether the times or stations at which rides end are wrong or missing, and export it again.",
    "no_arrivals": "Export it again with the arrivals, or with the time and station at which each ride ends.",
    "cut_off": "Copy it again.",
    "disagreement": "Take the wrong file away.",
    "shrunk": "Give all the files that the champion learnt from, and train without an earlier --as-of if you gave one.",
}
OTHERWISE_DONE = {
    "arrivals": "These arrivals are held back: no model learns from them. The departures are learnt from.",
    "no_arrivals": "Arrivals are forecast from the earlier ones for a week, and then no more.",
    "dead_feed": "No model learns from these zeros. For 14 days the system is forecast as open, and then as shut.",
    "level": "The step may be real, so the forecast follows it.",
    "disagreement": "The first is used, as it ends later.",
    "shrunk": "The champion stays, and forecasts from the counts that it has.",
}


def describe_doubts(doubts: Sequence[Doubt]) -> tuple[Finding, ...]:
    return tuple(_describe_doubt(doubt) for doubt in doubts if doubt.open)


def list_findings(
    history: Span, origin: datetime, expected_delay_days: float, alarm: str | None
) -> tuple[Finding, ...]:
    """A finding each for an `alarm` on live errors, and for counts that are too old."""
    findings = []
    if alarm:
        mend = "Name a strike or a closure in the settings, or go back to an earlier model with `bikecast rollback`."
        done = "The forecast follows the newest counts."
        findings.append(Finding(id="live_error", kind="live_error", seen=alarm, done=done, mend=mend))
    delay_days = (align(origin, history.zone) - align(history.end, history.zone)) / DAY
    if delay_days > expected_delay_days:
        findings.append(describe_staleness(history.end, delay_days, expected_delay_days))
    return tuple(findings)


def describe_past_future(name: str) -> Finding:
    return Finding(
        id="past_future",
        kind="past_future",
        seen=f"The hours of the future file {name} are over, or have their counts already.",
        done="The coming hours are forecast instead, on typical weather.",
        mend="Give a file with the coming weather.",
    )


def describe_unknown_stations(
    periods: PeriodSettings, stations: Collection[str], start: datetime
) -> tuple[Finding, ...]:
    """For the events and closures that are not over by the forecast's `start`, and so would be missed."""
    coming = [period for period in periods.events + periods.closures if period.end > start.replace(tzinfo=None)]
    named = [
        f"{f'the event {period.name}' if isinstance(period, Event) else 'the closure'} from {period.start:%Y-%m-%d} "
        f"names {', '.join(unknown):.200}"
        for period in coming
        if (unknown := sorted(set(period.stations).difference(stations)))
    ]
    seen = f"The counts lack stations that the settings name: {'; '.join(named)}."
    done, mend = "The forecast does not allow for them.", "Write each id as the forecast's column `station` has it."
    return (Finding(id="unknown_station", kind="unknown_station", seen=seen, done=done, mend=mend),) * bool(named)


def _describe_doubt(doubt: Doubt) -> Finding:
    everywhere = not all(period.stations for period in doubt.periods)
    return Finding(
        id=doubt.id,
        kind=doubt.kind,
        seen=doubt.seen,
        done=HELD if doubt.held and doubt.kind != "arrivals" else OTHERWISE_DONE[doubt.kind],
        mend=f"{MENDS[doubt.kind]} If it is right as it is, run `bikecast accept {doubt.id}`.",
        flag=ForecastFlag.SUSPECT_DATA if doubt.held else None,
        stations=() if everywhere else tuple(sorted({name for period in doubt.periods for name in period.stations})),
    )
