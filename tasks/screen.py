from ..forecasting.kinship import find_unseen_start
from ..forecasting.soundness import check_shape, flag_suspect
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.tables import Counts, Features, Target
from ..store.estimators import load_estimator
from ..store.files import Stored, Table
from .shared.results import Screened


@stage("screen")
def screen(champion: Stored, known: Table[Counts], features: Table[Features], target: Table[Target]) -> Screened:
    """Check the counts that the champion never saw against the daily shape that it expects."""
    run = current_run()
    counts = run.shelf.read(target)
    since = find_unseen_start(run.shelf.read(known), counts)
    soundness = check_shape(load_estimator(run.workspace.locate(champion)), run.shelf.read(features), counts, since)
    run.log(soundness.reason, level="INFO" if soundness.sound else "WARNING")
    if not soundness.sound:
        target = run.shelf.write("target", flag_suspect(counts, soundness), Target)
    return Screened(target, soundness.sound, soundness.reason)
