"""Which settings a new model gets, and whether it replaces the champion.

Two models' validation scores come from different weeks, so they differ mostly by those weeks' weather, and refuse
nothing. What the user has changed is replayed beside the champion's settings, on the same folds.
"""

from dataclasses import dataclass

import pandas as pd

from ...schemas.columns import CountFlag
from ...schemas.errors import InputError
from ...schemas.records import Case, Comparison, Verdict
from ...schemas.settings import ModelSettings, Params
from ..evaluation.folds import past_splits
from ..evaluation.metrics import allow_for_availability, measure
from ..evaluation.replay import replay
from ..evaluation.validation import BASELINE, VALIDATION_FOLDS, validation_splits
from ..models.recipes import RECIPES, build_estimator
from ..parallel import Mapper, map_in_turn

MAX_ERROR_RATIO = 1.15  # To the champion's. Four weeks cannot tell models apart that differ by less.


@dataclass(frozen=True)
class ParamsChoice:
    params: Params
    note: str | None = None


@dataclass(frozen=True)
class Contender:
    """A recipe with its settings, and the tables that these settings give."""

    recipe: str
    params: Params
    features: pd.DataFrame
    target: pd.DataFrame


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


def compare_settings(new: Contender, champion: Contender, horizon: int, mapper: Mapper = map_in_turn) -> Comparison:
    """Replay both on the latest weeks, each from its past alone, and score the counts that the new one trusts."""
    change = f"the recipe changes from {champion.recipe} to {new.recipe}"
    change = change if new.recipe != champion.recipe else "the settings change"
    splits, keys = past_splits(new.target, VALIDATION_FOLDS, horizon), list(new.target.filter(["datetime", "station"]))
    rows = new.target.loc[new.target["flag"] == CountFlag.NONE, [*keys, "count"]]
    try:
        for name, each in {"new": new, "old": champion}.items():
            backtest = replay(build_estimator(each.recipe, each.params), each.features, each.target, splits, mapper)
            medians = allow_for_availability(backtest).filter([*keys, "p50"]).rename(columns={"p50": name})
            rows = rows.merge(medians) if len(backtest) else rows[:0]
    except InputError as error:
        return Comparison(False, f"{change}, and the two cannot be compared ({str(error).rstrip('.')})")
    if rows.empty:
        return Comparison(False, f"{change}, and the history is too short to compare the two")
    ours, theirs = ((rows[name] - rows["count"]).abs().mean() for name in ("new", "old"))
    evidence = f"with MAE {ours:.4g} against the champion's {theirs:.4g} on the same {len(splits)} folds"
    return Comparison(bool(ours <= MAX_ERROR_RATIO * theirs), f"{change}, {evidence}")


def decide_promotion(recipe: str, scores: pd.DataFrame, case: Case, force: bool) -> Verdict:
    """Whether the new model is promoted. `scores` has its validation and the baseline's, or no rows."""
    errors = scores[scores["by"] == "all"].set_index("model")["mae"]
    mae, baseline = errors.get(recipe), errors.get(BASELINE)
    warnings = ()
    if mae is None:
        warnings = ("the history is too short to validate the model, so its error is not known",)
    elif baseline is not None and baseline < mae:
        warnings = (f'"same hour last week" beats the model: MAE {baseline:.4g} against {mae:.4g}',)
    comparison = case.comparison
    if case.new_start:
        return Verdict(promoted=True, reason=case.new_start, warnings=warnings)
    objection = case.objection or (comparison.text if comparison and not comparison.passed else None)
    if objection and force:
        return Verdict(promoted=True, reason="--force overrules the gate", warnings=(objection, *warnings))
    reason = objection or (
        comparison.text if comparison else "what it has learnt from has passed the check of new data"
    )
    return Verdict(promoted=not objection, reason=reason, warnings=warnings)
