"""Build the HTML reports, with their charts, from a run's tables."""
