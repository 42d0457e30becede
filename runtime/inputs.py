"""The user's files: their digests, and a guard against reading one that is still being written."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..schemas.errors import InputError
from ..sources.files.find import find_files
from ..store.cache import digest_input
from ..store.remote.mirror import locate_mirrors
from ..store.workspace import Workspace


def digest_files(workspace: Workspace, patterns: Sequence[Path]) -> dict[Path, str]:
    """The digest of each file that the patterns match, but for the workspace's own if it lies in such a folder."""
    inside = [pattern for pattern in patterns if pattern.is_relative_to(locate_mirrors(workspace))]
    files = [
        path
        for path in find_files(patterns)
        if path in patterns or not path.is_relative_to(workspace.root) or any(map(path.is_relative_to, inside))
    ]
    if patterns and not files:
        raise InputError(f"There is no file to read in {', '.join(map(str, patterns))}.")
    try:
        return {path: digest_input(workspace, path) for path in files}
    except PermissionError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


@contextmanager
def reading_files(workspace: Workspace, patterns: Sequence[Path]) -> Iterator[dict[Path, str]]:
    """The files with their digests. If they change meanwhile, a transient error makes the stage try again."""
    before = digest_files(workspace, patterns)
    try:
        yield before
    except InputError:
        if digest_files(workspace, patterns) == before:
            raise
    if digest_files(workspace, patterns) != before:
        raise OSError(errno.EAGAIN, "An input file changed while it was being read")
