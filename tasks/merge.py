from dataclasses import replace

from ..forecasting.evaluation.folds import cut_before
from ..forecasting.monitoring.history_match import extend_counts, merge_counts
from ..runtime.stage import current_task, stage
from ..schemas.tables import Counts, Stations
from ..schemas.times import align, measure_span
from ..sources.counts.per_file import join_stations
from ..store.models import StoredHistory
from ..store.results import Ingested


@stage("merge")
def merge(new: Ingested, champion: StoredHistory, recent: StoredHistory | None) -> Ingested:
    """Lay newer counts over the champion's. `recent` fills in what earlier forecasts were given in between."""
    task = current_task()
    tables, kept = task.tables, recent or champion
    known = tables.read(champion.counts)
    if recent:
        known = extend_counts(known, cut_before(tables.read(recent.counts), align(new.start, recent.zone)))
    counts = merge_counts(known, tables.read(new.counts))
    span = measure_span(counts["datetime"])
    task.log(f"the champion's counts end at {champion.end:%Y-%m-%d %H:%M}, and the newest at {span.end:%Y-%m-%d %H:%M}")
    stations = tables.write(
        "stations", join_stations([tables.read(kept.stations), tables.read(new.stations)]), Stations
    )
    return replace(
        new, **vars(span), counts=tables.write("counts", counts, Counts), stations=stations, kept_weather=kept.weather
    )
