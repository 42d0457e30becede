"""The bikes at each station: from tables, GBFS snapshots or a live feed, under the ids of the history."""
