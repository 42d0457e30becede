"""The user's list of stations: a table, or a GBFS station_information."""

import numpy as np
import pandas as pd

from ...schemas.errors import InputError
from ...schemas.settings import InputSettings
from ..files.frames import InputFile
from ..files.sheets import Sheet
from ..files.unpack import open_sheets
from ..layouts.catalogue import Headers
from ..layouts.roles import look_up_plain_names
from ..parsing.cells import is_absent, read_labels, read_numbers, read_texts
from ..status.documents import open_documents
from ..status.gbfs import OTHER_IDS, parse_document, read_information

TEXTS, DEGREES = ("station", "name", "replaces"), ("latitude", "longitude")
CAPACITY = "capacity|station capacity|dock count|docks count|total docks|number of docks|num docks|dpcapacity|docks"
CAPACITY += "|bike stands|slots|total slots|kapazität|capacité|capacidad"
MOST_DOCKS = 1000  # The largest stations have some 200. Feeds give 9,999 and the like for "no limit".


def read_listing(path: InputFile, settings: InputSettings) -> pd.DataFrame:
    """TEXTS, DEGREES, `capacity` and `virtual`, with a row for each station and older id. A feed's has OTHER_IDS."""
    for document in open_documents(path, "station_information" * path.name.lower().endswith(".zip")):
        return tidy_listing(read_information(parse_document(*document)))
    with open_sheets(path, settings.encoding) as sheets:
        return tidy_listing(_read_sheet(next(sheets)))


def tidy_listing(table: pd.DataFrame) -> pd.DataFrame:
    """A capacity of 0 says that it is not known."""
    texts = [*TEXTS, *(OTHER_IDS if table.columns.isin(OTHER_IDS).any() else ())]
    virtual = table.get("virtual", False)
    table = table.reindex(columns=[*texts, *DEGREES, "capacity"]).astype(dict.fromkeys(texts, "str"))
    degrees = {role: keep_degrees(table[role].to_numpy(), role) for role in DEGREES}
    capacity = table["capacity"].round().where(table["capacity"].between(1, MOST_DOCKS))
    return table.assign(**degrees, capacity=capacity, virtual=virtual).dropna(subset="station")


def keep_degrees(degrees: np.ndarray, role: str) -> np.ndarray:
    return np.where((np.abs(degrees) <= (90 if role == "latitude" else 180)) & (degrees != 0), degrees, np.nan)


def _read_sheet(sheet: Sheet) -> pd.DataFrame:
    known, headers = look_up_plain_names(sheet), Headers(sheet.header)
    known["name"] = known["station_name"] + headers.match("name")
    known["station"] = known["station"] + headers.match("id|code") or known["name"]
    known |= {"capacity": headers.match(CAPACITY)} | {name: headers.match(name) for name in OTHER_IDS}
    if not known["station"]:
        raise InputError(f"{sheet.name}: a table of stations needs the column `station`. {sheet.list_columns()}")
    names = {role: known[role][0][0] for role in (*TEXTS, *OTHER_IDS, *DEGREES, "capacity") if known[role]}
    table = pd.DataFrame({role: read_labels(sheet.column(names[role])) for role in names if role in TEXTS + OTHER_IDS})
    table = table.assign(
        **{role: read_numbers(sheet.column(names[role]), None).values for role in DEGREES if role in names}
    )
    if "capacity" in names:
        cells = sheet.column(names["capacity"])
        numbers, texts = read_numbers(cells, sheet.decimal_mark, whole=True), read_texts(cells)
        unread = numbers.unread & ~is_absent(texts) & (texts != names["capacity"]) & table["station"].notna()
        for row in np.flatnonzero(unread)[:1]:
            where = f"{sheet.name}, station {table['station'][row]}: `{names['capacity']}`"
            raise InputError(f"{where} is '{texts[row]:.40}'. Write a number, or leave the cell empty.")
        table["capacity"] = numbers.values
    return table
