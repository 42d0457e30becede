"""The columns of weather, of the calendar and of the user's own, as floats in the canonical units."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..layouts.roles import READINGS
from ..parsing import words
from ..parsing.cells import Numbers, add_numbers, factorize, is_absent, is_numeric, read_numbers
from ..parsing.rows import Rows
from ..parsing.units import UNITS, WMO, Unit, find_unit, split_unit
from .unit_systems import choose_units

WORDS = {
    "weather": words.classify_weather,
    "season": words.read_seasons,
    "holiday": words.read_holidays,
    "workingday": words.read_workdays,
}
CODES = {"weather": (1, 2, 3, 4), "season": (1, 2, 3, 4), "holiday": (0, 1), "workingday": (0, 1)}
STRAY_CODE_SHARE = 0.01  # More codes than this outside the known ones are another coding, not slips.
UNKNOWN_WORD_SHARE = 0.2
FEWEST_FOR_HOLIDAYS = 24 * 10  # Rows. No run of public holidays is so long.
SAMPLE_ROWS = 20_000  # That decide the units.


class Reading(NamedTuple):
    role: str
    numbers: Numbers
    named_days: bool = False  # A holiday's name may stand on the day's first row alone.


def list_readings(rows: Rows, settings: InputSettings) -> list[str]:
    return [role for role in dict.fromkeys((*READINGS, *settings.inputs)) if role in rows.roles]


def read_readings(rows: Rows, settings: InputSettings, kept: np.ndarray) -> Iterator[Reading]:
    """One column at a time. Only the `kept` rows decide units and codings, but the numbers are those of all rows."""
    roles, some = list_readings(rows, settings), np.flatnonzero(kept)[:: 1 + int(kept.sum()) // SAMPLE_ROWS]
    stated = {role: _find_stated_unit(rows, role, settings) for role in roles}
    sampled = {role: _read_cells(rows, role, stated[role][0], some).values for role in roles if role in UNITS}
    samples = {role: values[~np.isnan(values)] for role, values in sampled.items() if not np.isnan(values).all()}
    units = choose_units(rows, samples, {role: unit for role, (_, unit) in stated.items() if unit})
    readings = filter(None, (_read_reading(rows, role, stated[role][0], units.get(role), kept) for role in roles))
    if "temp_max" in samples and "temp_min" in samples:  # Their mean stands in where there is no temperature.
        by_role = {reading.role: reading for reading in readings}
        mean = np.mean([by_role[role].numbers.values for role in ("temp_max", "temp_min")], axis=0)
        own = by_role["temp"].numbers if "temp" in by_role else Numbers(mean, kept & False)
        filled = Numbers(np.where(np.isnan(own.values), mean, own.values), own.unread & np.isnan(mean))
        readings = (by_role | {"temp": Reading("temp", filled)}).values()
    yield from (reading for reading in readings if reading.role not in ("temp_max", "temp_min"))


def _read_cells(rows: Rows, role: str, suffix: str, some: np.ndarray | None = None) -> Numbers:
    """The role's numbers in the file's own unit, once its layout's codes for missing, trace and dry are resolved."""
    layout, parts = rows.roles.layout, []
    for name in rows.roles.columns[role][0]:
        column = rows.sheet.column(name) if some is None else rows.sheet.column(name).take(some)
        if role in UNITS and (layout.missing or layout.trace or layout.cell or role in layout.blank_is_zero):
            codes, texts = factorize(column)
            dry = texts.isin([*layout.trace * (role == "precipitation"), *[""] * (role in layout.blank_is_zero)])
            texts = texts.str.extract(layout.cell)[0].fillna("") if layout.cell else texts
            missing = texts.isin(layout.missing) | texts.str.removesuffix(".0").isin(layout.missing)
            column = pa.chunked_array([pa.array(texts.mask(missing, "").mask(dry, "0")).take(codes)])
        parts.append(read_numbers(column, None if role in UNITS else rows.sheet.decimal_mark, suffix=suffix))
    return add_numbers(parts)


