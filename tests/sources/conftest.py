import io

import pandas as pd
import pytest
from bikecast.schemas import tables
from bikecast.schemas.settings import InputSettings
from bikecast.schemas.sheets import SHEET_SCHEMAS
from bikecast.sources.counts.contents import FileContents, FileFacts
from bikecast.sources.counts.history import read_history
from bikecast.sources.counts.per_file import read_file


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Save text, bytes or a frame in a folder of its own."""

    def write(content, name="rides.csv"):
        path = tmp_path_factory.mktemp("input") / name
        if isinstance(content, pd.DataFrame) and name.endswith(".parquet"):
            content.to_parquet(path)
        elif isinstance(content, pd.DataFrame) and name.endswith(".xlsx"):
            content.to_excel(path, index=False)
        elif isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read(write):
    """A History from paths or contents. With `stored`, each part goes through Parquet and every table is validated."""

    def read(*files, stored=False, stations=None, **options):
        settings = InputSettings(**options)
        paths = [file if hasattr(file, "suffix") else write(file, f"{'abcd'[at]}.csv") for at, file in enumerate(files)]
        keep = store if stored else lambda contents: contents
        listed = None if stations is None else write(stations, "stations.csv")
        history = read_history(paths, settings, lambda some, how: [keep(read_file(path, how)) for path in some], listed)
        for name in ("counts", "weather", "stations", "ledger", "quarantine") if stored else ():
            getattr(tables, name.title()).validate(getattr(history, name))
        return history

    return read


def store(part):
    sheets = [
        {name: SHEET_SCHEMAS[name].validate(pd.read_parquet(io.BytesIO(own[name].to_parquet()))) for name in own}
        for own in part.tables
    ]
    return FileContents(sheets, FileFacts.model_validate_json(part.facts.model_dump_json()))
