"""Valid files with their columns shuffled, renamed and dropped give the right table or an InputError, and nothing else.

What is right is worked out from the columns that are left, by their meaning and whatever they are now called.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from bikecast.schemas.settings import InputSettings
from bikecast.sources.weather.files import read_weather
from following import follow

QUICK_SEEDS, MANY_SEEDS = range(5), range(5, 200)
HOURS = pd.date_range("2023-05-15", periods=7 * 24, freq="h")
DAYS = pd.date_range("2023-05-01", periods=60)
STATIONS = {"3186": "Grove St", "3211": "Newark Ave", "3195": "Sip Ave", "3203": "Hamilton Park"}
MEANINGLESS = [f"{stem}{letter}" for stem in ("zq", "Field ", "var_") for letter in "bcfgjkpq"]
SPELLINGS = [
    str.upper,
    str.lower,
    str.title,
    lambda name: re.sub(r"[ _]", "-", name),
    lambda name: name.replace("_", " ") if "_" in name else name.replace(" ", "_"),
    lambda name: "".join(word[:1].upper() + word[1:] for word in re.split(r"[ _]", name)),
    lambda name: f" {name} ",
]
Names = dict[str, str]  # The new header of each column that is left, by its old one and in the new order.


@dataclass(frozen=True)
class Sample:
    """A valid file, and what it means."""

    table: pd.DataFrame
    list_right_counts: Callable[[Names], list[pd.DataFrame]] | None = None  # None for a file of weather.
    weather: dict[str, tuple[str, pd.Series]] = field(default_factory=dict)  # By header: role, and canonical values.
    preamble: str = ""
    daily: bool = False
    timezone: str | None = None
    coded: bool = False  # Whether its headers are a publisher's codes, which say nothing outside that layout.


def draw_counts(times, seed, level=40):
    shape = 1.1 - np.cos((times.hour.to_numpy() - 3) * np.pi / 12)
    return 1 + np.random.default_rng(seed).poisson(level * shape)


def draw_weather(times):
    rng = np.random.default_rng(1)
    temp = 16 + 6 * np.cos((times.hour.to_numpy() - 15) * np.pi / 12) + rng.normal(0, 2, len(times))
    readings = {
        "temp": temp.round(1),
        "humidity": rng.integers(35, 95, len(times)),
        "windspeed": rng.integers(5, 80, len(times)) * 0.36,
        "precipitation": (rng.exponential(3, len(times)) * (rng.random(len(times)) < 0.25)).round(1),
    }
    return pd.DataFrame(readings, index=times).round(2)


def tabulate(times, stations, counts):
    return pd.DataFrame({"datetime": np.asarray(times), "station": stations, "count": counts})


def make_trip_log(**headers):
    """`headers` names the columns by their meaning."""
    rng, size = np.random.default_rng(2), 600
    busy = draw_counts(HOURS, 0)
    start = np.sort(rng.choice(HOURS, size, p=busy / busy.sum()) + rng.integers(0, 3600, size).astype("m8[s]"))
    start, seconds = pd.Series(start), rng.integers(120, 2400, size)
    end = start + pd.to_timedelta(seconds, "s")
    origin, destination = (pd.Series(rng.choice([*STATIONS], size)) for _ in range(2))
    columns = {
        "trip": [f"{number:012X}" for number in rng.integers(16**11, 16**12, size)],
        "kind": rng.choice(["classic_bike", "electric_bike"], size),
        "bike": rng.integers(20_000, 20_080, size),
        "seconds": seconds,
        "start": start,
        "start_day": start.dt.strftime("%m/%d/%Y"),
        "start_clock": start.dt.strftime("%H:%M:%S"),
        "end": end,
        "end_day": end.dt.strftime("%m/%d/%Y"),
        "end_clock": end.dt.strftime("%H:%M:%S"),
        "origin": origin,
        "origin_name": origin.map(STATIONS),
        "destination": destination,
        "destination_name": destination.map(STATIONS),
    }

    def list_right_counts(names):
        """Departures by their station, which neither the end time nor the end station can stand in for."""
        left = {meaning for meaning, header in headers.items() if header in names}
        if "start" not in left and not {"start_day", "start_clock"} <= left:
            return []
        places = [columns[meaning] for meaning in left & {"origin", "origin_name"}] or [""]
        return [tabulate(start.dt.floor("h"), place, 1) for place in places]

    return Sample(pd.DataFrame({header: columns[meaning] for meaning, header in headers.items()}), list_right_counts)


def make_count_table(*headers):
    stations = [*STATIONS] if {"station", "station_name"} & {*headers} else [""]
    times, places = HOURS.repeat(len(stations)), pd.Series(stations * len(HOURS))
    casual, registered, weather = draw_counts(times, 3, 10), draw_counts(times, 4), draw_weather(HOURS)
    columns = {
        "datetime": times,
        "date": times.date,
        "hour": times.hour,
        "station": places,
        "station_name": places.map(STATIONS),
        "casual": casual,
        "registered": registered,
        "count": casual + registered,
        **{role: weather[role][times].to_numpy() for role in weather},
    }

    def list_right_counts(names):
        """Rows that nothing tells apart any more can only be added up, and so can the parts of a lost count."""
        parts = [columns[part] for part in ("casual", "registered") if part in names]
        if not {"datetime", "date"} & {*names} or not ("count" in names or parts):
            return []
        steps = times if {"datetime", "hour"} & {*names} else times.normalize()
        labels = [columns[header] for header in ("station", "station_name") if header in names] or [""]
        return [tabulate(steps, label, columns["count"] if "count" in names else sum(parts)) for label in labels]

    readings = {role: (role, weather[role]) for role in weather if role in headers}
    return Sample(pd.DataFrame({header: columns[header] for header in headers}), list_right_counts, readings)


def make_wide_table(*roles):
    counters = {name: draw_counts(HOURS, seed, 20 * seed) for seed, name in enumerate(STATIONS.values(), 1)}
    weather = draw_weather(HOURS)[[*roles]]

    def list_right_counts(names):
        """A counter goes by its new header, and a single one is the whole system."""
        left = [name for name in counters if name in names]
        if "datetime" not in names or not left:
            return []
        return [pd.concat(tabulate(HOURS, names[name].strip() * (len(left) > 1), counters[name]) for name in left)]

    table = weather.assign(**counters).reset_index(names="datetime")
    return Sample(table, list_right_counts, {role: (role, weather[role]) for role in roles})


def make_weather_file(times, keys, readings, rain_ends_hour=False, **options):
    """`readings` has, by header, the role and what turns its canonical values into the file's."""
    weather = draw_weather(times)
    table = pd.DataFrame(keys | {name: convert(weather[role].to_numpy()) for name, (role, convert) in readings.items()})
    if rain_ends_hour:
        weather["precipitation"] = weather["precipitation"].shift(-1)
    return Sample(table, None, {name: (role, weather[role]) for name, (role, _) in readings.items()}, **options)


