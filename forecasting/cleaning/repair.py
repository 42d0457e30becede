"""The `repair` stage: mend the weather, and flag the counts that must not be learnt from."""

from dataclasses import dataclass

import pandas as pd

from ...schemas.columns import WEATHER, CountFlag
from ...schemas.settings import PeriodSettings
from .outages import flag_outages
from .periods import flag_periods


@dataclass(frozen=True)
class CleanHistory:
    counts: pd.DataFrame  # Counts
    weather: pd.DataFrame  # Weather
    ledger: pd.DataFrame  # Ledger
    notes: tuple[str, ...]


def repair_history(
    counts: pd.DataFrame, weather: pd.DataFrame, unreadable: pd.DataFrame, periods: PeriodSettings
) -> CleanHistory:
    ledger, notes = unreadable, ("there is no weather to repair",)
    if weather.columns.isin(WEATHER).any():
        from .weather import repair_weather  # It loads scikit-learn, a second that checking trips can spare.

        mended = repair_weather(weather, unreadable)
        weather, ledger = mended.weather, mended.ledger
        notes = (*mended.notes, f"weather cells changed: {len(ledger):,}")
    named = {station for period in periods.exclude + periods.closures + periods.events for station in period.stations}
    if unknown := sorted(named.difference(counts["station"].cat.categories if "station" in counts else ())):
        notes += (f"`exclude`, `closures` or `events` name stations that these counts lack: {', '.join(unknown):.200}",)
    flagged, outages = flag_outages(flag_periods(counts, periods))
    sizes = flagged["flag"].value_counts().drop(CountFlag.NONE.value, errors="ignore")
    reasons = ", ".join(f"{size:,} {flag}" for flag, size in sizes.items() if size)
    notes += (*outages, f"counts that are kept, but not learnt from: {reasons or 'none'}")
    return CleanHistory(counts if flagged["flag"].equals(counts["flag"]) else flagged, weather, ledger, notes)
