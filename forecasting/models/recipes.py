"""The recipes: each one's estimator, its search, and the weather and folds that it takes. Add one to `RECIPES`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...schemas.settings import Event, Params
from ..evaluation.candidates import configure
from ..evaluation.search import SearchPlan
from .auto import SEARCH_SPACE, AutoModel
from .base import DemandModel
from .flows import FlowModel
from .forests import Forest, LogForest

FOREST_SPACE = {"max_depth": [3, 7, 11, 15, 19], "max_features": [0.7, 0.85, 1.0]}
TRIAL_TREES = {"n_estimators": 30}  # Enough to rank the candidates, in a third of the time that a hundred take.


@dataclass(frozen=True)
class Recipe:
    estimator: type[DemandModel]
    plan: SearchPlan
    # The notebook's way: weather as it was read, only the rows that were given, and folds that see the future.
    reference: bool = False
    rmsle_by_fold: bool = False  # Whether its RMSLE is the mean of the folds', as the notebook's search reports it.


RECIPES = {
    "auto": Recipe(AutoModel, SearchPlan(SEARCH_SPACE, "nudge", "mae", guarded=True)),
    "forest": Recipe(Forest, SearchPlan(FOREST_SPACE, "none", "mae", ceilings=TRIAL_TREES), reference=True),
    "forest-log": Recipe(
        LogForest, SearchPlan(FOREST_SPACE, "random", "rmsle", ceilings=TRIAL_TREES), reference=True, rmsle_by_fold=True
    ),
}


def build_estimator(recipe: str, params: Params) -> DemandModel:
    return configure(RECIPES[recipe].estimator, params, RECIPES[recipe].plan.space)


def build_model(recipe: str, params: Params, events: Sequence[Event] = ()) -> FlowModel:
    """For a forecast or a replay. Tuning and the gate judge the departures alone, and need only the estimator."""
    return FlowModel(build_estimator(recipe, params), events)


def choose_weather[W](recipe: str, as_read: W, repaired: W) -> W:
    return as_read if RECIPES[recipe].reference else repaired
