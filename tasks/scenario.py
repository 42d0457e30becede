from pathlib import Path

from ..forecasting.scenario import check_scenario, lay_scenario
from ..runtime.inputs import reading_files
from ..runtime.stage import current_task, stage
from ..schemas.errors import UnclearInputError
from ..schemas.settings import InputSettings
from ..schemas.tables import Features, Request
from ..sources.files.find import pick_only_file
from ..sources.weather.files import read_weather
from ..sources.weather.layers import follow_history
from ..sources.weather.unit_check import check_same_units
from ..store.files import Table
from ..store.results import Ingested


@stage("scenario")
def imagine(
    file: Path, history: Ingested, features: Table[Features], request: Table[Request], settings: InputSettings
) -> Table[Features]:
    """Lay a scenario's weather or inputs over the features. It is read as a weather file is, and not repaired."""
    task, read = current_task(), current_task().tables.read
    settings = follow_history(settings, history.span, history.understood.day_first)
    with reading_files(task.tables.workspace, [file]) as files:
        path = pick_only_file(files, "--scenario")
        try:
            scenario = read_weather([path], settings, history.daily)
        except UnclearInputError as error:  # Its units are not those of the real weather's files.
            units = {
                key.replace("weather:", f"{path.name}:"): unit for key, unit in error.settings.get("units", {}).items()
            }
            raise UnclearInputError(error.doubt, error.settings | ({"units": units} if units else {})) from None
    check_scenario(scenario.weather, scenario.ledger, path.name)
    check_same_units(read(history.weather), scenario.weather, path.name)
    laid, note = lay_scenario(read(features), scenario.weather, read(request), path.name)
    task.warn(*scenario.cautions)
    task.log(*scenario.notes, note)
    return task.tables.write("features", laid, Features)
