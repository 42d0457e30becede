from ..forecasting.features.target import build_target, require_rides
from ..forecasting.models.recipes import RECIPES
from ..runtime.stage import current_task, stage
from ..schemas.settings import RecipeName
from ..schemas.tables import Counts, Target
from ..store.files import Table


@stage("target", outputs=("target",))
def make_target(counts: Table[Counts], recipe: RecipeName) -> Table[Target]:
    """Keep of the counts what a model may learn from, and add their logarithm."""
    task = current_task()
    target = build_target(require_rides(task.tables.read(counts)), RECIPES[recipe].reference)
    sample = target.iloc[:: 1 + len(target) // 1_000_000]
    task.log(f"{len(target):,} counts; skew {sample['count'].skew():.2f}, {sample['log_count'].skew():.2f} as log1p")
    return task.tables.write("target", target, Target)
