from ..forecasting.monitoring.history_match import find_mismatch
from ..runtime.stage import current_task, stage
from ..schemas.errors import InputError
from ..sources.stations.identity import rename_counts
from ..store.models import Version
from ..store.results import Ingested


@stage("recognise")
def recognise(champion: Version, history: Ingested, may_start_afresh: bool) -> Version | None:
    """The champion, if these counts are of the system that it learnt. One city never gets another's model."""
    task = current_task()
    known = rename_counts(task.tables.read(champion.model.history.counts), history.station_map)
    reason = find_mismatch(known, task.tables.read(history.counts))
    if reason and not may_start_afresh:
        raise InputError(
            f"This is not the history that the workspace was set up for: {reason}.\n"
            "Give another system its own folder with --workspace, or start afresh here with --force."
        )
    task.log(f"a fresh start, as this is another history: {reason}" if reason else "the history is the champion's")
    return None if reason else champion
