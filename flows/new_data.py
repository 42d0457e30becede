"""recognise and screen: the two steps in which `train`, `predict` and `run` check new counts."""

from dataclasses import replace

from ..forecasting.monitoring.findings import describe_doubts
from ..runtime.findings import forget_findings, recall_findings, record_findings
from ..runtime.run import Run
from ..schemas.findings import Continuation, Screening
from ..schemas.tables import Features
from ..store.champion import continue_unchanged, find_damage, has_new_counts, is_settled, recall_holds
from ..store.files import Table
from ..store.models import Version, read_champion
from ..store.results import Ingested, Recognised, Repaired
from ..tasks.ingest import refuse_renumbering
from ..tasks.recognise import recognise
from ..tasks.screen import screen


def meet_champion(run: Run, history: Ingested, force: bool) -> tuple[Version | None, Recognised]:
    """The champion that a model of this history must beat, or none for a new start."""
    if not (champion := read_champion(run.workspace)):
        known = Recognised(new_start="it is the first model")
    elif has_new_counts(run.workspace, champion, history):
        known = recognise(champion.model, history, force, run.configured)
    else:
        damaged = find_damage(run.workspace, champion, history)
        known = Recognised(None if damaged else continue_unchanged(history, whole=True))
    if not known.new_start:
        return champion, known
    refuse_renumbering(history)
    forget_findings(run)
    return None, known


def screen_history(
    run: Run,
    champion: Version | None,
    history: Ingested,
    continuation: Continuation | None,
    repaired: Repaired,
    features: Table[Features],
    force: bool = False,
    remember: bool = True,
) -> tuple[Repaired, Screening]:
    """The repaired history with its held counts flagged. With `remember`, its doubts become the open findings."""
    memory = recall_findings(run).memory
    memory = recall_holds(champion, memory) if champion else memory
    screening = Screening(memory)
    if not is_settled(history, history.exports, continuation, memory):
        screened = screen(repaired.clean_counts, features, history.exports, memory, continuation, force, run.settings)
        repaired, screening = replace(repaired, clean_counts=screened.clean_counts), screened.screening
    if remember:
        record_findings(run, "data", describe_doubts(screening.memory.doubts), screening.memory)
    return repaired, screening
