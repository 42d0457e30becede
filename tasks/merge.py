from dataclasses import replace

from ..forecasting.evaluation.folds import cut_before
from ..forecasting.monitoring.history_match import Mismatch, extend_counts, match_history, merge_counts
from ..forecasting.screening.holds import flag_held
from ..runtime.stage import current_task, stage
from ..schemas.errors import InputError
from ..schemas.tables import Counts, Stations
from ..schemas.times import align, measure_span, read_wall_clock
from ..sources.stations.identity import join_stations, rename_counts
from ..store.models import Model, StoredHistory
from ..store.results import Ingested


@stage("merge")
def merge(new: Ingested, champion: Model, recent: StoredHistory | None) -> Ingested:
    """Lay newer counts over the champion's. `recent` fills in what earlier forecasts were given in between."""
    task = current_task()
    tables, learnt, kept = task.tables, champion.history, recent or champion.history
    known, newer = tables.read(learnt.counts), tables.read(new.counts)
    if recent:
        known = extend_counts(known, cut_before(tables.read(recent.counts), align(new.start, recent.zone)))
    match = match_history(rename_counts(flag_held(known, champion.holds), new.station_map), newer, may_continue=True)
    if isinstance(match, Mismatch):
        raise InputError(
            f"This is not the history that the champion learnt from ({', '.join(new.inputs):.100}): {match.reason}.\n"
            "Give another system its own folder with --workspace, or start afresh here with `bikecast train --force`."
        )
    if match.loss and recent:  # Then the files replace nothing that a forecast has had.
        known = extend_counts(known, tables.read(recent.counts))
    counts = merge_counts(rename_counts(known, new.station_map), newer, match.loss)
    span, unseen = measure_span(counts["datetime"]), read_wall_clock(align(learnt.end, new.zone))
    task.log(f"the champion's counts end at {learnt.end:%Y-%m-%d %H:%M}, and the newest at {span.end:%Y-%m-%d %H:%M}")
    stations = join_stations(tables.read(kept.stations), tables.read(new.stations), new.station_map)
    return replace(
        new,
        **vars(span),
        counts=tables.write("counts", counts, Counts),
        stations=tables.write("stations", stations, Stations),
        kept_weather=kept.weather,
        continuation=replace(match, unseen_start=unseen if match.loss else min(match.unseen_start, unseen)),
    )
