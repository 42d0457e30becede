from pathlib import Path

from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import InputSettings
from .shared.keys import by_content
from .shared.reading import add_weather_files
from .shared.results import Ingested


@stage("weather", describe=by_content)
def join_weather(history: Ingested, files: tuple[Path, ...], settings: InputSettings) -> Ingested:
    """Lay the weather files over the history's own weather."""
    run = current_run()
    joined, notes = add_weather_files(run.shelf, history, files, settings)
    run.log(*notes)
    return joined
