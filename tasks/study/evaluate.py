from ...forecasting.study import evaluate_study
from ...runtime.run import current_run
from ...runtime.stage import stage
from ...schemas.settings import Params, StudySettings
from ...schemas.tables import Importance, Outcomes, Plain
from ...store.files import Table
from .results import Evaluated


@stage("cross-validate")
def evaluate(table: Table[Plain], question: StudySettings, params: Params) -> Evaluated:
    """Score the model in cross-validation and on the hold-out."""
    run = current_run()
    studied = evaluate_study(run.shelf.read(table), question, params, run.map)
    summary = studied.summary
    if summary.metrics and summary.holdout_metrics:
        run.log(f"cross-validation: {summary.metrics.describe()}", f"hold-out: {summary.holdout_metrics.describe()}")
    else:
        run.log(f"accuracy {summary.cv_accuracy:.3f} in cross-validation, and {summary.accuracy:.3f} on the hold-out")
    outcomes = run.shelf.write("outcomes", studied.outcomes, Outcomes)
    return Evaluated(summary, outcomes, run.shelf.write("importance", studied.importance, Importance))
