"""Seeded trips between four stations, and a check of a history against their count by the hour."""

import numpy as np
import pandas as pd

NAMES = {11: "Elm Wharf", 12: "Fir Street", 13: "Gorse Hill", 14: "Holly Park"}
LATITUDES = {11: 51.5, 12: 51.505, 13: 51.51, 14: 51.515}


def make_trips(size=240, start="2023-05-15", days=14, seed=0) -> pd.DataFrame:
    """In the order of their start, under plain headers. Nearly all are by day."""
    random = np.random.default_rng(seed)
    seconds = random.integers(0, days, size) * 86_400 + (random.normal(13.5, 3.5, size) % 24 * 3600).astype(int)
    started = pd.Timestamp(start) + pd.to_timedelta(np.sort(seconds), "s")
    origin, destination = (pd.Series(random.choice(list(NAMES), size)) for _ in range(2))
    return pd.DataFrame(
        {
            "ride_id": 10_000 * (seed + 1) + np.arange(size),
            "bike_id": random.integers(700, 740, size),
            "started_at": started,
            "ended_at": started + pd.to_timedelta(random.integers(200, 1700, size), "s"),
            "start_station_id": origin,
            "start_station_name": origin.map(NAMES),
            "start_lat": origin.map(LATITUDES),
            "start_lng": -0.12,
            "end_station_id": destination,
            "end_station_name": destination.map(NAMES),
        }
    )


def assert_counts_trips(history, times, stations):
    """Each trip is counted once, in its hour and at its station."""
    counts = history.counts[history.counts["count"] > 0]
    expected = pd.DataFrame({"time": times.dt.floor("h"), "station": stations.astype(str)}).value_counts()
    assert counts.set_index(["datetime", "station"])["count"].to_dict() == expected.to_dict()
