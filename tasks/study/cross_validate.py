from ...forecasting.study.analysis import evaluate_study
from ...runtime.stage import current_task, stage
from ...schemas.settings import Params, StudySettings
from ...schemas.tables import Importance, Outcomes, Plain
from ...store.files import Table
from ...store.results import Evaluated


@stage("cross-validate", outputs=("outcomes", "importance"))
def cross_validate(table: Table[Plain], study: StudySettings, params: Params) -> Evaluated:
    """Score the model in cross-validation and on the hold-out."""
    task = current_task()
    studied = evaluate_study(task.tables.read(table), study, params, task.map)
    summary = studied.summary
    if summary.metrics and summary.holdout_metrics:
        task.log(f"cross-validation: {summary.metrics.describe()}", f"hold-out: {summary.holdout_metrics.describe()}")
    else:
        task.log(f"accuracy {summary.cv_accuracy:.3f} in cross-validation, and {summary.accuracy:.3f} on the hold-out")
    outcomes = task.tables.write("outcomes", studied.outcomes, Outcomes)
    return Evaluated(summary, outcomes, task.tables.write("importance", studied.importance, Importance))
