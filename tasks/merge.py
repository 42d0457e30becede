from dataclasses import replace

from ..forecasting.evaluation.folds import cut_before
from ..forecasting.monitoring.history_match import extend_counts, merge_counts
from ..runtime.stage import current_task, stage
from ..schemas.tables import Counts, Stations
from ..schemas.times import align, measure_span
from ..sources.stations.identity import join_stations, rename_counts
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
    counts = merge_counts(rename_counts(known, new.station_map), tables.read(new.counts))
    span = measure_span(counts["datetime"])
    task.log(f"the champion's counts end at {champion.end:%Y-%m-%d %H:%M}, and the newest at {span.end:%Y-%m-%d %H:%M}")
    stations = join_stations(tables.read(kept.stations), tables.read(new.stations), new.station_map)
    new = replace(new, **vars(span), counts=tables.write("counts", counts, Counts), kept_weather=kept.weather)
    return replace(new, stations=tables.write("stations", stations, Stations))
