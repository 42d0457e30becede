from ..forecasting.target import build_target
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.errors import InputError
from ..schemas.tables import Counts, Target
from ..store.files import Table
from .shared.results import Targeted


@stage("target")
def make_target(counts: Table[Counts]) -> Targeted:
    """Put the counts on the log scale."""
    run = current_run()
    target = build_target(run.shelf.read(counts))
    if not target["count"].any():
        raise InputError(
            "Every count is 0, so there is nothing to learn. Name the right column with --column count=NAME."
        )
    sample = target.iloc[:: 1 + len(target) // 1_000_000]
    run.log(f"{len(target):,} counts; skew {sample['count'].skew():.2f}, and {sample['log_count'].skew():.2f} as log1p")
    return Targeted(run.shelf.write("target", target, Target))
