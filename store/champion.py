"""The champion's policy: when new counts are checked against it, when it is refitted, and when it is challenged.

Whether a new model replaces it is decided in `forecasting/monitoring/gate.py`.
"""

from ..schemas.errors import DamagedWorkspaceError, InputError
from ..schemas.records import Verdict
from ..schemas.settings import ModelSettings, Params
from .cache import fingerprint_code, list_files
from .models import StoredHistory, Version, is_history_intact, list_versions, locate_version, read_champion
from .workspace import Workspace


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


def may_start_afresh(force: bool, has_settings_file: bool) -> bool:
    """Whether another system's history may replace the champion. A settings file ties a folder to one system."""
    return force or not has_settings_file


def has_seen_later_counts(champion: Version, history: StoredHistory) -> bool:
    """A forecast with an earlier --as-of must not use what the champion learnt from them."""
    return champion.model.history.ends_after(history)


def is_challenged(champion: Version, model: ModelSettings, tuned: Params) -> bool:
    """Whether tuning chose other params than the champion's. Settings that the user changed are not challenged."""
    same_settings = champion.model.settings.narrow(ModelSettings) == model.narrow(ModelSettings)
    return same_settings and champion.model.params != tuned


def fingerprint_model_code() -> str:
    return fingerprint_code("forecasting")


def find_refit_reason(workspace: Workspace, champion: Version) -> str | None:
    """Why the champion's model file cannot be used, so that it must be fitted again from what its version kept."""
    if not workspace.is_intact(champion.model.file):
        return "the champion's model file is damaged or missing"
    if champion.model.code != fingerprint_model_code():
        return "the champion was fitted by other versions of bikecast or its libraries"
    return None


def find_same_version(workspace: Workspace, champion: Version, identity: str, force: bool) -> Version | None:
    """The version with this fingerprint, if it is the champion, or was refused or rolled back after it."""
    if champion.fingerprint == identity:
        return champion if all(map(workspace.is_intact, list_files(champion.model))) else None
    for version in reversed(list_versions(workspace)) if not force else ():
        if version.number > champion.number and version.fingerprint == identity:
            if not version.verdict.promoted:
                return version
            reason = f"it was rolled back to version {champion.number}; --force promotes it again"
            return version.model_copy(update={"verdict": Verdict(promoted=False, reason=reason)})
    return None
