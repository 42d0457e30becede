"""Units of weather readings: how headers spell them, and the way from each to the canonical one."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Unit:
    name: str
    spellings: str
    factor: float = 1
    shift: float = 0

    def convert(self, values: np.ndarray) -> np.ndarray:
        return values if (self.factor, self.shift) == (1, 0) else np.round((values + self.shift) * self.factor, 6)


FRACTION = Unit("fraction", "fraction 0-1 ratio", 100)
CELSIUS, FAHRENHEIT = Unit("°C", "c celsius ℃"), Unit("°F", "f fahrenheit ℉", 5 / 9, -32)
TEMPERATURES = ("temp", "temp_max", "temp_min", "atemp", "dewpoint")
WMO = Unit("wmo", "wmo wmocode")
_PERCENT = Unit("%", "% percent pct")
_INCHES = "in inch inches in/h"

# The first unit of each is the canonical one.
UNITS: dict[str, tuple[Unit, ...]] = {
    **dict.fromkeys(TEMPERATURES, (CELSIUS, FAHRENHEIT, Unit("K", "k kelvin", 1, -273.15))),
    "humidity": (_PERCENT, FRACTION),
    "cloudcover": (_PERCENT, FRACTION, Unit("okta", "okta oktas octas", 12.5)),
    "windspeed": (
        Unit("km/h", "km/h kmh kph kmph km/hr"),
        Unit("m/s", "m/s ms mps m/sec ms-1", 3.6),
        Unit("mph", "mph mp/h mi/h", 1.609344),
        Unit("knots", "knots knot kn kt kts", 1.852),
    ),
    "precipitation": (Unit("mm", "mm mm/h l/m2 l/m²"), Unit("cm", "cm", 10), Unit("inch", _INCHES, 25.4)),
    "snowfall": (Unit("cm", "cm"), Unit("mm", "mm", 0.1), Unit("inch", _INCHES, 2.54)),
    "weather": (Unit("1-4", "1-4"), WMO),
}


def find_unit(role: str, text: str) -> Unit | None:
    """The unit that `text` spells, which may be a multiple of one, such as `0.1 mm`.

    >>> find_unit("temp", "deg F").name, find_unit("temp", "mm")
    ('°F', None)
    """
    if scaled := re.fullmatch(r"(0[.,]1|1/10|tenths? of an?|tenths? of|tenths?|\d\d)\s*(\D.*)", text.strip()):
        scale, unit = int(scaled[1]) if scaled[1].isdigit() else 0.1, find_unit(role, scaled[2])
        return unit and Unit(f"{scale} {unit.name}", "", scale * unit.factor, unit.shift / scale)
    spelling = re.sub(r"degrees?|deg|[\s°º˚_.?\ufffd]|â", "", text.lower())
    return next((unit for unit in UNITS.get(role, ()) if spelling in unit.spellings.split()), None)


@cache
def is_unit(text: str) -> bool:
    return any(find_unit(role, text) for role in UNITS)


@cache
def split_unit(role: str, header: str) -> tuple[str, Unit | None]:
    """A header's name and the unit that it states: in brackets, after a comma, or as its last word.

    >>> [split_unit("windspeed", header)[1].name for header in ("Wind (m/s)", "Wind, knots", "wind_mph", "windMph")]
    ['m/s', 'knots', 'mph', 'mph']
    """
    name, *notes = re.split(r"[()\[\]]|,(?!1\b)", header)
    for note in notes:
        if unit := find_unit(role, note.strip().removeprefix("in ")):
            return name, unit
    for gap in re.finditer(r"[\s_]+(in\s+)?|(?<=[a-z])(?=[A-Z°%])", name):
        if unit := find_unit(role, name[gap.end() :]):
            return name[: gap.start()], unit
    return name, None
