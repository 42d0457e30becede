"""A synthetic town, for the tutorial: eight weeks of trips, its stations, their status and the weather.

People ride to work and back on weekdays, and to the parks when it is fine. A ride needs a bike, a full station sends it
on to the nearest free dock, and a van evens the stock out on some nights. No real system is behind it.
"""

import heapq

import numpy as np
import pandas as pd

START, DAYS, COMING_DAYS, SEED = pd.Timestamp("2025-04-08"), 56, 7, 7
HOMES = (
    "Alder Street", "Birch Lane", "Canal Walk", "Chapel Row", "Elm Court", "Foundry Road", "Hillside", "Ivy Close",
    "Kingfisher Way", "Mill End", "North Terrace", "Orchard Gate",
)  # fmt: skip
OFFICES = ("Central Station", "College", "Hospital", "Market Square", "Science Park", "Town Hall")
PARKS = ("Botanic Garden", "Harbour", "Lido", "Riverside Park")
CENTRE, RADIUS_DEGREES = (52.0, 0.0), 0.02
RIDES_AN_HOUR, MINUTES_A_RADIUS, VAN_CHANCE = 22, 9, 0.6
STATUS_DAYS, STATUS_MINUTES = 21, 15
BROKEN_SHARE = 0.35  # Of the next week's trips, in an export with a filter left on.
SETTINGS = """name = "Example town"
history = "trips.csv"
weather = "weather.csv"
stations = "stations.csv"
status = "status.csv"
timezone = "Europe/London"
country = "GB"
"""


def make_town() -> dict[str, pd.DataFrame]:
    """The town's files, by name."""
    random = np.random.default_rng(SEED)
    kinds = np.repeat([0, 1, 2], [len(HOMES), len(OFFICES), len(PARKS)])
    places = np.exp(2j * np.pi * ((0.618 * np.arange(len(kinds))) % 1)) * np.array([1, 0.35, 0.7])[kinds]
    places *= random.uniform(0.7, 1.2, len(kinds))
    stations = {
        "station": np.arange(101, 101 + len(kinds)),
        "station_name": [*HOMES, *OFFICES, *PARKS],
        "latitude": (CENTRE[0] + RADIUS_DEGREES * np.imag(places)).round(5),
        "longitude": (CENTRE[1] + RADIUS_DEGREES * np.real(places) / np.cos(np.radians(CENTRE[0]))).round(5),
        "capacity": np.array([16, 26, 18])[kinds] + 2 * random.integers(0, 4, len(kinds)),
    }
    weather = _make_weather(random)
    wishes = _list_wishes(weather, kinds, random)
    trips, status = _ride(wishes, np.abs(np.subtract.outer(places, places)), stations["capacity"], random)
    trips[["start_station_id", "end_station_id"]] += stations["station"][0]
    status["station"] += stations["station"][0]
    later = trips["started_at"] >= START + pd.Timedelta(days=DAYS)
    broken = trips[later & (random.random(len(trips)) < BROKEN_SHARE)]
    files = {"trips.csv": trips[~later], "stations.csv": pd.DataFrame(stations), "status.csv": status}
    return files | {"weather.csv": weather, "broken-export.csv": broken}


def _make_weather(random: np.random.Generator) -> pd.DataFrame:
    days = DAYS + COMING_DAYS
    day, hour = np.divmod(np.arange(24 * days), 24)
    wet = (random.random(days) < 0.25) & (np.arange(days) != DAYS) | (np.arange(days) == DAYS + 2)
    raining = wet[day] & (np.abs(hour - random.integers(6, 19, days)[day]) < 6)
    temp = 8 + day / 10 + random.normal(0, 2, days)[day] + 6 * _bump(hour, 15, 4) - 2 * raining
    times, rain = START + pd.to_timedelta(24 * day + hour, "h"), raining * random.gamma(2, 0.6, len(day))
    return pd.DataFrame({"datetime": times, "temp": temp.round(1), "precipitation": rain.round(1)})


def _list_wishes(weather: pd.DataFrame, kinds: np.ndarray, random: np.random.Generator) -> list[list[int]]:
    """The rides that people would like to make, in order: the second, from where, and to where."""
    hour, off = weather["datetime"].dt.hour.to_numpy(), weather["datetime"].dt.day_of_week.to_numpy() >= 5
    fine = np.exp(0.03 * (weather["temp"] - 15) - 0.7 * np.sqrt(weather["precipitation"])).to_numpy()
    size = random.lognormal(0, 0.35, len(kinds))
    home, office, park = (size * (kinds == kind) for kind in range(3))
    leisure, by_day = np.where(off, 1.2, 0.25) * fine**2, (0.04 + 0.9 * _bump(hour, 14, 4)) * fine
    journeys = [
        (home, office, 2.4 * _bump(hour, 7.8, 0.9) * ~off * fine),
        (office, home, 1.6 * _bump(hour, 17, 1.3) * ~off * fine),
        (home, park, leisure * _bump(hour, 12, 2)),
        (park, home, leisure * _bump(hour, 17, 2)),
        (size, size[::-1], by_day),
    ]
    wishes = []
    for origins, destinations, rate in journeys:
        hours = np.arange(len(hour)).repeat(random.poisson(RIDES_AN_HOUR * rate))
        ends = (random.choice(len(kinds), len(hours), p=each / each.sum()) for each in (origins, destinations))
        wishes += np.column_stack([3600 * hours + random.integers(0, 3600, len(hours)), *ends]).tolist()
    return sorted(wishes)


def _ride(
    wishes: list[list[int]], distances: np.ndarray, capacity: np.ndarray, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trips that the stock allowed, and the status of the last weeks."""
    bikes, trips, reports, last = capacity // 2, [], [], 86_400 * DAYS
    events = [(second, "leave", second, start, end) for second, start, end in wishes]
    events += [
        (second, "report", 0, 0, 0) for second in range(last - 86_400 * STATUS_DAYS, last + 1, 60 * STATUS_MINUTES)
    ]
    events += [
        (86_400 * day + 3 * 3600, "van", 0, 0, 0) for day in range(DAYS + COMING_DAYS) if random.random() < VAN_CHANCE
    ]
    heapq.heapify(events)
    while events:
        second, what, started, start, end = heapq.heappop(events)
        if what == "leave" and bikes[start]:
            bikes[start] -= 1
            took = 60 * (3 + MINUTES_A_RADIUS * distances[start, end]) * random.uniform(0.8, 1.5)
            heapq.heappush(events, (second + int(took), "return", second, start, end))
        elif what == "return":
            end = int(np.where(bikes < capacity, distances[end], np.inf).argmin())
            bikes[end] += 1
            trips.append((started, second, start, end))
        elif what == "van":
            bikes = np.diff((capacity.cumsum() * bikes.sum()) // capacity.sum(), prepend=0)
        elif what == "report":
            reports += [(second, place, count, capacity[place] - count) for place, count in enumerate(bikes)]
    log = pd.DataFrame(sorted(trips), columns=["started_at", "ended_at", "start_station_id", "end_station_id"])
    status = pd.DataFrame(reports, columns=["datetime", "station", "bikes", "docks"])
    for table, name in ((log, "started_at"), (log, "ended_at"), (status, "datetime")):
        table[name] = START + pd.to_timedelta(table[name], "s")
    return log, status


def _bump(hour: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((hour - centre) / width) ** 2)
