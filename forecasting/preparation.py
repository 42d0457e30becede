"""Repair, features, holds and target in one call, for the API and for the champion. The flows run them as tasks."""

from collections.abc import Callable
from datetime import datetime

import pandas as pd

from ..schemas.records import Span
from ..schemas.settings import TrainingSettings
from .cleaning.repair import repair_history
from .features.table import build_features
from .features.target import build_target, require_rides
from .models.recipes import RECIPES, choose_weather

Screen = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]  # From clean Counts and Features, to Counts.


def prepare_tables(
    counts: pd.DataFrame,
    weather: pd.DataFrame,
    unreadable: pd.DataFrame,
    span: Span,
    settings: TrainingSettings,
    trained_from: datetime | None = None,
    screen: Screen = lambda counts, features: counts,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features over `span`, and Target. `screen` flags the counts to hold back."""
    clean = repair_history(counts, weather, unreadable, settings)
    weather = choose_weather(settings.recipe, weather, clean.weather)
    features = build_features(weather, span, settings, trained_from)
    return features, build_target(require_rides(screen(clean.counts, features)), RECIPES[settings.recipe].reference)
