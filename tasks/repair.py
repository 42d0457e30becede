from ..forecasting.cleaning.repair import repair_history
from ..runtime.stage import current_task, stage
from ..schemas.settings import PeriodSettings
from ..schemas.tables import Counts, Ledger, Weather
from ..store.files import Table
from ..store.results import Repaired


@stage("repair", outputs=("clean_counts", "clean_weather", "ledger"))
def repair(
    counts: Table[Counts], weather: Table[Weather], unreadable: Table[Ledger], periods: PeriodSettings
) -> Repaired:
    """Mend faulty weather, with a ledger, and flag the counts that must not be learnt from."""
    task = current_task()
    given_counts, given_weather, given_ledger = map(task.tables.read, (counts, weather, unreadable))
    clean = repair_history(given_counts, given_weather, given_ledger, periods)
    task.log(*clean.notes)
    return Repaired(
        task.tables.rewrite("clean_counts", clean.counts, given_counts, counts),
        task.tables.rewrite("clean_weather", clean.weather, given_weather, weather),
        task.tables.rewrite("ledger", clean.ledger, given_ledger, unreadable),
    )
