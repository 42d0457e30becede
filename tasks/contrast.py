from ..forecasting.scenario import compare_days
from ..runtime.stage import current_task, stage
from ..schemas.tables import Forecast
from ..store.results import Contrasted, Predicted


@stage("contrast", outputs=("scenario", "scenario_daily"))
def contrast(as_is: Predicted, imagined: Predicted) -> Contrasted:
    """Put the scenario's forecast beside the real one."""
    task, read = current_task(), current_task().tables.read
    task.log(*compare_days(read(as_is.daily), read(imagined.daily)))
    pairs = {"scenario": (imagined.forecast, as_is.forecast), "scenario_daily": (imagined.daily, as_is.daily)}
    both = {name: read(new).assign(count_as_is=read(old)["count"]) for name, (new, old) in pairs.items()}
    return Contrasted(**{name: task.tables.write(name, table, Forecast) for name, table in both.items()})
