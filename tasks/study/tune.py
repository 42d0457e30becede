from ...forecasting.study.analysis import tune_study
from ...runtime.stage import current_task, stage
from ...schemas.settings import StudySettings
from ...schemas.tables import Plain, Trials
from ...store.files import Table
from ...store.results import Tuned


@stage("tune", outputs=("trials",))
def tune(table: Table[Plain], study: StudySettings) -> Tuned:
    """Search the recipe's settings, without the hold-out."""
    task = current_task()
    tuned = tune_study(task.tables.read(table), study, task.map)
    task.log(*tuned.notes)
    return Tuned(tuned.params, task.tables.write("trials", tuned.trials, Trials))
