"""A table of status: a row for each time and station."""

from typing import cast

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.sheets import Sheet
from ..layouts.catalogue import Headers, Layout
from ..layouts.roles import MisreadError, Roles, list_given, look_up_plain_names
from ..notes import describe_quarantine, describe_sheet
from ..parsing.cells import factorize, is_absent, read_numbers
from ..parsing.quarantine import Reason
from ..parsing.rows import Rows, choose_zone, read_rows
from ..parsing.words import read_yes_no
from ..parsing.zones import place_clock, split_repeated_hour
from .gbfs import make_status

NAMES = {
    "bikes": "bikes|num bikes available|num vehicles available|bikes available|available bikes|free bikes|num bikes",
    "docks": "docks|num docks available|docks available|available docks|free docks|empty docks|empty slots|free slots"
    "|available bike stands",
    "is_renting": "is renting|renting",
    "is_returning": "is returning|returning",
    "is_installed": "is installed|installed",
    "is_open": "status|station status",  # Where it says open or closed, as JCDecaux's do.
}
TIMES = "last updated|last update|last reported|updated at"  # As in a table that was made from a feed.
SHUT = r"\s*(closed|inactive|offline|out.of.service|not.in.service)\s*"
SAMPLE_STATIONS, FEWEST_DIFFERING = 10, 3
NO_NUMBER = Reason("not a number of bikes or docks", "Write a whole number, or leave the cell empty.")
NO_ANSWER = Reason("neither yes nor no", "Write true or false, or 1 or 0.")
NO_STATION = Reason("no station", "Give each row its station.")


def read_status_sheet(
    sheet: Sheet, settings: InputSettings, zone: str | None, notes: list[tuple[str, list[str]]], cautions: list[str]
) -> pd.DataFrame:
    """The reports, unsorted. `zone` is the system's, if it is known."""
    settings = settings.model_copy(update={"only": {}, "timezone": zone})  # The filter is for the rides.
    rows = read_rows(sheet, _assign_roles(sheet, settings), settings, "weather", [])
    stations = cast(pd.Categorical, rows.stations)
    rows.rejects.add(stations.isna(), NO_STATION, rows.roles["station"])
    bikes, docks = _read_stock(rows, "bikes"), _read_stock(rows, "docks")
    installed, renting, returning = (_read_switch(rows, f"is_{name}") for name in ("installed", "renting", "returning"))
    installed &= _read_open(rows)
    stamps = place_clock(rows.clock, choose_zone(rows.clock, settings))
    stamps = split_repeated_hour(stamps, rows.series, lambda some: np.nan_to_num(bikes[some]))
    notes.append((sheet.name, list(describe_sheet(rows, "status"))))
    cautions += describe_quarantine(rows.rejects.close())
    bikes = np.where(rows.rejects.kept, bikes, np.nan)
    status = make_status(stamps.times[stamps.codes], stations, bikes, docks, installed & renting, installed & returning)
    _refuse_parts(status, sheet)
    if unknown := int(rows.rejects.kept.sum()) - len(status):
        cautions.append(f"{sheet.name}: left out {unknown:,} rows whose bikes are blank, negative or impossible")
    return status


def _refuse_parts(status: pd.DataFrame, sheet: Sheet) -> None:
    """Of rows for one time and station the last counts, which would lose most bikes if each row is a kind of bike."""
    sample = status[status["station"].isin(status["station"].unique()[:SAMPLE_STATIONS])]
    differing = sample.groupby(["datetime", "station"])["bikes"].nunique() > 1
    if differing.sum() >= FEWEST_DIFFERING and differing.mean() > 0.5:
        raise InputError(
            f"{sheet.name}: most stations have several rows for one time, with different bikes, as if for each kind of "
            "bike. Give one row for each time and station, with all its bikes, and with the time of day."
        )


def _assign_roles(sheet: Sheet, settings: InputSettings) -> Roles:
    """A column that the settings name for the rides' time or station counts too, where no header tells."""
    headers, plain, given = Headers(sheet.header), look_up_plain_names(sheet), list_given(settings)
    dated = sorted(plain["datetime"], key=lambda group: not sheet.is_dated(group[0]))
    found = {role: headers.match(names) for role, names in NAMES.items()}
    found["datetime"] = dated + headers.match(TIMES) + headers.match(given.get("datetime", "")) + plain["only_dated"]
    found["station"] = plain["station"] + headers.match(given.get("station", "")) + headers.match("id|short name")
    found["station"] += plain["station_name"] + headers.match("name")
    found["hour"] = [group for group in plain["hour"] if group not in found["datetime"][:1]]
    if lacking := [f"`{role}`" for role in ("datetime", "station", "bikes") if not found[role]]:
        problem = f"{sheet.name}: as a table of status, it lacks {' and '.join(lacking)}."
        raise MisreadError(f"{problem} {sheet.list_columns()}\nRename the columns, or give another file.")
    return Roles({role: groups[:1] for role, groups in found.items() if groups}, Layout(), frozenset(), trips=False)


def _read_stock(rows: Rows, role: str) -> np.ndarray:
    if role not in rows.roles:
        return np.full(len(rows.series), np.nan, np.float32)
    numbers = read_numbers(rows.column(role), rows.sheet.decimal_mark, whole=True)
    if numbers.unread.any():
        codes, texts = factorize(rows.column(role))
        rows.rejects.add(numbers.unread & ~is_absent(texts)[codes], NO_NUMBER, rows.roles[role])
    return numbers.values.astype(np.float32)


def _read_open(rows: Rows) -> np.ndarray | bool:
    if "is_open" not in rows.roles:
        return True
    codes, texts = factorize(rows.column("is_open"))
    return ~np.asarray(texts.str.fullmatch(SHUT, case=False), bool)[codes]


def _read_switch(rows: Rows, role: str) -> np.ndarray:
    """A blank means yes."""
    if role not in rows.roles:
        return np.ones(len(rows.series), bool)
    codes, texts = factorize(rows.column(role))
    answers = read_yes_no(
        texts.str.replace(r"^-?1([.,]0+)?$", "yes", regex=True).str.replace(r"^0([.,]0+)?$", "no", regex=True)
    )
    rows.rejects.add((np.isnan(answers) & ~is_absent(texts))[codes], NO_ANSWER, rows.roles[role])
    return (answers != 0)[codes]
