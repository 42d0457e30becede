from ..forecasting.monitoring.gate import Contender, compare_settings
from ..forecasting.preparation import prepare_tables
from ..forecasting.screening.holds import flag_held
from ..runtime.stage import current_task, stage
from ..schemas.findings import Doubt
from ..schemas.records import Comparison
from ..schemas.settings import ModelSettings, Params
from ..schemas.tables import Features, Target
from ..store.files import Table
from ..store.models import Model
from ..store.results import Ingested


@stage("compare")
def compare(
    champion: Model,
    history: Ingested,
    holds: tuple[Doubt, ...],
    features: Table[Features],
    target: Table[Target],
    model: ModelSettings,
    params: Params,
) -> Comparison:
    """Replay changed settings beside the champion's, on the same counts and folds."""
    task = current_task()
    counts, weather, unreadable = map(task.tables.read, (history.counts, history.weather, history.unreadable))
    weather = weather.drop(columns=list({*history.understood.inputs} - {*champion.settings.inputs}), errors="ignore")
    tables = prepare_tables(
        counts, weather, unreadable, history.span, champion.settings, screen=lambda clean, _: flag_held(clean, holds)
    )
    new = Contender(model.recipe, params, task.tables.read(features), task.tables.read(target))
    comparison = compare_settings(
        new, Contender(champion.settings.recipe, champion.params, *tables), model.horizon, task.map
    )
    task.log(comparison.text)
    return comparison
