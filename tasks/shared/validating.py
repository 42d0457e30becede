"""The work of `cross-validate` and `replay`."""

from collections.abc import Callable, Sequence

import pandas as pd

from ...forecasting.baseline import LastWeek
from ...forecasting.folds import Split
from ...forecasting.gate import BASELINE
from ...forecasting.metrics import measure, score_table
from ...forecasting.recipes import build_estimator
from ...forecasting.replay import replay
from ...runtime.run import current_run
from ...schemas.records import Metrics
from ...schemas.settings import Params
from ...schemas.tables import Backtest, Scores
from .results import Validated


def validate(
    recipe: str,
    params: Params,
    features: pd.DataFrame,
    target: pd.DataFrame,
    splits: Sequence[Split],
    summarize: Callable[[pd.DataFrame], Metrics],
) -> Validated:
    """Replay the model and "same hour last week" on the same splits, and score both."""
    run = current_run()
    backtest = replay(build_estimator(recipe, params), features, target, splits, run.map)
    baseline = replay(LastWeek(), features, target, splits)
    scores = score_table({recipe: backtest, BASELINE: baseline})
    stored = run.shelf.write("backtest", backtest, Backtest), run.shelf.write("scores", scores, Scores)
    if backtest.empty:
        run.warn("the history is too short to hold any of it out, so the error is not known")
        return Validated(*stored, None, None)
    errors = scores.pivot(index=["by", "group"], columns="model", values="mae")
    for by, label in (("fold", "from"), ("lead_day", "lead day")):
        groups = scores.loc[(scores["by"] == by) & (scores["model"] == recipe), "group"]
        for group in groups if len(groups) <= 31 else ():
            own, simple = errors.loc[(by, group), [recipe, BASELINE]]
            run.log(f"{label} {group}: MAE {own:.4g}; same hour last week {simple:.4g}")
    metrics = summarize(backtest)
    run.log(f"{len(backtest):,} held-out rows: {metrics.describe()}")
    return Validated(*stored, metrics, measure(baseline))
