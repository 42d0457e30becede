"""train, then predict, with one report."""

from ..runtime.entry import flow
from ..runtime.session import open_run
from ..store.models import Recent, locate_recent, read_recent
from ..store.runs import RunRecord
from ..tasks.merge import merge
from ..tasks.report import report
from ..tasks.shared import outcome
from ..tasks.shared.options import resolve_time, use_example
from ..tasks.shared.out import check_format, check_out
from . import parameters as p
from .predict import forecast, plan_forecast
from .steps import add_weather, cut_at, read_files, restore
from .train import train_model


@flow
def run(
    history: p.History = None,
    future: p.Future = None,
    recipe: p.Recipe = None,
    search: p.Search = None,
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
    with open_run(config, settings, publish, as_of, **given) as this:
        if not (this.settings.history or this.configured):
            this.settings = use_example(this.settings)
        time, out, kaggle = resolve_time(as_of), check_out(out, this.settings), check_format(format, out)
        files = read_files(this)
        ahead = cut_at(add_weather(this, files, time, this.settings.horizon), time)
        planned = plan_forecast(this, ahead, time, kaggle)  # First, so that a faulty future file costs no training.

        champion, version, training = train_model(this, cut_at(add_weather(this, files), time), force)
        if champion and not version.verdict.promoted:
            version = champion.model_copy(update={"model": restore(this, champion.model)})
            ahead = merge(champion.model.history, read_recent(this.workspace, champion), ahead)
            planned = plan_forecast(this, ahead, time, kaggle)
            if publish:
                this.changes.write(locate_recent(this.workspace), Recent(version=version.number, history=ahead.history))

        predicted, subject = forecast(this, version, ahead, planned)
        outcome.keep_report(this, report("run", subject, training, predicted))
        outcome.deliver_forecast(this, out, predicted, kaggle)
    return this.result
