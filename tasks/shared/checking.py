"""`check`: ingest and repair, with no server and no run."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from ...forecasting.kinship import find_stranger
from ...runtime.cores import map_on_cores
from ...schemas.columns import AREA
from ...schemas.settings import InputSettings, PeriodSettings, Settings
from ...store.journal import hold_workspace
from ...store.models import is_whole, locate_pointer, read_champion
from ...store.shelf import Shelf
from .reading import add_weather_files, read_history
from .repairing import repair_tables
from .results import Ingested, Repaired


@dataclass(frozen=True)
class Checked:
    ingested: Ingested
    repaired: Repaired
    read: tuple[str, ...]
    changed: tuple[str, ...]


def check_files(shelf: Shelf, settings: Settings) -> Checked:
    reading = settings.part(InputSettings)
    history, read = read_history(shelf, settings.history, reading, partial(map_on_cores, settings.workers))
    if settings.weather:
        history, more = add_weather_files(shelf, history, settings.weather, reading)
        read += more
    periods = settings.part(PeriodSettings)
    repaired, changed = repair_tables(shelf, history.counts, history.weather, history.unreadable, periods)
    return Checked(history, repaired, read, changed)


def retire_stranger(shelf: Shelf, history: Ingested) -> str | None:
    """Leave a workspace that is being set up for this history without the champion of another, such as the example."""
    workspace = shelf.workspace
    with hold_workspace(workspace):
        champion = read_champion(workspace)
        if not (champion and is_whole(workspace, champion.model.history)):
            return None
        if not find_stranger(shelf.read(champion.model.history.counts), shelf.read(history.counts)):
            return None
        locate_pointer(workspace).unlink()
    return f"version {champion.number} learnt from another history, and is the champion no longer"


def join_clean(shelf: Shelf, checked: Checked) -> pd.DataFrame:
    """Counts, station names and weather as one table, which reads back as the same history."""
    counts, weather = shelf.read(checked.repaired.clean_counts), shelf.read(checked.repaired.clean_weather)
    counts = name_stations(counts, shelf.read(checked.ingested.stations))
    if "site" not in weather:
        return counts.merge(weather, on="datetime", how="left")
    area = counts[["datetime"]].merge(weather[weather["site"] == AREA].drop(columns="site"), how="left")
    own = weather.assign(site=weather["site"].cat.set_categories(counts["station"].cat.categories)).dropna(
        subset="site"
    )
    joined = counts.merge(own.rename(columns={"site": "station"}), on=["datetime", "station"], how="left")
    return joined.fillna(area.drop(columns="datetime"))


def name_stations(table: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """The table with `station_name` beside `station`, if the input had names."""
    if "station" not in table or stations["name"].isna().all():
        return table
    ids = table["station"].cat
    names = stations.set_index("station")["name"].reindex(ids.categories).array.take(ids.codes.to_numpy())
    named = table.copy(deep=False)
    named.insert(list(table.columns).index("station") + 1, "station_name", pd.Series(names, table.index))
    return named
