"""From expected departures and arrivals to each station's stock, its target and the moves."""
