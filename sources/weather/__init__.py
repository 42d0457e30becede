"""Reading weather from files and from Open-Meteo, and joining it to a history."""
