from ..forecasting.monitoring.new_data import check_new_counts, flag_suspect
from ..runtime.stage import current_task, stage
from ..schemas.records import DataCheck
from ..schemas.tables import Features, Target
from ..store.estimators import load_estimator
from ..store.files import Table
from ..store.models import Model
from ..store.results import Screened


@stage("screen")
def screen(champion: Model, features: Table[Features], target: Table[Target]) -> Screened:
    """Check the counts that the champion never saw, and flag those that fail."""
    task = current_task()
    estimator, counts = load_estimator(task.tables.workspace.locate(champion.file)), task.tables.read(target)
    check = check_new_counts(estimator, task.tables.read(champion.history.counts), task.tables.read(features), counts)
    task.log(check.reason, level="INFO" if check.sound else "WARNING")
    if not check.sound:
        target = task.tables.write("target", flag_suspect(counts, check), Target)
    return Screened(target, DataCheck(check.sound, check.reason))
