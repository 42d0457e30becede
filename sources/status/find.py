"""Which files hold the status, and what lies beside them."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from ...schemas.settings import InputSettings
from ..files.find import TABLE_SUFFIXES, find_files
from ..files.frames import InputFile
from ..stations.listing import read_listing, tidy_listing
from .documents import open_documents
from .gbfs import parse_document, read_information, read_zone


def find_status_files(patterns: Sequence[Path]) -> list[Path]:
    return find_files(patterns, (*TABLE_SUFFIXES, ".json"))


def find_listings(
    stations: InputFile | None, files: Sequence[InputFile], settings: InputSettings
) -> list[pd.DataFrame]:
    """The user's list of stations, and the last station_information among the files of status."""
    files = [path for path in files if path != stations]
    documents = (document for path in files[::-1] for document in open_documents(path, "station_information"))
    found = [tidy_listing(read_information(parse_document(*document))) for document in islice(documents, 1)]
    return [read_listing(stations, settings), *found] if stations else found


def list_neighbours(files: Sequence[InputFile]) -> list[Path]:
    """The system_information in the files' folders."""
    folders = {path.parent for path in files if isinstance(path, Path)}
    return sorted(path for folder in folders for path in folder.glob("system_information*.json*"))


def find_zone(files: Sequence[InputFile]) -> str | None:
    """That of a system_information among the files."""
    documents = (document for path in files for document in open_documents(path, "system_information"))
    return next(filter(None, (read_zone(parse_document(*document)) for document in documents)), None)
