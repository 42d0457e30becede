"""The workspace: validated tables, runs, models and forecasts."""
