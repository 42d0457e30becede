"""The canonical columns and flags. This module imports no heavy library."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Quantity:
    """A kind of weather reading, with the range outside which no instrument on Earth reports it."""

    label: str
    unit: str
    lowest: float
    highest: float


WEATHER = {
    "weather": Quantity("Weather class", "1 clear to 4 severe", 1, 4),
    "temp": Quantity("Temperature", "°C", -65, 57),
    "atemp": Quantity("Feels-like temperature", "°C", -80, 70),
    "dewpoint": Quantity("Dew point", "°C", -70, 36),
    "humidity": Quantity("Humidity", "%", 1, 100),
    "cloudcover": Quantity("Cloud cover", "%", 0, 100),
    "windspeed": Quantity("Wind speed", "km/h", 0, 250),
    "precipitation": Quantity("Precipitation", "mm", 0, 500),
    "snowfall": Quantity("Snow", "cm", 0, 500),
    "visibility": Quantity("Visibility", "as given", 0, 500_000),
    "solar": Quantity("Solar radiation", "as given", 0, 50_000_000),
}
WEATHER_LEAD = "weather_lead"  # The days from a weather forecast's issue to its step. NaN or absent: observed.
CALENDAR = ("holiday", "workingday", "season")
PARTS = ("casual", "registered")
NO_STATION = "(no station)"
RIDE_DECIMALS = 2  # Of expected rides and of chances, wherever people read them: in CSV and on the planner's page.
OUT_OF_SERVICE = "out_of_service"  # A plan's flag: the station reports that it does not rent, or takes no returns.
AREA = ""  # The site whose weather stands for the whole system.


class CountFlag(StrEnum):
    """Why a count is not learnt from. The count itself is never changed."""

    NONE = ""
    PARTIAL = "partial"  # The export covers only a part of the step.
    CLOSED = "closed"  # The file or the settings say that the system or station was shut.
    EXCLUDED = "excluded"  # The settings name the period.
    DEAD = "dead"  # Zeros from a failed feed or counter. Learnt from counts, so each fit finds it anew.
    SUSPECT = "suspect"  # The check of new data holds it back.
    EVENT = "event"  # The settings name an event. It teaches that event's effect, and nothing else.


class ForecastFlag(StrEnum):
    """Why a forecast is weaker than usual. A row with several reasons lists them with `;` between."""

    TYPICAL_WEATHER = "typical_weather"
    SHORT_HISTORY = "short_history"
    UNSEEN_SEASON = "unseen_season"
    NEW_STATION = "new_station"
    CLOSED = "closed"
    DEAD_FEED = "dead_feed"
    SUSPECT_DATA = "suspect_data"
    STALE = "stale"
    NEW_EVENT = "new_event"
    PARTIAL = "partial"