def scale(factor=1.0, offset=0.0, decimals=2):
    return lambda values: [f"{value * factor + offset:.{decimals}f}" for value in values]


SAMPLES = {
    "Lyft's trips": make_trip_log(
        trip="ride_id",
        kind="rideable_type",
        start="started_at",
        end="ended_at",
        origin_name="start_station_name",
        origin="start_station_id",
        destination_name="end_station_name",
        destination="end_station_id",
    ),
    "plain trips": make_trip_log(start="start_time", end="end_time", origin="start_station", destination="end_station"),
    "London's trips": make_trip_log(
        trip="Rental Id",
        seconds="Duration",
        bike="Bike Id",
        end="End Date",
        destination="EndStation Id",
        start="Start Date",
        origin="StartStation Id",
        origin_name="StartStation Name",
    ),
    "trips with the clock apart": make_trip_log(
        bike="Bike",
        start_day="Checkout Date",
        start_clock="Checkout Time",
        origin_name="Checkout Kiosk",
        end_day="Return Date",
        end_clock="Return Time",
        destination_name="Return Kiosk",
    ),
    "long counts": make_count_table("datetime", "station", "count"),
    "long counts with weather": make_count_table("date", "hour", "station", "station_name", "count", "temp"),
    "counts with parts": make_count_table("date", "hour", "casual", "registered", "count"),
    "counts with weather": make_count_table("datetime", "count", "temp", "humidity", "windspeed", "precipitation"),
    "wide counts": make_wide_table(),
    "wide counts with weather": make_wide_table("temp", "precipitation"),
    "plain weather": make_weather_file(
        HOURS,
        {"date": HOURS.date, "hour": HOURS.hour},
        {"temp": ("temp", scale()), "humidity": ("humidity", scale()), "rain": ("precipitation", scale())},
    ),
    "weather with units": make_weather_file(
        HOURS,
        {"timestamp": HOURS},
        {
            "temperature (°F)": ("temp", scale(1.8, 32)),
            "wind speed (m/s)": ("windspeed", scale(1 / 3.6)),
            "precipitation (inch)": ("precipitation", scale(1 / 25.4, decimals=3)),
        },
    ),
    "Open-Meteo": make_weather_file(
        HOURS,
        {"time": HOURS.strftime("%Y-%m-%dT%H:%M")},
        {
            "temperature_2m (°C)": ("temp", scale()),
            "relative_humidity_2m (%)": ("humidity", scale(decimals=0)),
            "precipitation (mm)": ("precipitation", scale()),
            "wind_speed_10m (mp/h)": ("windspeed", scale(1 / 1.609344)),
        },
        rain_ends_hour=True,
        preamble="latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        "40.74,-74.04,51.0,-14400,America/New_York,EDT\n\n",
        timezone="America/New_York",
    ),
    "KNMI": make_weather_file(
        DAYS,
        {"STN": 260, "YYYYMMDD": DAYS.strftime("%Y%m%d")},
        {
            "FG": ("windspeed", scale(10 / 3.6, decimals=0)),
            "TG": ("temp", scale(10, decimals=0)),
            "RH": ("precipitation", scale(10, decimals=0)),
            "UG": ("humidity", scale(decimals=0)),
        },
        daily=True,
        coded=True,
    ),
    "NOAA in inches": make_weather_file(
        DAYS,
        {"STATION": "USW00094728", "DATE": DAYS},
        {
            "AWND": ("windspeed", scale(1 / 1.609344)),
            "PRCP": ("precipitation", scale(1 / 25.4)),
            "TAVG": ("temp", scale(1.8, 32, decimals=0)),
        },
        daily=True,
        coded=True,
    ),
}


