"""Folds, backtests, metrics and tuning."""
