"""Users' files and the weather service, turned into canonical tables."""
