from dataclasses import replace
from datetime import datetime

from ..forecasting.requests import cut_counts
from ..runtime.stage import current_task, stage
from ..schemas.tables import Counts
from ..schemas.times import measure_span
from ..store.results import Ingested


@stage("cut", only_if=lambda history, origin: origin and origin < history.end)
def cut(history: Ingested, origin: datetime | None) -> Ingested:
    """Set aside the counts that a forecast made at `origin` could not have had. The weather stays."""
    task = current_task()
    counts = task.tables.read(history.counts)
    before = cut_counts(counts, history, origin or history.end)
    task.log(f"{len(counts) - len(before):,} counts from {origin:%Y-%m-%d %H:%M} on are not used, because of --as-of")
    span = measure_span(before["datetime"])
    return replace(history, **vars(span), counts=task.tables.write("counts", before, Counts))
