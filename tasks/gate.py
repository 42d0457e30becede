from datetime import UTC, datetime

from ..forecasting.gate import Rival, judge
from ..forecasting.soundness import Soundness
from ..runtime.alerts import Alert
from ..runtime.run import Run, current_run
from ..runtime.stage import stage
from ..schemas.records import Verdict
from ..store.memos import fingerprint, list_files
from ..store.models import Model, Version, keep_version, list_versions, next_number
from .shared.results import Screened


@stage("gate", cached=False)
def gate(
    model: Model, inputs: dict[str, str], champion: Version | None, screened: Screened | None, force: bool
) -> Version:
    """Decide whether the model becomes the champion, and keep it as a version either way."""
    run = current_run()
    identity = fingerprint(model.history, model.settings, model.params)
    if champion and (twin := _find_twin(run, identity, champion, force)):
        run.mark_unchanged(f"the model is version {twin.number} again: {twin.verdict.reason}")
        return twin

    soundness = screened and Soundness(screened.sound, screened.reason)
    if champion and champion.model.history.counts.digest == model.history.counts.digest:
        soundness = Soundness(True, "the counts are those that the champion learnt from")
    verdict = judge(
        recipe=model.settings.recipe,
        scores=run.shelf.read(model.scores),
        champion=champion and Rival(champion.number, champion.model.settings.recipe, champion.model.metrics),
        soundness=soundness,
        force=force,
    )
    number = next_number(run.workspace)
    version = Version(
        number=number,
        lineage=champion.lineage if champion else number,
        created=datetime.now(UTC),
        run_id=run.record.run_id,
        fingerprint=identity,
        inputs=inputs,
        verdict=verdict,
        model=model,
    )
    outcome = "promoted" if verdict.promoted else "not promoted"
    subject = "the model would be" if run.record.trial else f"version {number} is"
    run.log(f"{subject} {outcome}: {verdict.reason}", level="INFO" if verdict.promoted else "WARNING")
    run.warn(*verdict.warnings)
    if not run.record.trial:
        keep_version(run.workspace, run.changes, version)
        if not verdict.promoted:
            subject = f"bikecast: model version {number} refused"
            run.alerts.append(Alert(kind="refused", event=identity, subject=subject, body=verdict.reason))
    return version


def _find_twin(run: Run, identity: str, champion: Version, force: bool) -> Version | None:
    """The same model, if it is the champion, or has been refused or rolled back since the champion was chosen."""
    if champion.fingerprint == identity:
        return champion if all(map(run.workspace.is_intact, list_files(champion.model))) else None
    for version in reversed(list_versions(run.workspace)) if not force else ():
        if version.number > champion.number and version.fingerprint == identity:
            if not version.verdict.promoted:
                return version
            reason = f"it was rolled back to version {champion.number}; --force promotes it again"
            return version.model_copy(update={"verdict": Verdict(promoted=False, reason=reason)})
    return None
