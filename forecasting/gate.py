"""Which settings a new model gets, and whether it replaces the champion.

Two models' validation scores come from different weeks, so they differ mostly by those weeks' weather. The gate never
refuses on them: on sound data and with settings that are no worse, the model that has seen more is the better one.
"""

from dataclasses import dataclass

import pandas as pd

from ..schemas.errors import InputError
from ..schemas.records import Metrics, Verdict
from ..schemas.settings import ModelSettings, Params
from .mapping import Mapper, map_in_turn
from .metrics import measure
from .recipes import RECIPES, build_estimator, validation_splits
from .replay import replay
from .soundness import Soundness

BASELINE = "last-week"


@dataclass(frozen=True)
class Choice:
    params: Params
    note: str | None = None


@dataclass(frozen=True)
class Rival:
    """The champion, as the gate sees it."""

    version: int
    recipe: str
    metrics: Metrics | None


def choose_params(
    recipe: str,
    tuned: Params,
    champion: Params | None,
    features: pd.DataFrame,
    target: pd.DataFrame,
    mapper: Mapper = map_in_turn,
    *,
    horizon: int = ModelSettings.model_fields["horizon"].default,
) -> Choice:
    """The tuned settings if they beat the champion's on the validation folds, else the champion's.

    Pass the `horizon` that tuning had, so that the folds start where it stopped. Pass no `champion` if that has another
    recipe, or if the user chose the settings.
    """
    if champion is None or champion == tuned:
        return Choice(tuned)
    try:
        standing = build_estimator(recipe, champion)
    except InputError:
        return Choice(tuned, f"the tuned settings are used: the champion's no longer fit the recipe {recipe}")
    champion = standing.get_params()  # A newer release may have added a setting.
    if champion == tuned:
        return Choice(tuned)
    splits = validation_splits(ModelSettings.model_validate({"recipe": recipe, "horizon": horizon}), target)
    if not splits:
        return Choice(champion, "the champion's settings stay: the history is too short to compare others with them")
    metric = RECIPES[recipe].plan.metric
    new, old = (
        getattr(measure(replay(estimator, features, target, splits, mapper)), metric)
        for estimator in (build_estimator(recipe, tuned), standing)
    )
    changes = ", ".join(f"{name} = {value}" for name, value in tuned.items() if value != champion.get(name))
    evidence = f"{metric.upper()} {new:.4g} against {old:.4g} on {len(splits)} validation folds"
    if new < old:
        return Choice(tuned, f"the tuned settings ({changes}) beat the champion's: {evidence}")
    return Choice(champion, f"the champion's settings stay, as the tuned ones ({changes}) are no better: {evidence}")


def judge(
    *, recipe: str, scores: pd.DataFrame, champion: Rival | None, soundness: Soundness | None, force: bool
) -> Verdict:
    """Whether the new model is promoted. `scores` has its validation and the baseline's, or no rows."""
    errors = scores[scores["by"] == "all"].set_index("model")["mae"]
    mae, baseline = errors.get(recipe), errors.get(BASELINE)
    warnings = []
    if mae is None:
        warnings.append("the history is too short to validate the model, so its error is not known")
    elif baseline is not None and baseline < mae:
        warnings.append(f'"same hour last week" beats the model: MAE {baseline:.4g} against {mae:.4g}')
    if champion is None:
        return Verdict(promoted=True, reason="it is the first model", warnings=tuple(warnings))
    if soundness is not None and not soundness.sound:
        if force:
            return Verdict(promoted=True, reason="--force overrules the gate", warnings=(soundness.reason, *warnings))
        reason = (
            f"{soundness.reason}. Version {champion.version} stays the champion. Mend the export or list these days "
            "under `exclude`; if the counts are right, train with --force"
        )
        return Verdict(promoted=False, reason=reason, warnings=tuple(warnings))
    reason = soundness.reason if soundness else f"the counts were not checked against version {champion.version}"
    if recipe != champion.recipe:
        reason = f"the recipe changes from {champion.recipe} to {recipe}{_compare(mae, champion)}; {reason}"
    return Verdict(promoted=True, reason=reason, warnings=tuple(warnings))


def _compare(mae: float | None, champion: Rival) -> str:
    if mae is None or champion.metrics is None:
        return ""
    return (
        f", with MAE {mae:.4g} against {champion.metrics.mae:.4g} for version {champion.version}, each on its own folds"
    )
