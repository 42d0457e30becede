from datetime import UTC, datetime

from ..forecasting.monitoring.gate import decide_promotion
from ..runtime.artifacts import show_text
from ..runtime.findings import word_for_ui
from ..runtime.run import Run, current_run
from ..runtime.stage import current_task, stage
from ..schemas.findings import Doubt
from ..schemas.records import Case
from ..schemas.settings import Params, TrainingSettings
from ..store.cache import fingerprint
from ..store.champion import find_same_version, fingerprint_model_code
from ..store.models import Model, Version, keep_version, next_number
from ..store.results import Fitted, Ingested, Validated


@stage("gate", cached=False)
def gate(
    history: Ingested,
    holds: tuple[Doubt, ...],
    settings: TrainingSettings,
    params: Params,
    validated: Validated,
    fitted: Fitted,
    champion: Version | None,
    case: Case,
    force: bool,
) -> Version:
    """Decide whether the model becomes the champion, and keep it as a version either way."""
    task, run, code, stored = current_task(), current_run(), fingerprint_model_code(), history.to_stored()
    identity = fingerprint(code, stored, holds, settings, params)
    verdict = decide_promotion(settings.recipe, task.tables.read(validated.scores), case, force)
    if champion and (same := find_same_version(run.workspace, champion, identity, verdict, force)):
        task.log(f"the model is version {same.number} again: {same.verdict.reason}")
        task.unchanged = True
        return _record_verdict(run, same, "is still the champion")

    number = next_number(run.workspace)
    version = Version(
        number=number,
        lineage=champion.lineage if champion else number,
        created=datetime.now(UTC),
        run_id=run.record.run_id,
        fingerprint=identity,
        inputs=history.inputs,
        verdict=verdict,
        model=Model(fitted.model, code, params, settings, stored, validated.scores, validated.metrics, holds),
        overrides=run.overrides,
    )
    outcome = "promoted" if verdict.promoted else "not promoted"
    subject = "the model would be" if run.record.trial else f"version {number} is"
    task.log(f"{subject} {outcome}: {verdict.reason}", level="INFO" if verdict.promoted else "WARNING")
    task.warn(*verdict.warnings)
    if not run.record.trial:
        keep_version(run.workspace, run.changes, version)
    return _record_verdict(run, version, "is promoted")


def _record_verdict(run: Run, version: Version, success: str) -> Version:
    verdict, record = version.verdict, run.record
    record.promoted, record.verdict = verdict.promoted and not record.trial, verdict.reason
    record.version = None if record.trial else version.number
    title = f"Model version {version.number} {success if verdict.promoted else 'is refused'}"
    if record.trial:
        title = f"A trial: the gate would {'pass' if verdict.promoted else 'refuse'} this model"
    show_text("gate", title, [word_for_ui(line) for line in (verdict.reason, *verdict.warnings)])
    return version
