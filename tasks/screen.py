from ..forecasting.screening.screen import screen_counts
from ..runtime.stage import current_task, stage
from ..schemas.findings import Continuation, Export, ScreenMemory
from ..schemas.settings import PeriodSettings
from ..schemas.tables import Counts, Features
from ..store.files import Table
from ..store.results import Screened


@stage("screen", outputs=("clean_counts",))
def screen(
    counts: Table[Counts],
    features: Table[Features],
    exports: tuple[Export, ...],
    memory: ScreenMemory,
    continuation: Continuation | None,
    force: bool,
    periods: PeriodSettings,
) -> Screened:
    """Check the counts that the champion never saw, and flag those that are held back."""
    task = current_task()
    given = task.tables.read(counts)
    flagged, screening = screen_counts(
        given, task.tables.read(features), exports, memory, continuation, force, periods.exclude + periods.closures
    )
    for doubt in screening.memory.accepted:
        if doubt not in memory.accepted:
            task.log(f"{doubt.id} is released: a later export bears it out, or --force")
    for doubt in screening.memory.doubts:
        task.log(f"{doubt.id} is {'held' if doubt.held else 'noted'}{'' if doubt.open else ', and needs nobody now'}")
    if not screening.memory.doubts:
        task.log("the new counts continue the history")
    return Screened(task.tables.rewrite("clean_counts", flagged, given, counts), screening)
