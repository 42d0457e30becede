"""The tasks of the `study` flow."""
