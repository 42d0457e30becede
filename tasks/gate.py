from datetime import UTC, datetime

from ..forecasting.monitoring.gate import ChampionSummary, decide_promotion
from ..runtime.alerts import Alert
from ..runtime.artifacts import show_text
from ..runtime.run import Run, current_run
from ..runtime.stage import current_task, stage
from ..schemas.records import DataCheck
from ..schemas.settings import Params, TrainingSettings
from ..store.cache import fingerprint
from ..store.champion import find_same_version, fingerprint_model_code
from ..store.models import Model, Version, keep_version, next_number
from ..store.results import Fitted, Ingested, Validated


@stage("gate", cached=False)
def gate(
    history: Ingested,
    settings: TrainingSettings,
    params: Params,
    validated: Validated,
    fitted: Fitted,
    champion: Version | None,
    check: DataCheck | None,
    force: bool,
) -> Version:
    """Decide whether the model becomes the champion, and keep it as a version either way."""
    task, run, code, stored = current_task(), current_run(), fingerprint_model_code(), history.to_stored()
    identity = fingerprint(code, stored, settings, params)
    if champion and (same := find_same_version(run.workspace, champion, identity, force)):
        task.log(f"the model is version {same.number} again: {same.verdict.reason}")
        task.unchanged = True
        return _record_verdict(run, same)

    if champion and champion.model.history.counts.digest == history.counts.digest:
        check = DataCheck(True, "the counts are those that the champion learnt from")
    scores = task.tables.read(validated.scores)
    summary = champion and ChampionSummary(champion.number, champion.model.settings.recipe, champion.model.metrics)
    verdict = decide_promotion(recipe=settings.recipe, scores=scores, champion=summary, check=check, force=force)
    number = next_number(run.workspace)
    version = Version(
        number=number,
        lineage=champion.lineage if champion else number,
        created=datetime.now(UTC),
        run_id=run.record.run_id,
        fingerprint=identity,
        inputs=history.inputs,
        verdict=verdict,
        model=Model(fitted.model, code, params, settings, stored, validated.scores, validated.metrics),
    )
    outcome = "promoted" if verdict.promoted else "not promoted"
    subject = "the model would be" if run.record.trial else f"version {number} is"
    task.log(f"{subject} {outcome}: {verdict.reason}", level="INFO" if verdict.promoted else "WARNING")
    task.warn(*verdict.warnings)
    if not run.record.trial:
        keep_version(run.workspace, run.changes, version)
        if not verdict.promoted:
            subject = f"bikecast: model version {number} refused"
            run.alerts.append(Alert(kind="refused", event=identity, subject=subject, body=verdict.reason))
    return _record_verdict(run, version)


def _record_verdict(run: Run, version: Version) -> Version:
    verdict, record = version.verdict, run.record
    record.promoted, record.verdict = verdict.promoted and not record.trial, verdict.reason
    record.version = None if record.trial else version.number
    record.attention += verdict.warnings
    if not verdict.promoted:
        record.attention.append(f"The model was refused: {verdict.reason}.")
    title = f"Model version {version.number}: {'promoted' if verdict.promoted else 'not promoted'}"
    show_text("gate", "A trial of the gate" if record.trial else title, [verdict.reason, *verdict.warnings])
    return version
