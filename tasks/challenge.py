from dataclasses import replace

from ..forecasting.gate import choose_params
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import ModelSettings, Params
from ..schemas.tables import Features, Target
from ..store.files import Table
from .shared.results import Tuned


@stage("challenge")
def challenge(
    features: Table[Features], target: Table[Target], model: ModelSettings, tuned: Tuned, champion: Params
) -> Tuned:
    """Keep the champion's settings, unless the tuned ones are better on weeks that neither has seen."""
    run = current_run()
    tables = run.shelf.read(features), run.shelf.read(target)
    choice = choose_params(model.recipe, tuned.params, champion, *tables, run.map, horizon=model.horizon)
    run.log(choice.note or "the tuned settings are the champion's")
    return replace(tuned, params=choice.params)
