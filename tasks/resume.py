from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import InputSettings
from ..schemas.tables import Ledger, Quarantine, empty
from ..store.models import History
from .shared.results import Ingested


@stage("recall")
def resume(history: History) -> Ingested:
    """Take up a history that the workspace has kept, in place of files."""
    run = current_run()
    run.log(f"using the counts that the workspace has kept, which end at {history.end:%Y-%m-%d %H:%M}")
    return Ingested(
        **vars(history),
        unreadable=run.shelf.write("unreadable", empty(Ledger), Ledger),
        quarantine=run.shelf.write("quarantine", empty(Quarantine), Quarantine),
        inputs={},
        understood=InputSettings(),
    )
