"""The champion's policy: when new counts are checked against it, when it is refitted, and when it is challenged.

Whether a new model replaces it is decided in `forecasting/monitoring/gate.py`.
"""

from collections.abc import Sequence
from datetime import datetime

from ..schemas.errors import DamagedWorkspaceError, InputError
from ..schemas.findings import Continuation, Export, ScreenMemory
from ..schemas.records import Span, Verdict
from ..schemas.settings import ModelSettings, Params, TrainingSettings
from .cache import fingerprint_code, list_files
from .models import StoredHistory, Version, is_history_intact, list_versions, locate_version, read_champion
from .workspace import Workspace

COMPARED_SETTINGS = ("recipe", "params", "country", "exclude", "closures", "inputs")  # They change what is learnt.


def require_champion(workspace: Workspace) -> Version:
    """The champion, with the tables that a forecast needs of it."""
    if not (champion := read_champion(workspace)):
        raise InputError(f"There is no model in {workspace.root} yet. Run `bikecast train` or `bikecast run`.")
    if not is_history_intact(workspace, champion.model.history):
        folder = locate_version(workspace, champion.number)
        raise DamagedWorkspaceError(f"The champion's tables in {folder} are damaged. Use `bikecast rollback`.")
    return champion


def has_new_counts(workspace: Workspace, champion: Version, history: StoredHistory) -> bool:
    """Whether the history differs from the champion's, and the champion's is intact to check it against."""
    known = champion.model.history
    return known.counts.digest != history.counts.digest and is_history_intact(workspace, known)


def find_damage(workspace: Workspace, champion: Version, history: StoredHistory) -> str | None:
    """Why new counts cannot be checked against the champion's, as a clause."""
    known = champion.model.history
    if known.counts.digest == history.counts.digest or is_history_intact(workspace, known):
        return None
    return f"the tables of version {champion.number} are damaged, so the new counts cannot be checked"


def continue_unchanged(history: Span, whole: bool) -> Continuation:
    """For counts that the champion has learnt, or that were checked when they came."""
    end = history.end.replace(tzinfo=None)
    return Continuation(end, end, whole=whole)


def is_settled(history: Span, exports: Sequence[Export], known: Continuation | None, memory: ScreenMemory) -> bool:
    """Whether the check of new data has nothing to do: no count is new, and nothing is or was in doubt."""
    nothing_new = known and not known.loss and known.unseen_start >= history.end.replace(tzinfo=None)
    doubtful = memory.doubts or memory.accepted or any(each.cut_off or each.overrules for each in exports)
    return bool(nothing_new and not doubtful)


def recall_holds(champion: Version, memory: ScreenMemory) -> ScreenMemory:
    """The memory with the champion's own holds, which it may have lost since, as after a rollback."""
    known = {doubt.id for doubt in memory.doubts}
    doubts = (*(doubt for doubt in champion.model.holds if doubt.id not in known), *memory.doubts)
    return memory.model_copy(update={"doubts": doubts})


def has_seen_later_counts(champion: Version, history: StoredHistory, as_of: datetime | None) -> bool:
    """A forecast with an earlier --as-of must not use what the champion learnt from them."""
    return as_of is not None and champion.model.history.ends_after(history)


def is_challenged(champion: Version, model: ModelSettings, tuned: Params) -> bool:
    """Whether tuning chose other params than the champion's. Settings that the user changed are not challenged."""
    same_settings = champion.model.settings.narrow(ModelSettings) == model.narrow(ModelSettings)
    return same_settings and champion.model.params != tuned


def needs_comparison(champion: Version, settings: TrainingSettings, tuned: Params) -> bool:
    """Whether the user has changed what is learnt, by a setting or by another search that chose other params."""
    changed = any(getattr(champion.model.settings, name) != getattr(settings, name) for name in COMPARED_SETTINGS)
    return changed or (champion.model.params != tuned and not is_challenged(champion, settings, tuned))


def fingerprint_model_code() -> str:
    return fingerprint_code("forecasting")


def find_refit_reason(workspace: Workspace, champion: Version) -> str | None:
    """Why the champion's model file cannot be used, so that it must be fitted again from what its version kept."""
    if not workspace.is_intact(champion.model.file):
        return "the champion's model file is damaged or missing"
    if champion.model.code != fingerprint_model_code():
        return "the champion was fitted by other versions of bikecast or its libraries"
    return None


def find_same_version(
    workspace: Workspace, champion: Version, identity: str, verdict: Verdict, force: bool
) -> Version | None:
    """The version with this fingerprint, if it is the champion, is refused once more, or was rolled back."""
    if champion.fingerprint == identity:
        return champion if all(map(workspace.is_intact, list_files(champion.model))) else None
    for version in reversed(list_versions(workspace)) if not force else ():
        if version.number > champion.number and version.fingerprint == identity:
            if not version.verdict.promoted:
                return None if verdict.promoted else version.model_copy(update={"verdict": verdict})
            reason = f"it was rolled back to version {champion.number}; --force promotes it again"
            return version.model_copy(update={"verdict": Verdict(promoted=False, reason=reason)})
    return None
