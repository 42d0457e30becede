"""What a file of counts or trips has given: facts and tables for each of its sheets."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...schemas.records import Record


class SheetShape(StrEnum):
    TRIPS = "a row for each trip"
    SYSTEM = "a row for each time"
    LONG = "a row for each time and station"
    WIDE = "a column for each station"


class SheetFacts(Record):
    name: str
    shape: SheetShape
    header: tuple[str, ...]
    columns: dict[str, str]  # By role.
    counter: str | None  # The header of the only count, where that names a place and not a role.
    mark: str | None  # The role of SheetTrips.mark: trip or bike.
    day_first: bool | None
    zone: str | None
    cut_off: bool  # Whether the file ends in the middle of a row.
    in_order: bool  # Whether the rows of such a file run forward in time.
    read: int
    merged: int
    notes: tuple[str, ...]
    cautions: tuple[str, ...]


class FileFacts(Record):
    sheets: tuple[SheetFacts, ...]
    passed_over: tuple[str, ...] = ()
    undated: tuple[tuple[tuple[str, ...], str], ...] = ()  # Header and error of each sheet whose day order is open.


@dataclass(frozen=True)
class FileContents:
    tables: list[dict[str, pd.DataFrame]]  # For each sheet, those of SHEET_SCHEMAS that have rows.
    facts: FileFacts


class SheetContents:
    def __init__(self, tables: dict[str, pd.DataFrame], facts: SheetFacts) -> None:
        self.tables, self.facts = tables, facts
        self.rides = tables["trips" if facts.shape is SheetShape.TRIPS else "counts"]

    @cached_property
    def first(self) -> pd.Timestamp:
        return self.times[self.times.view(np.int64).argmin()]

    @cached_property
    def last(self) -> pd.Timestamp:
        return self.times[self.times.view(np.int64).argmax()]

    @cached_property
    def times(self) -> Any:
        return self.rides["datetime"].array
