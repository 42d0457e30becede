from functools import partial

from ..forecasting.models.recipes import build_model
from ..runtime.stage import current_task, stage
from ..schemas.settings import Params, RecipeName
from ..schemas.tables import Features, Importance, Target
from ..store.estimators import save_estimator
from ..store.files import Table
from ..store.results import Fitted


@stage("fit", outputs=("model", "importance"))
def fit(features: Table[Features], target: Table[Target], recipe: RecipeName, params: Params) -> Fitted:
    """Fit the model on the whole history."""
    task = current_task()
    estimator = build_model(recipe, params).fit(task.tables.read(features), task.tables.read(target), task.map)
    importance = estimator.importance()
    leading = ", ".join(f"{row.feature} {row.share:.0%}" for row in importance.head(4).itertuples())
    task.log(f"fitted {recipe}; what matters most: {leading}")
    model = task.tables.put("model.zip", partial(save_estimator, estimator))
    return Fitted(model, task.tables.write("importance", importance, Importance))
