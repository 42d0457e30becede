"""Parsing a sheet's cells: numbers, dates, zones and units, with a quarantine for rows that fail."""
