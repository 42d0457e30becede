from functools import partial

from ..forecasting.recipes import build_estimator
from ..runtime.run import current_run
from ..runtime.stage import stage
from ..schemas.settings import Params, Recipe
from ..schemas.tables import Features, Importance, Target
from ..store.estimators import save_estimator
from ..store.files import Table
from .shared.results import Fitted


@stage("fit")
def fit(features: Table[Features], target: Table[Target], recipe: Recipe, params: Params) -> Fitted:
    """Fit the model on the whole history."""
    run = current_run()
    estimator = build_estimator(recipe, params).fit(run.shelf.read(features), run.shelf.read(target))
    importance = estimator.importance()
    leading = ", ".join(f"{row.feature} {row.share:.0%}" for row in importance.head(4).itertuples())
    run.log(f"fitted {recipe}; what matters most: {leading}")
    return Fitted(
        run.shelf.put("model.zip", partial(save_estimator, estimator)),
        run.shelf.write("importance", importance, Importance),
    )
