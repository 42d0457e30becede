"""The recipes: each one's estimator, its search, and the weather and folds that it takes. Add one to `RECIPES`."""

from dataclasses import dataclass
from typing import TypeVar

from ...schemas.settings import Params
from ..evaluation.candidates import configure
from ..evaluation.search import SearchPlan
from .auto import SEARCH_SPACE, AutoModel
from .base import DemandModel
from .forests import Forest, LogForest

W = TypeVar("W")

FOREST_SPACE = {"max_depth": [3, 7, 11, 15, 19], "max_features": [0.7, 0.85, 1.0]}
TRIAL_TREES = {"n_estimators": 30}  # Enough to rank the candidates, in a third of the time that a hundred take.


@dataclass(frozen=True)
class Recipe:
    estimator: type[DemandModel]
    plan: SearchPlan
    repaired: bool  # Whether it reads repaired weather.
    past_only: bool  # Whether folds learn from the past alone, and validation follows tuning. If not: the notebook's.
    rmsle_by_fold: bool = False  # Whether its RMSLE is the mean of the folds', as the notebook's search reports it.


RECIPES = {
    "auto": Recipe(AutoModel, SearchPlan(SEARCH_SPACE, "nudge", "mae", guarded=True), repaired=True, past_only=True),
    "forest": Recipe(
        Forest, SearchPlan(FOREST_SPACE, "none", "mae", ceilings=TRIAL_TREES), repaired=False, past_only=False
    ),
    "forest-log": Recipe(
        LogForest,
        SearchPlan(FOREST_SPACE, "random", "rmsle", ceilings=TRIAL_TREES),
        repaired=False,
        past_only=False,
        rmsle_by_fold=True,
    ),
}


def build_estimator(recipe: str, params: Params) -> DemandModel:
    return configure(RECIPES[recipe].estimator, params, RECIPES[recipe].plan.space)


def choose_weather(recipe: str, as_read: W, repaired: W) -> W:
    return repaired if RECIPES[recipe].repaired else as_read
