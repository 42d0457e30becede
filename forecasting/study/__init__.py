"""The `study` flow's modelling code: predict one column of a table that is not a time series."""
