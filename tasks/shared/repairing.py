"""The work of `repair`."""

from ...forecasting.outages import describe_stations, flag_outages
from ...forecasting.periods import flag_periods
from ...forecasting.repair import repair_weather
from ...schemas.columns import CountFlag
from ...schemas.settings import PeriodSettings
from ...schemas.tables import Counts, Ledger, Weather
from ...store.files import Table
from ...store.shelf import Shelf
from .results import Repaired


def repair_tables(
    shelf: Shelf, counts: Table[Counts], weather: Table[Weather], unreadable: Table[Ledger], periods: PeriodSettings
) -> tuple[Repaired, tuple[str, ...]]:
    mended = repair_weather(shelf.read(weather), shelf.read(unreadable))
    given = shelf.read(counts)
    flagged = flag_outages(flag_periods(given, periods))
    notes = [*mended.notes, *describe_stations(flagged)]
    sizes = flagged["flag"].value_counts().drop(CountFlag.NONE.value, errors="ignore")
    if sizes.any():
        reasons = ", ".join(f"{size:,} {flag}" for flag, size in sizes.items() if size)
        notes.append(f"counts that are kept, but not learnt from: {reasons}")
    notes.append(f"weather cells changed: {len(mended.ledger):,}; counts changed: none")
    repaired = Repaired(
        counts if flagged["flag"].equals(given["flag"]) else shelf.write("clean_counts", flagged, Counts),
        shelf.write("clean_weather", mended.weather, Weather),
        shelf.write("ledger", mended.ledger, Ledger),
    )
    return repaired, tuple(notes)
