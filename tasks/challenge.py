from dataclasses import replace

from ..forecasting.monitoring.gate import choose_params
from ..runtime.stage import current_task, stage
from ..schemas.settings import ModelSettings, Params
from ..schemas.tables import Features, Target
from ..store.files import Table
from ..store.results import Tuned


@stage("challenge")
def challenge(
    tuned: Tuned, champion: Params, features: Table[Features], target: Table[Target], model: ModelSettings
) -> Tuned:
    """Keep the champion's settings, unless the tuned ones are better on weeks that neither has seen."""
    task = current_task()
    tables = task.tables.read(features), task.tables.read(target)
    choice = choose_params(model.recipe, tuned.params, champion, *tables, task.map, horizon=model.horizon)
    task.log(choice.note or "the tuned settings are the champion's")
    return replace(tuned, params=choice.params)
