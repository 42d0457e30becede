"""The one table of header names, and the layouts that are known by their headers. All of it is data."""

import re
import unicodedata
from dataclasses import dataclass

# For each role, its names in order of preference. They are compared in the form that `simplify` gives them.
_NAMES = {
    "datetime": "datetime, timestamp, iso timestamp, date and time, local time, time local, date time local, date, "
    "dteday, time, day, period, valid time, datum, zeit, zeitstempel, zeitpunkt, fecha, data, ds, dt",
    "hour": "hour, hr, hour of day, time, time of day, start time, stunde, uhrzeit, zeit, heure, hora",
    "minute": "minute",
    "year": "year, yr, jahr",
    "month": "month, mnth, mo, monat",
    "day": "day, day of month, dy, tag",
    "count": "count, cnt, counts, rented bike count, bike count, bicycle count, ride count, trip count, total count, "
    "rides, trips, rentals, hires, departures, demand, cyclists, volume, anzahl, zahlstand, comptage horaire",
    "casual": "casual",
    "registered": "registered",
    "flag": "flag",
    "open": "functioning day, is open, open, operating",
    "closed": "closed, is closed",
    "station": "station, station id, station code, station number, counter site id, site id, counter id, location id, "
    "sensor id, site, counter, location, sensor, zahlstelle, standort, unique id",
    "station_name": "station name, counter site, site name, counter name, location name, sensor name",
    "latitude": "latitude, lat, station latitude",
    "longitude": "longitude, lon, lng, long, station longitude",
    "start": "started at, start time, start date time, start date, trip start time, checkout time, checkout date, "
    "departure time, departure, start, start time ms, rental details local start time",
    "end": "ended at, stop time, end time, end date time, end date, trip stop time, trip end time, return time, "
    "return date, return, end, end time ms, rental details local end time",
    "start_station": "start station id, from station id, start station number, start station code, "
    "departure station id, checkout kiosk id, rental start station id, start station, from station",
    "start_station_name": "start station name, from station name, departure station name, checkout kiosk, "
    "rental start station name, start station, from station",
    "start_latitude": "start lat, start latitude, start station latitude",
    "start_longitude": "start lng, start lon, start longitude, start station longitude",
    "end_station": "end station id, to station id, end station number, end station code, return station id, "
    "return kiosk id, rental end station id, end station, to station",
    "end_station_name": "end station name, to station name, return station name, return kiosk, "
    "rental end station name, end station, to station",
    "end_latitude": "end lat, end latitude, end station latitude",
    "end_longitude": "end lng, end lon, end longitude, end station longitude",
    "trip": "ride id, trip id, rental id, rental details rental id",
    "bike": "bike id, bike number, bike, bicycle id, vehicle id",
    "duration": "trip duration, duration, duration sec, duration seconds, duration minutes, total duration",
    "holiday": "holiday, is holiday, public holiday, holiday name, feiertag",
    "workingday": "workingday, is workingday, workday, is workday, business day",
    "season": "season, seasons",
    "weather": "weather, weathersit, weather situation, weather main, weather description, conditions, condition, "
    "weather code, wetter",
    "temp": "temp, temperature, temperature 2m, air temperature, air temp, site temperature, mean temperature, "
    "temperature 2m mean, mean temp, avg temp, tavg, temperatur, lufttemperatur, temperatura",
    "atemp": "atemp, apparent temperature, apparent temperature mean, feels like, feels like temperature, temp feel",
    "dewpoint": "dewpoint, dew point temperature, dew point 2m, dew point temp, dew, dwpt, taupunkt",
    "humidity": "humidity, hum, relative humidity, relative humidity 2m, relative air humidity, rel hum, rh, rhum, "
    "luftfeuchtigkeit",
    "cloudcover": "cloudcover, clouds, clouds all, cloudiness, total cloud cover",
    "windspeed": "windspeed, wind speed 10m, mean wind speed, wind, wind spd, wspd, windgeschwindigkeit",
    "precipitation": "precipitation, precipitation sum, precip, prcp, total precip, rainfall, rain, rain 1h, rain sum, "
    "site rain accumulation, niederschlag",
    "snowfall": "snowfall, snowfall sum, snow, snow 1h, site snow accumulation",
    "visibility": "visibility",
    "solar": "solar, solar radiation, shortwave radiation, global radiation",
}

# Whole numbers under these headers are no counts, so they are never taken for a counter's column.
NOT_COUNTS = re.compile(
    r"^(|id|index|instant|row|no|nr|n|week|weekday|dayofweek|dow|weekend|isweekend|quarter|objectid|unnamed\d*|column\d+)$"
    r"|(status|flag|quality|valid|pressure|winddirection\w*)$"
)
TOTAL = re.compile(r"^(total|totals|grandtotal|sum|all|summe|gesamt)$")
UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z+-])", re.IGNORECASE)
STANDARD_TIME = re.compile(r"mean time|standard time|normal ?(tid|zeit)|\blst\b", re.IGNORECASE)  # No summer time.
OFFSET_KEY = "utcoffsetseconds"  # In a block above the header, with its value beneath.


@dataclass(frozen=True)
class Layout:
    """A published table whose readings are divided by a constant that its header does not state."""

    name: str
    headers: frozenset[str]
    scales: dict[str, float]


LAYOUTS = (
    Layout(
        "the UCI Bike Sharing layout",
        frozenset({"weathersit", "temp", "atemp", "hum", "windspeed"}),
        {"temp": 41, "atemp": 50, "humidity": 100, "windspeed": 67},
    ),
)


def simplify(header: str) -> str:
    """A header without case, accents, spaces or punctuation.

    >>> simplify(" Start_Station ID"), simplify("Zählstelle")
    ('startstationid', 'zahlstelle')
    """
    return "".join(char for char in unicodedata.normalize("NFKD", header).casefold() if char.isalnum())


def list_stems(header: str) -> list[str]:
    """The forms in which a header is looked up: whole, then without what stands in brackets or after a comma.

    >>> list_stems("Precipitation (1 h), mm")
    ['precipitation1hmm', 'precipitation']
    """
    bare = re.sub(r"^\d+ - ", "", UTC.sub("", re.split(r"[(\[,]", header)[0]))
    return list(dict.fromkeys([simplify(header), simplify(bare)]))


NAMES = {role: tuple(simplify(name) for name in names.split(",")) for role, names in _NAMES.items()}
