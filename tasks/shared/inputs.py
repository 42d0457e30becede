"""The user's files, known by their content."""

import errno
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...schemas.errors import InputError
from ...sources.files import find_files
from ...store.memos import digest_input
from ...store.workspace import Workspace


def survey(workspace: Workspace, patterns: Sequence[Path]) -> dict[Path, str]:
    """The digest of each file that the patterns match, but for the workspace's own if it lies in such a folder."""
    files = [path for path in find_files(patterns) if path in patterns or not path.is_relative_to(workspace.root)]
    if not files:
        raise InputError(f"There is no file to read in {', '.join(map(str, patterns))}.")
    try:
        return {path: digest_input(workspace, path) for path in files}
    except PermissionError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


def only_file(files: Collection[Path], taker: str) -> Path:
    if len(files) > 1:
        raise InputError(
            f"{taker} takes one file, and {len(files)} match: {', '.join(path.name for path in files):.200}"
        )
    return next(iter(files))


def describe_files(workspace: Workspace, argument: object) -> object:
    """For a cache key: paths stand for their files' names and content."""
    if isinstance(argument, tuple) and argument and all(isinstance(item, Path) for item in argument):
        return [(path.name, digest) for path, digest in survey(workspace, argument).items()]
    return argument


@contextmanager
def unchanging(workspace: Workspace, patterns: Sequence[Path]) -> Iterator[dict[Path, str]]:
    """Survey the files, and raise a passing fault if they change meanwhile, as an export still being copied does."""
    before = survey(workspace, patterns)
    try:
        yield before
    except InputError:
        if survey(workspace, patterns) == before:
            raise
    if survey(workspace, patterns) != before:
        raise OSError(errno.EAGAIN, "An input file changed while it was being read")