def draw_names(headers, seed):
    """Few changes in some files, which then mostly stay readable, and many in others."""
    rng = np.random.default_rng([seed, *"".join(headers).encode()])
    share, meaningless, names = rng.choice([0.1, 0.2, 0.35]), iter(rng.permutation(MEANINGLESS).tolist()), {}
    for header in rng.permutation(headers).tolist():
        change = rng.choice(["drop", "rename", "respell", "keep"], p=[share / 2, share / 2, 0.3, 0.7 - share])
        name, bracket, unit = header.partition(" (")
        respelt = SPELLINGS[rng.integers(len(SPELLINGS))](name) + bracket + unit
        if change != "drop":
            names[header] = {"rename": next(meaningless), "respell": respelt, "keep": header}[change]
    return names


def list_single_changes(headers):
    for header in headers:
        yield {name: name for name in headers if name != header}
        yield {name: MEANINGLESS[0] if name == header else name for name in headers}


def sum_rides(counts):
    """The rides by time and station, without the zeros, which a trip log does not list."""
    stations = counts["station"].astype("str") if "station" in counts else ""
    sums = counts.assign(station=stations).groupby(["datetime", "station"])["count"].sum()
    return sums[sums > 0].to_dict()


def find_weather_fault(sample, names, found):
    """A reading may be left out only if its header says nothing, and the user is told."""
    weather, told = found.weather.set_index("datetime").tz_localize(None), " ".join(found.notes + found.cautions)
    left = {role: (names[header], values) for header, (role, values) in sample.weather.items() if header in names}
    if invented := set(weather.dropna(axis=1, how="all")) - {*left, "site"}:
        return f"it has no {invented}, but they were read"
    for role, (name, values) in left.items():
        if role not in weather:
            says_nothing = name in MEANINGLESS or (sample.coded and "the layout of" not in told)
            if not says_nothing or name.strip() not in told:
                return f"`{name}` is lost"
        elif set(weather.index) != set(values.index):
            return "the weather is at other times"
        elif not np.allclose(weather[role], values[weather.index], atol=0.3, equal_nan=True):  # Whole °F are so coarse.
            return f"`{name}` has other values"
    return None


@pytest.fixture
def read_changed(read, write):
    def read_changed(sample, names, **options):
        path = write(sample.preamble + sample.table[[*names]].rename(columns=names).to_csv(index=False))
        if sample.list_right_counts:
            return read(path, **options)
        return read_weather([path], InputSettings(timezone=sample.timezone, **options), sample.daily)

    return read_changed


def find_fault(sample, names, found):
    if sample.list_right_counts and sum_rides(found.counts) not in map(sum_rides, sample.list_right_counts(names)):
        return "another table of counts"
    return find_weather_fault(sample, names, found)


def assert_right_or_refused(read_changed, sample, changes):
    faults = []
    for names in changes:
        try:
            found = read_changed(sample, names)
        except InputError:
            continue
        if fault := find_fault(sample, names, found):
            faults.append(f"{','.join(names.values())} (was {','.join(names)}): {fault}; {found.notes[0]}")
    assert not faults, "\n".join(sorted(faults, key=len))


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_the_order_of_the_columns_does_not_matter(read_changed, sample):
    """This also shows that the samples are valid, so that the other tests cannot pass by refusing everything."""
    names = {header: header for header in reversed(sample.table.columns)}
    assert not find_fault(sample, names, follow(read_changed, sample, names))


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_one_column_renamed_or_dropped(read_changed, sample):
    assert_right_or_refused(read_changed, sample, list_single_changes(sample.table.columns))


@pytest.mark.parametrize(
    ("sample", "names"),
    [
        ("counts with parts", {"date": "date", "hour": "hour", "casual": MEANINGLESS[0], "registered": "registered"}),
        ("NOAA in inches", {"STATION": "station", "DATE": "date", "AWND": "awnd", "PRCP": "prcp"}),
        ("KNMI", {"YYYYMMDD": "YYYYMMDD", "FG": "FG", "RH": "RH", "UG": "UG"}),
    ],
    ids=["a part as the count", "inches as mm", "rain as humidity"],
)
def test_changes_that_leave_a_plausible_table(read_changed, sample, names):
    """These are too rare for a few seeds to find."""
    assert_right_or_refused(read_changed, SAMPLES[sample], [names])


@pytest.mark.parametrize(
    "seeds", [pytest.param(QUICK_SEEDS, id="few"), pytest.param(MANY_SEEDS, id="many", marks=pytest.mark.acceptance)]
)
@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_columns_changed_at_random(read_changed, sample, seeds):
    assert_right_or_refused(read_changed, sample, map(partial(draw_names, sample.table.columns), seeds))
