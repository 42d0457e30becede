"""Where each URL and query is copied to, so that the stages see only files."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from ..schemas.remote import Remote
from ..schemas.settings import SOURCES, LocalSettings, Settings, SourceCopy
from ..store.files import digest_text
from ..store.remote.mirror import locate_mirrors
from ..store.workspace import Workspace

NAME_CHARACTERS = 80


def localise(settings: Settings) -> LocalSettings:
    """The settings, with the path of its copy in place of each remote source. `fetch` makes the copies."""
    mirrors = locate_mirrors(Workspace(settings.workspace.resolve()))
    copies: dict[Remote, SourceCopy] = {}
    seen: Counter[str] = Counter()

    def locate(setting: str, source: Path | Remote) -> Path:
        if isinstance(source, Path):
            return source
        if source not in copies:
            # No secret is in a path, so a new password or signature changes none. Look-alikes are numbered.
            name = _name_file(setting, source)
            seen[name] += 1
            folder = digest_text(f"{source} {source.query} {source.endpoint_url}")[:12]
            seen[folder] += 1
            if seen[name] > 1 and (source.kind == "database" or seen[folder] > 1):
                name = f"{seen[name]}-{name}"
            copies[source] = SourceCopy(source=source, path=mirrors / f"{folder}-{seen[folder]}" / name)
        return copies[source].path

    values = dict(settings)
    for setting in SOURCES:
        given = values[setting]
        many = isinstance(given, tuple)
        values[setting] = tuple(locate(setting, each) for each in given) if many else given and locate(setting, given)
    return LocalSettings.model_construct(settings.model_fields_set, **values, copies=tuple(copies.values()))


def _name_file(setting: str, source: Remote) -> str:
    """Messages name a file, and `--column station=file` takes stations from that name."""
    if source.kind == "database":
        return f"{setting}-query.parquet"
    path = re.split("[?#]", source.parts["rest"])[0] if source.kind == "web" else source.parts["rest"]
    last = path.rstrip("/").rpartition("/")[2]
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", unquote(last) if source.kind == "web" else last)
    return name[-NAME_CHARACTERS:].strip(". ") or setting
