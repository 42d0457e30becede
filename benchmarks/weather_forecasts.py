"""Measure how well real weather forecasts foresee a day, by lead. The forecaster's trust in them comes from this table.

PUBLIC_DATA_DIR=... python benchmarks/weather_forecasts.py
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

USUAL_WINDOW = "31D"  # The weather of the month around a day stands for its season's.
MIN_FORECASTS = 100  # For a lead to be listed.


def remove_season(days: pd.DataFrame, forecast: pd.Series, observed: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Both less the place's usual value for the date. The forecast also loses its mean error at that place."""
    by_date = observed.groupby([days["date"], days["place"]]).first().unstack()
    usual = by_date.rolling(USUAL_WINDOW, center=True).mean().stack()
    usual = usual.reindex(pd.MultiIndex.from_frame(days[["date", "place"]])).to_numpy()
    return forecast - usual - (forecast - observed).groupby(days["place"]).transform("mean"), observed - usual


def measure_skill(days: pd.DataFrame) -> pd.DataFrame:
    """For each lead in days: the correlations of the mean temperature and of the rain's square root, and the error."""
    temps = ((days[f"{kind}temp_max"] + days[f"{kind}temp_min"]) / 2 for kind in ("", "obs_"))
    rains = (np.sqrt(days[f"{kind}precipitation"]) for kind in ("", "obs_"))
    (temp, true_temp), (rain, true_rain) = remove_season(days, *temps), remove_season(days, *rains)
    leads = days["lead_days"]
    table = {
        "forecasts": leads.value_counts().sort_index(),
        "temp_correlation": temp.groupby(leads).corr(true_temp),
        "temp_error": (temp - true_temp).groupby(leads).std(),
        "rain_correlation": rain.groupby(leads).corr(true_rain),
    }
    return pd.DataFrame(table).query(f"forecasts >= {MIN_FORECASTS}")


if __name__ == "__main__":
    archive = pd.read_parquet(Path(os.environ["PUBLIC_DATA_DIR"]) / "weather_forecasts/us_daily_openmeteo.parquet")
    print(measure_skill(archive.dropna().astype({"date": "datetime64[us]"})).round(2).to_string())
