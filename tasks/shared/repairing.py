"""The work of `repair`."""

from ...forecasting.outages import flag_outages
from ...forecasting.periods import flag_periods
from ...schemas.columns import WEATHER, CountFlag
from ...schemas.settings import PeriodSettings
from ...schemas.tables import Counts, Ledger, Weather
from ...store.files import Table
from ...store.shelf import Shelf
from .results import Repaired


def repair_tables(
    shelf: Shelf, counts: Table[Counts], weather: Table[Weather], unreadable: Table[Ledger], periods: PeriodSettings
) -> tuple[Repaired, tuple[str, ...]]:
    clean_weather, ledger, notes = _repair_weather(shelf, weather, unreadable)
    given = shelf.read(counts)
    flagged, outages = flag_outages(flag_periods(given, periods))
    sizes = flagged["flag"].value_counts().drop(CountFlag.NONE.value, errors="ignore")
    reasons = ", ".join(f"{size:,} {flag}" for flag, size in sizes.items() if size)
    notes += (*outages, f"counts that are kept, but not learnt from: {reasons or 'none'}")
    clean_counts = counts if flagged["flag"].equals(given["flag"]) else shelf.write("clean_counts", flagged, Counts)
    return Repaired(clean_counts, clean_weather, ledger), notes


def _repair_weather(
    shelf: Shelf, weather: Table[Weather], unreadable: Table[Ledger]
) -> tuple[Table[Weather], Table[Ledger], tuple[str, ...]]:
    readings = shelf.read(weather)
    if not readings.columns.isin(WEATHER).any():
        return weather, unreadable, ("there is no weather to repair",)
    from ...forecasting.repair import repair_weather  # It loads scikit-learn, a second that checking trips can spare.

    mended = repair_weather(readings, shelf.read(unreadable))
    stored = shelf.write("clean_weather", mended.weather, Weather), shelf.write("ledger", mended.ledger, Ledger)
    return *stored, (*mended.notes, f"weather cells changed: {len(mended.ledger):,}")
