"""train, then predict, with one report."""

from ..forecasting.requests import find_origin
from ..runtime.entry import flow
from ..runtime.options import RunOptions
from ..runtime.outcome import keep_report
from ..runtime.session import open_run
from ..store.champion import require_champion
from ..store.runs import RunRecord
from ..tasks.cut import cut
from ..tasks.ingest import ingest
from ..tasks.report import report
from . import parameters as p
from .predict import add_coming_weather, forecast, update_history
from .train import train_model


@flow
def run(
    history: p.HistoryFiles = None,
    future: p.FutureFile = None,
    recipe: p.RecipeChoice = None,
    search: p.SearchChoice = None,
    as_of: p.AsOf = None,
    horizon: p.Horizon = None,
    force: p.Force = False,
    publish: p.Publish = True,
    out: p.Out = None,
    format: p.Format = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Train, then forecast with the champion. With no history and no settings file, on the bundled example."""
    given = {"history": history, "future": future, "recipe": recipe, "search": search, "horizon": horizon}
    with open_run(config, settings, RunOptions(publish, as_of, out, format, example_if_unset=True), **given) as this:
        files = ingest(this.settings.history, this.settings)
        ingested = add_coming_weather(this, files)  # Before training, so that a faulty future file costs none.
        ingested = cut(ingested, find_origin(this.as_of, ingested))
        trained, version = train_model(this, ingested, force)
        if version.verdict.promoted:
            forecasted = forecast(this, version, ingested, bool(format), trained)
        else:
            champion = require_champion(this.workspace)
            forecasted = forecast(this, champion, update_history(this, champion, files), bool(format))
        keep_report(this, report("run", trained, forecasted))
    return this.result
