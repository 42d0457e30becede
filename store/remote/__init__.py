"""Copying sources into the workspace, and forecasts out of it: the web, buckets, folders and databases."""
