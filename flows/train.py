"""ingest -> repair -> features -> target -> tune -> cross-validate -> fit -> gate -> report"""

from ..runtime.entry import flow
from ..runtime.run import Run
from ..runtime.session import open_run
from ..schemas.settings import ModelSettings, TrainingSettings
from ..store.memos import fingerprint_code
from ..store.models import Model, Version, is_whole, read_champion
from ..store.runs import RunRecord
from ..tasks.challenge import challenge
from ..tasks.cross_validate import cross_validate
from ..tasks.fit import fit
from ..tasks.gate import gate
from ..tasks.recognise import recognise
from ..tasks.report import report
from ..tasks.screen import screen
from ..tasks.shared import outcome
from ..tasks.shared.options import resolve_time
from ..tasks.shared.out import check_out
from ..tasks.shared.results import Ingested, Training
from ..tasks.tune import tune
from . import parameters as p
from .steps import add_weather, cut_at, prepare, read_files, restore


def train_model(run: Run, history: Ingested, force: bool) -> tuple[Version | None, Version, Training]:
    """The champion so far, the new version, and what the report shows of it."""
    settings, model = run.settings.part(TrainingSettings), run.settings.part(ModelSettings)
    champion = read_champion(run.workspace)
    known = champion.model if champion and is_whole(run.workspace, champion.model.history) else None
    if known and known.history.counts.digest == history.counts.digest:
        known = None  # There is nothing new to check.
    if known and not recognise(known.history.counts, history.counts, force or not run.configured):
        champion = known = None

    prepared = prepare(history, settings)
    features, target = prepared.features, prepared.target
    tuned = tune(features, target, model, None)
    if champion and champion.model.settings.part(ModelSettings) == model and champion.model.params != tuned.params:
        tuned = challenge(features, target, model, tuned, champion.model.params)
    validated = cross_validate(features, target, model, tuned.params)
    fitted = fit(features, target, model.recipe, tuned.params)
    screened = known and screen(restore(run, known).file, known.history.counts, features, target)
    new = Model(
        fitted.model, fingerprint_code(), tuned.params, settings, history.history, validated.scores, validated.metrics
    )
    version = gate(new, history.inputs, champion, screened, force)

    outcome.record_repairs(run, prepared.repaired)
    outcome.record_validation(run, validated, tuned.params)
    outcome.record_verdict(run, version)
    training = Training(
        prepared.repaired, history.quarantine, validated, tuned.trials, fitted.importance, version.verdict
    )
    return champion, version, training


@flow
def train(
    history: p.History = None,
    recipe: p.Recipe = None,
    search: p.Search = None,
    as_of: p.AsOf = None,
    force: p.Force = False,
    publish: p.Publish = True,
    out: p.Out = None,
    config: p.Config = None,
    settings: p.Overrides = None,
) -> RunRecord:
    """Train a model on the history. It becomes the champion if it passes the gate."""
    with open_run(config, settings, publish, as_of, history=history, recipe=recipe, search=search) as run:
        time, out = resolve_time(as_of), check_out(out, run.settings)
        ingested = cut_at(add_weather(run, read_files(run)), time)
        _, version, training = train_model(run, ingested, force)
        subject = outcome.describe_subject(run, version, ingested, training.repaired)
        outcome.keep_report(run, report("train", subject, training, None))
        if out:
            outcome.deliver(run, out, run.shelf.read(training.validated.backtest))
    return run.result
