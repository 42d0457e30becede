from pathlib import PurePath

from ..runtime.stage import current_task, stage
from ..schemas.settings import FetchSettings
from ..sources.files.find import TABLE_SUFFIXES, is_table
from ..store.remote.download import download_file, download_objects
from ..store.remote.mirror import Mirror, prune_mirrors
from ..store.remote.query import copy_query


@stage("fetch", cached=False, only_if=lambda settings: settings.copies)
def fetch(settings: FetchSettings) -> None:
    """Bring the workspace's copy of each URL and query up to date. The stages that follow read those as files."""
    task, changed = current_task(), False
    workspace = task.tables.workspace
    with workspace.lock("fetch"):  # `check` takes no other lock.
        for copy in settings.copies:
            mirror = Mirror(copy, 60 * settings.timeout_minutes)
            try:
                _renew(mirror)
            finally:  # What has come need not come again.
                mirror.save()
            task.log(f"{copy.source}: {_describe(mirror)}")
            changed |= bool(mirror.fetched or mirror.removed)
        prune_mirrors(workspace)
    task.unchanged = not changed


def _renew(mirror: Mirror) -> None:
    match mirror.source.kind:
        case "web":
            download_file(mirror)
        case "bucket":
            download_objects(mirror, _is_readable)
        case "database":
            copy_query(mirror)


def _is_readable(inner: PurePath) -> bool:
    return is_table(inner, (*TABLE_SUFFIXES, ".json"))


def _describe(mirror: Mirror) -> str:
    share = f"{mirror.fetched:,} of {len(mirror.files):,} files " * (len(mirror.files) > 1)
    fetched = f"{share}fetched, {mirror.bytes / 1e6:,.1f} MB" if mirror.fetched else "nothing new"
    return fetched + f"; {mirror.removed:,} gone from the source" * bool(mirror.removed)
