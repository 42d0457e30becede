"""Checks of new data, the gate on new models, and live scores."""
