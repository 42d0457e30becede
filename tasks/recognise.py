from ..forecasting.monitoring.history_match import Mismatch, match_history
from ..forecasting.screening.holds import flag_held
from ..runtime.stage import current_task, stage
from ..schemas.errors import InputError
from ..sources.stations.identity import rename_counts
from ..store.models import Model
from ..store.results import Ingested, Recognised


@stage("recognise")
def recognise(champion: Model, history: Ingested, force: bool, has_settings_file: bool) -> Recognised:
    """Whether these counts are of the system that the champion learnt. One city never gets another's model.

    A new start takes `force`, or a history that shares nothing with the champion's in a folder that no settings file
    ties to one system.
    """
    task = current_task()
    known = rename_counts(flag_held(task.tables.read(champion.history.counts), champion.holds), history.station_map)
    match = match_history(known, task.tables.read(history.counts))
    if not isinstance(match, Mismatch):
        task.log("the history is the champion's")
        return Recognised(match)
    if not force and (has_settings_file or not match.unrelated):
        raise InputError(
            f"This is not the history that the workspace was set up for ({', '.join(history.inputs):.100}): "
            f"{match.reason}.\n"
            "If it is a spoilt export, export it again. Give another system its own folder with --workspace, or start "
            "afresh here with --force."
        )
    task.warn(new_start := f"a new start, as this is another history: {match.reason}")
    return Recognised(new_start=new_start)
