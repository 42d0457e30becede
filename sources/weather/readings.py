"""One column of weather, of the calendar or of the user's own, as floats in the canonical unit."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...schemas.columns import WEATHER
from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.sheets import Sheet
from ..layouts.names import LAYOUTS, simplify
from ..parsing import words
from ..parsing.cells import Numbers, factorize, is_absent, is_numeric, read_numbers
from ..parsing.units import FRACTION, KELVIN, UNITS, WMO, Unit, find_unit, split_unit

WORDS = {
    "weather": words.classify_weather,
    "season": words.read_seasons,
    "holiday": words.read_holidays,
    "workingday": words.read_workdays,
}
CODES = {"weather": (1, 2, 3, 4), "season": (1, 2, 3, 4), "holiday": (0, 1), "workingday": (0, 1)}
THOUSANDS = ("visibility", "solar")  # No other reading reaches 1,000, so in the others any mark is a decimal one.
STRAY_CODE_SHARE = 0.01  # More codes than this outside the known ones are another coding, not slips.
UNKNOWN_WORD_SHARE = 0.2
FEWEST_FOR_HOLIDAYS = 24 * 10  # Rows. No run of public holidays is so long.
KELVIN_FROM = 150
HOTTEST_AIR = {"temp": 50, "atemp": 60, "dewpoint": 35}  # °C that is passed for a few hours at the most.


@dataclass(frozen=True)
class Reading:
    numbers: Numbers | None  # None if the column is left out.
    note: str = ""
    named_days: bool = False  # A holiday's name may stand on the day's first row alone.


def read_reading(sheet: Sheet, role: str, name: str, settings: InputSettings, kept: np.ndarray) -> Reading:
    """Only the `kept` rows decide the unit and the coding, but the numbers are those of all rows."""
    suffix, unit = _find_stated_unit(sheet, role, name, settings)
    mark = None if role in WEATHER and role not in THOUSANDS else sheet.decimal_mark
    numbers = read_numbers(sheet.column(name), mark, suffix=suffix)
    worded = role in WORDS or role not in WEATHER
    named_days = False
    if worded and (numbers.unread & kept).any():
        named_days = role == "holiday" and bool(np.isnan(numbers.values[kept]).mean() > 0.5)
        numbers = _read_words(sheet, role, name, numbers, kept)
    known = numbers.values[kept & ~np.isnan(numbers.values)]
    unread = int((numbers.unread & kept).sum())
    if unread > UNKNOWN_WORD_SHARE * (unread + len(known)):
        texts = factorize(sheet.column(name).filter(numbers.unread & kept))[1]
        odd = texts[~is_absent(texts)]
        if len(odd) and role not in WORDS and role not in WEATHER:
            raise InputError(
                f"{sheet.name}, column `{name}`: an input must hold numbers, or yes and no, but this one holds "
                f"'{odd.iloc[0]}'. Write it as 0 and 1, or leave --input {role} out."
            )
        if len(odd) and (role in WORDS or unread > len(known)) and len(odd) > (role not in WORDS):
            return Reading(None, f"`{name}` is left out: values such as '{odd.iloc[0]}' are not understood")
    if not len(known):
        return Reading(None, f"`{name}` is left out: it holds no values")
    if named_days and len(known) > FEWEST_FOR_HOLIDAYS and known.mean() > 0.9:
        return Reading(None, f"`{name}` is left out: it would make nearly every day a holiday")
    if role in CODES:
        return _check_codes(role, name, numbers, known, unit, named_days)
    return _convert(sheet, role, name, numbers, known, unit)


def _find_stated_unit(sheet: Sheet, role: str, name: str, settings: InputSettings) -> tuple[str, Unit | None]:
    """The unit that follows each number, if any; and the unit of the cells, the header or the settings."""
    file = sheet.name.split("/")[0]
    keys = (f"{file}:{name}", f"{file}:{role}", name, role)
    key = next((key for key in keys if key in settings.units), None)
    given = find_unit(role, settings.units[key]) if key else None
    if key and not given:
        known = ", ".join(unit.name for unit in UNITS.get(role, ())) or "none, since it is used as given"
        raise InputError(f"--unit {key}={settings.units[key]}: not a unit of {role}. Its units are: {known}.")
    cells = sheet.peek(name)
    endings = Counter(found[1] for cell in cells if (found := re.fullmatch(r"[-+−]?[\d.,]+\s*(\D+)", cell)))
    for suffix, count in endings.most_common(1):
        if count * 2 > len(cells) and (unit := find_unit(role, suffix)):
            return suffix, unit
    return "", split_unit(role, name)[1] or given


def _read_words(sheet: Sheet, role: str, name: str, numbers: Numbers, kept: np.ndarray) -> Numbers:
    column = sheet.column(name)
    if is_numeric(column):
        return numbers
    mostly_numbers = np.isnan(numbers.values[kept]).mean() < 0.5
    codes, texts = factorize(column)
    meanings = WORDS.get(role, words.read_yes_no)(texts)
    if role == "holiday" and mostly_numbers:  # Among zeros and ones, `n/a` is no ordinary day.
        meanings = np.where(is_absent(texts), np.nan, meanings)
    values = np.where(np.isnan(numbers.values), meanings[codes], numbers.values)
    return Numbers(values, numbers.unread & np.isnan(values))


def _check_codes(
    role: str, name: str, numbers: Numbers, known: np.ndarray, unit: Unit | None, named_days: bool
) -> Reading:
    if unit == WMO:
        return Reading(Numbers(words.classify_wmo(numbers.values), numbers.unread), f"`{name}`: WMO codes to 1-4")
    strays = known[~np.isin(known, CODES[role])]
    coded_otherwise = role == "weather" and unit is None and "code" in name.lower()
    if coded_otherwise or len(strays) > max(1, STRAY_CODE_SHARE * len(known)):
        mend = f"; if they are WMO codes, add --unit '{name}=wmo'" if role == "weather" else ""
        return Reading(None, f"`{name}` is left out: its codes are not {CODES[role][0]} to {CODES[role][-1]}{mend}")
    if len(strays) and role != "weather":  # Repair accounts for an impossible weather class.
        odd = np.isin(numbers.values, strays)
        numbers = Numbers(np.where(odd, np.nan, numbers.values), numbers.unread | odd)
    return Reading(numbers, named_days=named_days)


def _convert(sheet: Sheet, role: str, name: str, numbers: Numbers, known: np.ndarray, unit: Unit | None) -> Reading:
    if role not in UNITS:
        return Reading(numbers)
    some = known[:: max(1, len(known) // 100_000)]
    unit = unit or _infer_unit(sheet, role, some)
    if unit is None and role in HOTTEST_AIR and (some > HOTTEST_AIR[role]).mean() > 0.1:
        hot = some[some > HOTTEST_AIR[role]]
        if len(pd.unique(hot)) > 1 and np.median(hot) < 135:  # One value, or a huge one, marks missing readings.
            raise InputError(
                f"{sheet.name}, column `{name}`: values such as {np.median(hot):g} are too high for °C, and no unit "
                f"is stated.\nIf they are °F, add --unit '{name}=F', or --unit '{sheet.name.split('/')[0]}:{name}=F' "
                "for this file alone."
            )
    if unit is None or unit == UNITS[role][0]:
        return Reading(numbers)
    values = np.round((numbers.values + unit.shift) * unit.factor, 6)
    return Reading(Numbers(values, numbers.unread), f"`{name}`: converted from {unit.name} to {UNITS[role][0].name}")


def _infer_unit(sheet: Sheet, role: str, values: np.ndarray) -> Unit | None:
    """Only what the values leave in no doubt."""
    within_one = np.quantile(np.abs(values), 0.98) <= 1
    headers = set(map(simplify, sheet.header))
    for layout in LAYOUTS:
        if within_one and role in layout.scales and layout.headers <= headers:
            return Unit(f"the scale of {layout.name}", "", layout.scales[role])
    if FRACTION in UNITS[role] and within_one and (values % 1).any():
        return FRACTION
    return KELVIN if KELVIN in UNITS[role] and KELVIN_FROM < np.median(values) < 350 else None
