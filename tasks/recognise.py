from ..forecasting.kinship import find_stranger
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.errors import InputError
from ..schemas.tables import Counts
from ..store.files import Table


@stage("recognise")
def recognise(known: Table[Counts], new: Table[Counts], may_start_afresh: bool) -> bool:
    """Whether the history is the champion's, so that one city never gets another's model."""
    run = current_run()
    reason = find_stranger(run.shelf.read(known), run.shelf.read(new))
    if reason and not may_start_afresh:
        raise InputError(
            f"This is not the history that the workspace was set up for: {reason}.\n"
            "Give another system its own folder with --workspace, or start afresh here with --force."
        )
    run.log(f"a fresh start, as this is another history: {reason}" if reason else "the history is the champion's")
    return not reason
