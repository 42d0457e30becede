"""Repair, features and target in one call, for the API and for refitting a champion. The flows run them as tasks."""

from datetime import datetime

import pandas as pd

from ..schemas.records import Span
from ..schemas.settings import TrainingSettings
from .cleaning.repair import repair_history
from .features.table import build_features
from .features.target import build_target, require_rides
from .models.recipes import RECIPES, choose_weather


def prepare_tables(
    counts: pd.DataFrame,
    weather: pd.DataFrame,
    unreadable: pd.DataFrame,
    span: Span,
    settings: TrainingSettings,
    trained_from: datetime | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features over `span`, and Target."""
    clean = repair_history(counts, weather, unreadable, settings)
    weather = choose_weather(settings.recipe, weather, clean.weather)
    features = build_features(weather, span, settings, trained_from)
    return features, build_target(require_rides(clean.counts), RECIPES[settings.recipe].reference)