def _read_reading(rows: Rows, role: str, suffix: str, unit: Unit | None, kept: np.ndarray) -> Reading | None:
    sheet, name, numbers = rows.sheet, rows.roles[role], _read_cells(rows, role, suffix)
    is_input, named_days, problem = role not in READINGS, False, None
    if (role in WORDS or is_input) and (numbers.unread & kept).any():
        named_days = role == "holiday" and bool(np.isnan(numbers.values[kept]).mean() > 0.5)
        numbers = _read_words(rows, role, numbers, kept)
    known, unread = numbers.values[kept & ~np.isnan(numbers.values)], int((numbers.unread & kept).sum())
    strays = known[~np.isin(known, CODES[role])] if role in CODES else known[:0]
    odd = _list_words(rows, role, numbers.unread & kept) if unread > UNKNOWN_WORD_SHARE * (unread + len(known)) else []
    coded = role == "weather" and "code" in name.lower() and not split_unit(role, name)[1]
    if odd and is_input:
        rule = f"an input must hold numbers, or yes and no, but this one holds '{odd[0]}'"
        raise InputError(f"{sheet.name}, column `{name}`: {rule}. Write it as 0 and 1, or leave --input {role} out.")
    if odd and (role in WORDS or (unread > len(known) and len(odd) > 1)):
        problem = f"values such as '{odd[0]}' are not understood"
    elif not len(known):
        problem = "it holds no values"
    elif named_days and len(known) > FEWEST_FOR_HOLIDAYS and known.mean() > 0.9:
        problem = "it would make nearly every day a holiday"
    elif unit == WMO:
        rows.notes.append(f"`{name}`: WMO codes to 1-4")
        return Reading(role, Numbers(words.classify_wmo(numbers.values), numbers.unread))
    elif len(strays) > max(1, STRAY_CODE_SHARE * len(known)) or coded:
        problem = f"its codes are not {CODES[role][0]} to {CODES[role][-1]}"
        problem += f"; if they are WMO codes, add --unit '{name}=wmo'" * (role == "weather")
    if problem:
        (rows.cautions if len(known) or odd else rows.notes).append(f"`{name}` is left out: {problem}")
        return None
    if len(strays) and role != "weather":  # Repair accounts for an impossible weather class.
        stray = np.isin(numbers.values, strays)
        numbers = Numbers(np.where(stray, np.nan, numbers.values), numbers.unread | stray)
    if unit and unit != UNITS[role][0]:
        rows.notes.append(f"`{name}`: converted from {unit.name} to {UNITS[role][0].name}")
        numbers = Numbers(unit.convert(numbers.values), numbers.unread)
    return Reading(role, numbers, named_days)


def _list_words(rows: Rows, role: str, unread: np.ndarray) -> list[str]:
    texts = factorize(rows.column(role).filter(unread))[1]
    return texts[~is_absent(texts)].tolist()


def _find_stated_unit(rows: Rows, role: str, settings: InputSettings) -> tuple[str, Unit | None]:
    """The unit that follows each number, if any; and the unit of the cells, the header or the settings."""
    name, scopes = rows.roles[role], (f"{rows.sheet.name.split('/')[0]}:", f"{rows.kind}:", "")
    key = next((key for scope in scopes for key in (scope + name, scope + role) if key in settings.units), None)
    given = find_unit(role, settings.units[key]) if key else None
    if key and not given:
        known = ", ".join(unit.name for unit in UNITS.get(role, ())) or "none, since it is used as given"
        raise InputError(f"--unit {key}={settings.units[key]}: not a unit of {role}. Its units are: {known}.")
    cells = rows.sheet.peek(name)
    endings = Counter(found[1] for cell in cells if (found := re.fullmatch(r"[-+−]?[\d.,]+\s*(\D+)", cell)))
    for suffix, count in endings.most_common(1):
        if count * 2 > len(cells) and (unit := find_unit(role, suffix)):
            return suffix, unit
    return "", split_unit(role, name)[1] or given


def _read_words(rows: Rows, role: str, numbers: Numbers, kept: np.ndarray) -> Numbers:
    if is_numeric(column := rows.column(role)):
        return numbers
    mostly_numbers = np.isnan(numbers.values[kept]).mean() < 0.5
    codes, texts = factorize(column)
    meanings = WORDS.get(role, words.read_yes_no)(texts)
    if role == "holiday" and mostly_numbers:  # Among zeros and ones, `n/a` is no ordinary day.
        meanings = np.where(is_absent(texts), np.nan, meanings)
    values = np.where(np.isnan(numbers.values), meanings[codes], numbers.values)
    return Numbers(values, numbers.unread & np.isnan(values))
