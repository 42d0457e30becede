from dataclasses import replace
from functools import partial

from ..forecasting.models.recipes import build_model
from ..forecasting.preparation import prepare_tables
from ..forecasting.screening.holds import flag_held
from ..runtime.stage import current_task, stage
from ..schemas.settings import InputSettings
from ..schemas.tables import Ledger, Quarantine, empty
from ..sources.weather.forecasts import may_hold_forecasts
from ..store.estimators import save_estimator
from ..store.models import Model, StoredHistory
from ..store.results import Ingested


@stage("recall", outputs=("counts", "weather", "stations", "quarantine"))
def recall_history(history: StoredHistory) -> Ingested:
    """Take up a history that the workspace has kept, in place of files."""
    task = current_task()
    task.log(f"using the counts that the workspace has kept, which end at {history.end:%Y-%m-%d %H:%M}")
    return Ingested(
        **vars(history),
        unreadable=task.tables.write("unreadable", empty(Ledger), Ledger),
        quarantine=task.tables.write("quarantine", empty(Quarantine), Quarantine),
        inputs={},
        understood=InputSettings(),
        may_hold_forecasts=may_hold_forecasts(task.tables.read(history.weather), history.end),
    )


@stage("recall", only_if=lambda model, reason: reason)
def recall_model(model: Model, refit_reason: str | None) -> Model:
    """Fit a model again from the tables and the settings that its version kept."""
    task, history = current_task(), model.history
    task.warn(f"{refit_reason}, so it is refitted from what its version kept")
    counts, weather = task.tables.read(history.counts), task.tables.read(history.weather)
    features, target = prepare_tables(
        counts,
        weather,
        empty(Ledger),
        history.span,
        model.settings,
        screen=lambda clean, _: flag_held(clean, model.holds),
    )
    estimator = build_model(model.settings.recipe, model.params).fit(features, target)
    return replace(model, file=task.tables.put("model.zip", partial(save_estimator, estimator)))
