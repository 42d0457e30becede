"""Which settings a new model gets, and whether it replaces the champion.

Two models' validation scores come from different weeks, so they differ mostly by those weeks' weather. The gate never
refuses on them: on sound data and with settings that are no worse, the model that has seen more is the better one.
"""

from dataclasses import dataclass

import pandas as pd

from ...schemas.errors import InputError
from ...schemas.records import DataCheck, Metrics, Verdict
from ...schemas.settings import ModelSettings, Params
from ..evaluation.metrics import measure
from ..evaluation.replay import replay
from ..evaluation.validation import BASELINE, validation_splits
from ..models.recipes import RECIPES, build_estimator
from ..parallel import Mapper, map_in_turn


@dataclass(frozen=True)
class ParamsChoice:
    params: Params
    note: str | None = None


@dataclass(frozen=True)
class ChampionSummary:
    """What the gate needs to know of the champion."""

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
) -> ParamsChoice:
    """The tuned settings if they beat the champion's on the validation folds, else the champion's.

    Pass the `horizon` that tuning had, so that the folds start where it stopped. Pass no `champion` if that has another
    recipe, or if the user chose the settings.
    """
    if champion is None or champion == tuned:
        return ParamsChoice(tuned)
    try:
        incumbent = build_estimator(recipe, champion)
    except InputError:
        return ParamsChoice(tuned, f"the tuned settings are used: the champion's no longer fit the recipe {recipe}")
    champion = incumbent.get_params()  # A newer release may have added a setting.
    if champion == tuned:
        return ParamsChoice(tuned)
    splits = validation_splits(ModelSettings.model_validate({"recipe": recipe, "horizon": horizon}), target)
    if not splits:
        note = "the champion's settings stay: the history is too short to compare others with them"
        return ParamsChoice(champion, note)
    metric = RECIPES[recipe].plan.metric
    backtests = (replay(each, features, target, splits, mapper) for each in (build_estimator(recipe, tuned), incumbent))
    new, old = (getattr(measure(backtest), metric) for backtest in backtests)
    changes = ", ".join(f"{name} = {value}" for name, value in tuned.items() if value != champion.get(name))
    evidence = f"{metric.upper()} {new:.4g} against {old:.4g} on {len(splits)} validation folds"
    if new < old:
        return ParamsChoice(tuned, f"the tuned settings ({changes}) beat the champion's: {evidence}")
    note = f"the champion's settings stay, as the tuned ones ({changes}) are no better: {evidence}"
    return ParamsChoice(champion, note)


def decide_promotion(
    *, recipe: str, scores: pd.DataFrame, champion: ChampionSummary | None, check: DataCheck | None, force: bool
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
    damage = f"the tables of version {champion.version} are damaged, so the new counts cannot be checked"
    if force and not (check and check.sound):
        overruled = check.reason if check else damage
        return Verdict(promoted=True, reason="--force overrules the gate", warnings=(overruled, *warnings))
    if check is None:
        return Verdict(promoted=False, reason=f"{damage}. Use `bikecast rollback`, or train with --force")
    if not check.sound:
        reason = (
            f"{check.reason}. Version {champion.version} stays the champion. Mend the export or list these days "
            "under `exclude`; if the counts are right, train with --force"
        )
        return Verdict(promoted=False, reason=reason, warnings=tuple(warnings))
    reason = check.reason
    if recipe != champion.recipe:
        reason = f"the recipe changes from {champion.recipe} to {recipe}{_compare(mae, champion)}; {reason}"
    return Verdict(promoted=True, reason=reason, warnings=tuple(warnings))


def _compare(mae: float | None, champion: ChampionSummary) -> str:
    if mae is None or champion.metrics is None:
        return ""
    theirs = f"{champion.metrics.mae:.4g} for version {champion.version}"
    return f", with MAE {mae:.4g} against {theirs}, each on its own folds"
