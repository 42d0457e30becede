"""A run's settings and options, resolved and checked once, before any work is done."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..schemas.errors import InputError
from ..schemas.remote import Remote
from ..schemas.settings import Settings
from ..sources import example
from ..sources.files.find import TABLE_SUFFIXES, find_files
from ..store.models import read_champion
from ..store.workspace import Workspace

EXTENSIONS = (".csv", ".parquet", ".xlsx")
TIME_SETTINGS = ("timezone", "weather_timezone", "day_first", "date_format")
# How the champion's files were read is how their successors must be read, unless the user says otherwise.
INHERITED = (*TIME_SETTINGS, "country", "columns", "units", "inputs", "only", "absent_rows")
PERIODS = ("exclude", "closures", "events")


@dataclass(frozen=True)
class RunOptions:
    """What holds for one run alone, and is no setting."""

    publish: bool = False
    as_of: str | None = None
    out: Path | None = None
    format: str | None = None
    other_inputs: tuple[Path, ...] = ()  # Files that `out` may not replace, beside those in the settings.
    example_if_unset: bool = False  # With no history and no settings file, use the bundled example.
    inherit_from_champion: bool = False


def complete_settings(settings: Settings, options: RunOptions, workspace: Workspace, configured: bool) -> Settings:
    """The settings, with what the example or the champion gives for those that the user has left unset."""
    if options.example_if_unset and not (settings.history or configured):
        future, country = settings.future or example.FUTURE, settings.country or example.COUNTRY
        return settings.model_copy(update={"history": (example.HISTORY,), "future": future, "country": country})
    if options.inherit_from_champion and (champion := read_champion(workspace)):
        unset = [name for name in INHERITED if name not in settings.model_fields_set]
        inherited = {name: getattr(champion.model.settings, name) for name in unset}
        # A period that has been taken out of the settings file is over. One that was given beside the file still holds.
        for name in (name for name in PERIODS if name in champion.overrides or not configured):
            inherited[name] = tuple(dict.fromkeys(getattr(champion.model.settings, name) + getattr(settings, name)))
        return settings.model_copy(update=inherited)
    return settings


def check_out(options: RunOptions, settings: Settings) -> Path | None:
    """The absolute path of `--out`, once it is clear that it can be written and harms nothing."""
    if (out := options.out) is None:
        if options.format:
            raise InputError(f"--format {options.format} needs --out, the file to write.")
        return None
    path = out.expanduser().resolve()
    if path.suffix.lower() not in EXTENSIONS or path.is_dir():
        raise InputError(f"--out {out} must name a file that ends in {' or '.join(EXTENSIONS)}.")
    if not os.access(next(folder for folder in path.parents if folder.exists()), os.W_OK | os.X_OK):
        raise InputError(f"--out {out} lies in a folder that cannot be written to.")
    if any(map(path.is_relative_to, Workspace(settings.workspace.resolve()).owned)):
        raise InputError(f"--out {out} lies among the workspace's own files. Choose another folder.")
    patterns = [each for each in (*_list_inputs(settings), *options.other_inputs) if isinstance(each, Path)]
    if path.exists() and patterns and any(map(path.samefile, find_files(patterns, (*TABLE_SUFFIXES, ".json")))):
        raise InputError(f"--out {out} is one of the input files, which are never changed. Choose another name.")
    if any(path.is_relative_to(pattern.resolve()) or path.match(str(pattern)) for pattern in patterns):
        raise InputError(f"--out {out} would be read as input by the next run. Choose another folder or name.")
    return path


def check_destinations(settings: Settings) -> None:
    """What is delivered must be neither the workspace's own files nor the next run's input."""
    owned = Workspace(settings.workspace.resolve()).owned
    sources = [
        _spell(source) for source in _list_inputs(settings) if isinstance(source, Path) or source.kind == "bucket"
    ]
    for destination in settings.destinations:
        if isinstance(destination, Path) and any(map(destination.resolve().is_relative_to, owned)):
            raise InputError(f"The destination {destination} lies among the workspace's own files. Choose another.")
        file = f"{_spell(destination)}/20240101T0000-00000000/forecast.csv"
        if any(file.startswith(f"{source}/") or _is_matched(file, source) for source in sources):
            raise InputError(f"What goes to {destination} would be read as input by the next run. Choose another.")


def _list_inputs(settings: Settings) -> list[Path | Remote]:
    single = filter(None, [settings.future, settings.stations])
    return [*settings.history, *settings.weather, *settings.status, *settings.weather_forecasts, *single]


def _spell(place: Path | Remote) -> str:
    return place.resolve().as_posix() if isinstance(place, Path) else str(place).rstrip("/")


def _is_matched(file: str, glob: str) -> bool:
    """A glob that matches a folder takes all that is in it."""
    from fsspec.utils import glob_translate

    pattern, parts = glob_translate(glob), file.split("/")
    return any(re.match(pattern, "/".join(parts[:end])) for end in range(1, len(parts) + 1))
