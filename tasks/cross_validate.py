from functools import partial

from ..forecasting.recipes import measure_validation, validation_splits
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import ModelSettings, Params
from ..schemas.tables import Features, Target
from ..store.files import Table
from .shared.results import Validated
from .shared.validating import validate


@stage("cross-validate")
def cross_validate(features: Table[Features], target: Table[Target], model: ModelSettings, params: Params) -> Validated:
    """Forecast the recipe's folds with models that never saw them, and score those forecasts."""
    shelf = current_run().shelf
    counts = shelf.read(target)
    splits, summarize = validation_splits(model, counts), partial(measure_validation, model.recipe)
    return validate(model.recipe, params, shelf.read(features), counts, splits, summarize)
