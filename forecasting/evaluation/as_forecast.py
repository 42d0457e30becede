"""The Features that each origin of a backtest would have had: the weather before it, and the forecasts of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ...schemas.columns import AREA, WEATHER, WEATHER_LEAD
from ...schemas.records import Span
from ...schemas.settings import TrainingSettings
from ..cleaning.weather import repair_weather
from ..features.table import build_features
from ..models.recipes import choose_weather
from .folds import Split

KEY = ["datetime", "site"]


@dataclass(frozen=True)
class WeatherAsForecast:
    observed: pd.DataFrame  # Weather, before repair.
    unreadable: pd.DataFrame  # Ledger
    forecasts: pd.DataFrame  # OriginWeather
    span: Span
    settings: TrainingSettings

    def build_features(self, origin: pd.Timestamp) -> pd.DataFrame:
        """The weather is cut before it is repaired, since a repair draws on the readings after a fault too."""
        weather, unreadable = self._join(origin), self.unreadable
        unreadable = unreadable[unreadable["datetime"] < origin] if len(unreadable) else unreadable
        weather = choose_weather(self.settings.recipe, weather, repair_weather(weather, unreadable).weather)
        # Repair bridges a short gap between forecasts, and without a lead that would pass for an observation.
        uncovered = (weather["datetime"] >= origin) & weather[WEATHER_LEAD].isna()
        weather = weather.assign(**{name: weather[name].mask(uncovered) for name in WEATHER if name in weather})
        return build_features(weather, self.span, self.settings)

    def _join(self, origin: pd.Timestamp) -> pd.DataFrame:
        """From `origin` on, the history gives only the calendar and the user's own inputs."""
        observed, forecast = self.observed, self.forecasts[self.forecasts["origin"] == origin]
        if "site" in observed or "site" in forecast:
            observed, forecast = (t if "site" in t else t.assign(site=AREA) for t in (observed, forecast))
        key, later = [name for name in KEY if name in observed], observed["datetime"] >= origin
        planned = observed[later].drop(columns=[*WEATHER, WEATHER_LEAD], errors="ignore")
        planned = planned[planned.drop(columns=key).notna().any(axis=1)]
        coming = planned.merge(forecast.filter([*key, *WEATHER, WEATHER_LEAD]), how="outer", on=key)
        return pd.concat([observed[~later], coming], ignore_index=True)


def describe_coverage(forecasts: pd.DataFrame, target: pd.DataFrame, splits: Sequence[Split]) -> tuple[str, bool]:
    """How many of the held-out steps have a forecast in this OriginWeather, and whether that is most of them."""
    known = forecasts[forecasts[WEATHER_LEAD].notna()]
    held = {split.origin: split.select_held(target)["datetime"].drop_duplicates() for split in splits}
    steps = [times.isin(known["datetime"][known["origin"] == origin]) for origin, times in held.items()]
    covered, total = sum(int(each.sum()) for each in steps), sum(map(len, steps))
    note = f"forecasts that were issued by their origin cover {covered:,} of the {total:,} steps to replay"
    return note + "; the others have no weather" * (covered < total), 2 * covered > total
