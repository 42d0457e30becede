"""Stations: what the files say of them, and which ids are the same station."""
