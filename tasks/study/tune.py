from ...forecasting.study import tune_study
from ...runtime.run import current_run
from ...runtime.stage import stage
from ...schemas.settings import StudySettings
from ...schemas.tables import Plain, Trials
from ...store.files import Table
from ..shared.results import Tuned


@stage("tune")
def tune(table: Table[Plain], question: StudySettings) -> Tuned:
    """Search the recipe's settings, without the hold-out."""
    run = current_run()
    tuned = tune_study(run.shelf.read(table), question, run.map)
    run.log(*tuned.notes)
    return Tuned(tuned.params, run.shelf.write("trials", tuned.trials, Trials))
