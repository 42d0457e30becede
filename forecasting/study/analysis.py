"""Predict one column of a table from the others, with the same imputation, search and metrics as the forecasts.

A fifth of the rows that have the target is held out. Tuning and cross-validation see only the rest.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.records import Metrics, StudySummary
from ...schemas.settings import Params, StudySettings
from ..evaluation.candidates import configure
from ..evaluation.metrics import measure_values, rank_importance
from ..evaluation.replay import map_folds
from ..evaluation.search import SearchPlan, SearchResult, search
from ..parallel import Mapper, map_in_turn
from .encoding import Encoded, encode, has_classes, is_free_text, list_inputs
from .estimators import SEED, Blend, TableModel, Tree, holds_classes

HOLDOUT_SHARE = 0.2
MIN_ROWS = 20  # With fewer, the hold-out and each fold are two or three rows.
MAX_CLASSES = 100  # Boosting grows a tree for each class in each round.
MIN_STRATUM_ROWS = 7  # One for each of five folds, after the hold-out has taken its share.
MAX_TUNING_ROWS = 10_000  # More rows seldom change which settings win.
SHUFFLED_ROWS = 2_000  # Hold-out rows, drawn with repeats, on which each column's importance is measured.


@dataclass(frozen=True)
class StudyRecipe:
    estimator: type[TableModel]
    plan: SearchPlan  # Its metric is that of a regression; classes are judged by accuracy.
    folds: int


BLEND_SPACE = {"linear_share": [0.0, 0.5, 1.0], "learning_rate": [0.03, 0.1, 0.3]}
TREE_SPACE = {"max_depth": [2, 3, 5, 7, 9, 10], "max_features": [0.4, 0.5, 0.6]}
STUDY_RECIPES = {
    "auto": StudyRecipe(Blend, SearchPlan(BLEND_SPACE, "nudge", "mae", guarded=True), folds=5),
    "tree": StudyRecipe(Tree, SearchPlan(TREE_SPACE, "grid", "mae"), folds=3),
}


@dataclass(frozen=True)
class Studied:
    summary: StudySummary
    outcomes: pd.DataFrame  # Outcomes
    importance: pd.DataFrame  # Importance


@dataclass(frozen=True)
class _Rows:
    """A fold, as row numbers."""

    training: np.ndarray
    held: np.ndarray


def prepare_study(typed: pd.DataFrame, settings: StudySettings) -> pd.DataFrame:
    """Replace the zeros that mean "missing" with NaN, and check that the target can be learnt from the table."""
    for name in (settings.target, *settings.zero_is_missing):
        if name not in typed:
            raise InputError(f"There is no column `{name}`. The columns are: {', '.join(map(str, typed.columns))}.")
    table = typed.assign(**{name: typed[name].mask(typed[name].isin([0, "0"])) for name in settings.zero_is_missing})
    target = table[settings.target]
    if target.count() < MIN_ROWS:
        raise InputError(f"`{target.name}` has a value in {target.count()} rows, and a study needs {MIN_ROWS}.")
    if target.nunique() == 1:
        raise InputError(f"`{target.name}` is {target.dropna().iloc[0]} in every row, so there is nothing to learn.")
    if is_free_text(target) or (has_classes(target) and target.nunique() > MAX_CLASSES):
        examples = ", ".join(map(str, target.dropna().unique()[:3]))
        raise InputError(
            f"`{target.name}` is not a column of numbers, and its {target.nunique():,} different values ({examples}, "
            "...) are too many to be classes. Choose another --target, or clear the cells that are not numbers."
        )
    if not list_inputs(table, settings.target):
        raise InputError(f"No column is left to learn `{target.name}` from: the others are ids, free text or constant.")
    return table


def tune_study(table: pd.DataFrame, settings: StudySettings, mapper: Mapper = map_in_turn) -> SearchResult:
    recipe, data = STUDY_RECIPES[settings.recipe], encode(table, settings.target)
    method = settings.search or ("random" if settings.rounds > 1 else recipe.plan.method)
    metric = "accuracy" if holds_classes(data.target) else recipe.plan.metric
    plan = replace(recipe.plan, method=method, metric=metric, rounds=settings.rounds)
    folds = _cut_folds(data, _hold_out(data).training[:MAX_TUNING_ROWS], recipe.folds)
    tuned = search(_build_model(settings, settings.params), plan, partial(_score_fold, data), folds, mapper)
    unused = table.columns.drop([settings.target, *data.sources.unique()])
    left_out = (f"left out as ids, free text or constant: {', '.join(map(str, unused))}",) if len(unused) else ()
    return replace(tuned, notes=left_out + tuned.notes)


def evaluate_study(
    table: pd.DataFrame, settings: StudySettings, params: Params, mapper: Mapper = map_in_turn
) -> Studied:
    """Score the model by cross-validation and on the hold-out. Each row is predicted by a fit that never saw it."""
    data, model = encode(table, settings.target), _build_model(settings, params)
    holdout = _hold_out(data)
    folds = _cut_folds(data, holdout.training, STUDY_RECIPES[settings.recipe].folds)
    [predictions] = map_folds(partial(_predict_held, data), [model], folds, mapper)
    final = _predict_held(data, model, holdout)

    summary = StudySummary(target=settings.target, rows=len(table), filled=int((~data.known).sum()))
    actuals = [data.target[fold.held] for fold in folds]
    if holds_classes(data.target):
        cv_accuracy = float(np.mean(list(map(_score, actuals, predictions, strict=True))))
        scores = {"cv_accuracy": cv_accuracy, "accuracy": _score(data.target[holdout.held], final)}
    else:
        metrics = _measure(np.concatenate(actuals), np.concatenate(predictions))
        scores = {"metrics": metrics, "holdout_metrics": _measure(data.target[holdout.held], final)}
    held = [fold.held for fold in (*folds, holdout)]
    rows = np.concatenate(held)
    names = np.repeat([*map(str, range(1, len(held))), "holdout"], [len(part) for part in held])
    actual, predicted = data.decode(data.target[rows]), data.decode(np.concatenate([*predictions, final]))
    outcomes = pd.DataFrame({"row": table.index[rows], "fold": names, "actual": actual, "predicted": predicted})
    importance = _measure_importance(data, model, holdout.held)
    return Studied(summary.model_copy(update=scores), outcomes.sort_values("row", ignore_index=True), importance)


def fill_target(table: pd.DataFrame, settings: StudySettings, params: Params) -> pd.Series:
    """Predictions for the rows whose target is missing, by row index, from a fit on all the others."""
    data = encode(table, settings.target)
    rows = _Rows(np.flatnonzero(data.known), np.flatnonzero(~data.known))
    predictions = _predict_held(data, _build_model(settings, params), rows) if len(rows.held) else data.target[:0]
    return data.decode(predictions).set_axis(table.index[rows.held]).rename(settings.target)


def _build_model(settings: StudySettings, params: Params) -> TableModel:
    recipe = STUDY_RECIPES[settings.recipe]
    return configure(recipe.estimator, params, recipe.plan.space)


def _hold_out(data: Encoded) -> _Rows:
    """Split off the hold-out. The training rows come shuffled, so their folds and any prefix are random samples."""
    from sklearn.model_selection import train_test_split

    rows = np.flatnonzero(data.known)
    strata = _find_strata(data.target[rows]) if holds_classes(data.target) else None
    training, held = train_test_split(rows, test_size=HOLDOUT_SHARE, random_state=SEED, stratify=strata)
    return _Rows(np.asarray(training), np.asarray(held))


def _cut_folds(data: Encoded, rows: np.ndarray, count: int) -> list[_Rows]:
    from sklearn.model_selection import StratifiedKFold

    strata = _find_strata(data.target[rows]) if holds_classes(data.target) else np.zeros(len(rows), int)
    return [_Rows(rows[training], rows[held]) for training, held in StratifiedKFold(count).split(rows, strata)]


def _find_strata(classes: np.ndarray) -> np.ndarray:
    """Labels for stratifying: the classes, with any too small to spread over the folds merged into the largest."""
    sizes = np.bincount(classes)
    return np.where(sizes[classes] >= MIN_STRATUM_ROWS, classes, sizes.argmax())


def _predict_held(data: Encoded, model: TableModel, fold: _Rows) -> np.ndarray:
    return model.fit(data.inputs.iloc[fold.training], data.target[fold.training]).predict(data.inputs.iloc[fold.held])


def _score_fold(data: Encoded, model: TableModel, fold: _Rows) -> float:
    return _score(data.target[fold.held], _predict_held(data, model, fold))


def _score(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Accuracy for classes, MAE for numbers."""
    return float(np.mean(actual == predicted)) if holds_classes(actual) else _measure(actual, predicted).mae


def _measure(actual: np.ndarray, predicted: np.ndarray) -> Metrics:
    return measure_values(pd.Series(actual), pd.Series(predicted), pd.Series(predicted))


def _measure_importance(data: Encoded, fitted: TableModel, rows: np.ndarray) -> pd.DataFrame:
    """Permutation importance: how much worse the held-out rows score when each column of the table is shuffled."""
    sample = np.resize(rows, SHUFFLED_ROWS)
    inputs, actual = data.inputs.iloc[sample].to_numpy(), data.target[sample]
    shuffled = np.random.default_rng(SEED).permutation(inputs)
    usual = _score(actual, fitted.predict(pd.DataFrame(inputs)))
    tables = ((name, np.where(data.sources == name, shuffled, inputs)) for name in data.sources.unique())
    changes = pd.Series({name: _score(actual, fitted.predict(pd.DataFrame(table))) - usual for name, table in tables})
    return rank_importance(-changes if holds_classes(actual) else changes)
