"""train, then predict, with one report."""

from dataclasses import replace

from ..forecasting.models.recipes import choose_weather
from ..forecasting.requests import find_origin
from ..reporting.wording import name_system
from ..runtime.entry import flow
from ..runtime.findings import conclude_findings
from ..runtime.options import RunOptions
from ..runtime.out import write_forecast
from ..runtime.outcome import show_forecast
from ..runtime.session import open_run
from ..store.champion import require_champion
from ..store.runs import RunRecord
from ..tasks.deliver import deliver
from ..tasks.features import make_features
from ..tasks.fetch import fetch
from ..tasks.ingest import ingest
from ..tasks.repair import repair
from ..tasks.report import keep_report, report
from ..tasks.request import request
from ..tasks.target import make_target
from . import parameters as p
from .history import add_conditions, cut_at_origin
from .predict import forecast, merge_with_champion, screen_merged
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
    options = RunOptions(publish, as_of, out, format, example_if_unset=True)
    with open_run(config, settings, options, deliver, **given) as this:
        fetch(this.settings)
        files = ingest(this.settings.history, this.settings.stations, this.settings)
        ingested = cut_at_origin(this, add_conditions(this, files, to_forecast=True))
        trained, screening, champion = train_model(this, ingested, force)

        # The forecast reuses what training made, unless the model was refused or the future file has weather.
        repaired, target, refused = trained.repaired, trained.target, not champion.verdict.promoted
        if refused:
            champion = require_champion(this.workspace)
            ingested = merge_with_champion(this, champion, files)
        origin = find_origin(this.as_of, ingested)
        requested = request(ingested, origin, this.settings.horizon, this.settings, future_only=bool(format))
        if refused or ingested.future:
            repaired = repair(ingested.counts, ingested.all_weather, ingested.all_unreadable, this.settings)
        weather = choose_weather(champion.model.settings.recipe, ingested.all_weather, repaired.clean_weather)
        features = make_features(weather, requested.span, this.settings, trained_from=champion.model.history.start)
        if refused:  # The training has judged whether the history has shrunk.
            repaired, screening = screen_merged(this, champion, ingested, repaired, features, whole=False)
            target = make_target(repaired.clean_counts, champion.model.settings.recipe)
        else:
            repaired = replace(repaired, clean_counts=trained.repaired.clean_counts)
        forecasted = forecast(this, champion, ingested, requested, repaired, screening, features, target)
        system = name_system(this.settings.name, champion.inputs)
        keep_report(this, report("run", not publish, trained, forecasted, conclude_findings(this), system))
        write_forecast(this, forecasted, champion, format)
        show_forecast(this, champion, forecasted)
    return this.result
