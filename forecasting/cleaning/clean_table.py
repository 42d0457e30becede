"""The clean history as one table, as `check --out` writes it."""

import pandas as pd

from ...schemas.columns import AREA, WEATHER_LEAD


def join_clean_table(counts: pd.DataFrame, weather: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """Counts, station names and weather as one table, which reads back as the same history."""
    counts = name_stations(counts.drop(columns="implied", errors="ignore"), stations)
    weather = weather.drop(columns=WEATHER_LEAD, errors="ignore")
    if "site" not in weather:
        return counts.merge(weather, on="datetime", how="left")
    area = counts[["datetime"]].merge(weather[weather["site"] == AREA].drop(columns="site"), how="left")
    sites = weather["site"].cat.set_categories(counts["station"].cat.categories)
    own = weather.assign(site=sites).dropna(subset="site")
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
