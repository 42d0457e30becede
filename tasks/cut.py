from dataclasses import replace
from datetime import datetime

from ..forecasting.folds import cut_before
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.errors import InputError
from ..schemas.tables import Counts
from ..schemas.times import align
from .shared.reading import measure_span
from .shared.results import Ingested


@stage("cut")
def cut(history: Ingested, origin: datetime) -> Ingested:
    """Set aside the counts that a forecast made at `origin` could not have had. The weather stays."""
    run = current_run()
    counts = run.shelf.read(history.counts)
    before = cut_before(counts, align(origin, history.zone))
    if before["datetime"].nunique() < 2:
        raise InputError(
            f"--as-of {origin:%Y-%m-%d %H:%M} leaves nothing to learn from: the history starts on "
            f"{history.start:%Y-%m-%d %H:%M}."
        )
    run.log(f"{len(counts) - len(before):,} counts from {origin:%Y-%m-%d %H:%M} on are not used, because of --as-of")
    return replace(history, counts=run.shelf.write("counts", before, Counts), **measure_span(before))
