"""What the API takes in place of files, and how it tells what it found."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from ..schemas.errors import InputError
from ..schemas.findings import Finding
from ..sources.files.find import find_files
from ..sources.files.frames import InputFile, convert_frame

OneInput = pd.DataFrame | pd.Series | str | os.PathLike[str]  # A table, or the path of a file, a folder or a glob.
Inputs = OneInput | Sequence[OneInput]

log = logging.getLogger("bikecast")


def list_files(given: Inputs, name: str, find: Callable[[Sequence[Path]], list[Path]] = find_files) -> list[InputFile]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    frames = [item for item in items if isinstance(item, pd.DataFrame | pd.Series)]
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    if len(frames) + len(paths) < len(items):
        raise InputError(f"`{name}` must be a pandas DataFrame, a path, or a list of those.")
    names = [name] if len(frames) == 1 else [f"{name}[{place}]" for place in range(len(frames))]
    return [*find(paths), *map(convert_frame, frames, names, strict=True)]


def log_notes(notes: Sequence[str], cautions: Sequence[str] = ()) -> None:
    for caution in cautions:
        log.warning(caution)
    for note in notes:
        log.info(note)


def warn_of(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    for finding in findings:
        warnings.warn(re.sub(r"run `bikecast accept (\S+)`", r"fit with accept='\1'", finding.text), stacklevel=3)
    return findings
