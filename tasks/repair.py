from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import PeriodSettings
from ..schemas.tables import Counts, Ledger, Weather
from ..store.files import Table
from .shared.repairing import repair_tables
from .shared.results import Repaired


@stage("repair")
def repair(
    counts: Table[Counts], weather: Table[Weather], unreadable: Table[Ledger], periods: PeriodSettings
) -> Repaired:
    """Mend faulty weather, with a ledger, and flag the counts that must not be learnt from."""
    run = current_run()
    repaired, notes = repair_tables(run.shelf, counts, weather, unreadable, periods)
    run.log(*notes)
    return repaired
