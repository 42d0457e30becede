from pathlib import Path

from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import InputSettings
from .shared.keys import by_content
from .shared.reading import read_history
from .shared.results import Ingested


@stage("ingest", describe=by_content)
def ingest(files: tuple[Path, ...], settings: InputSettings) -> Ingested:
    """Read the history's files into checked tables of counts, weather and stations."""
    run = current_run()
    ingested, notes = read_history(run.shelf, files, settings, run.map)
    run.log(*notes)
    return ingested
