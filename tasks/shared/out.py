"""The file that `--out` names."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...schemas.errors import InputError
from ...schemas.settings import Settings
from ...sources.files import find_files
from ...store.formats import open_workspace

EXTENSIONS = (".csv", ".parquet")


def check_out(out: Path | None, settings: Settings, more_inputs: Sequence[Path] = ()) -> Path | None:
    """The absolute path, once it is clear that it can be written and harms nothing."""
    if out is None:
        return None
    path = out.expanduser().resolve()
    if path.suffix.lower() not in EXTENSIONS or path.is_dir():
        raise InputError(f"--out {out} must name a file that ends in {' or '.join(EXTENSIONS)}.")
    if not os.access(next(folder for folder in path.parents if folder.exists()), os.W_OK | os.X_OK):
        raise InputError(f"--out {out} lies in a folder that cannot be written to.")
    if any(map(path.is_relative_to, open_workspace(settings.workspace).owned)):
        raise InputError(f"--out {out} lies among the workspace's own files. Choose another folder.")
    patterns = [*settings.history, *settings.weather, *filter(None, [settings.future]), *more_inputs]
    if path.exists() and patterns and any(map(path.samefile, find_files(patterns))):
        raise InputError(f"--out {out} is one of the input files, which are never changed. Choose another name.")
    if any(path.is_relative_to(pattern.resolve()) or path.match(str(pattern)) for pattern in patterns):
        raise InputError(f"--out {out} would be read as input by the next run. Choose another folder or name.")
    return path


def check_format(format: str | None, out: Path | None) -> bool:
    """Whether Kaggle's format is wanted."""
    if format and not out:
        raise InputError(f"--format {format} needs --out, the file to write.")
    return format == "kaggle"
