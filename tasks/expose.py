from dataclasses import replace

from ..forecasting.expose import expose_counts
from ..runtime.stage import current_task, stage
from ..store.results import Ingested


@stage("expose", only_if=lambda history: history.availability)
def expose(history: Ingested) -> Ingested:
    """Put on the counts the share of each step in which the station had a bike, and a free dock."""
    assert history.availability
    task = current_task()
    given = task.tables.read(history.counts)
    exposed = expose_counts(given, task.tables.read(history.availability))
    task.log(*exposed.notes)
    counts = task.tables.rewrite("counts", exposed.counts, given, history.counts)
    return replace(history, counts=counts, findings=history.findings + exposed.findings)
